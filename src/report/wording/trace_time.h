/* The opening line on where the time went, for the traces that have an account of their own. */
#ifndef RUNCHART_REPORT_WORDING_TRACE_TIME_H
#define RUNCHART_REPORT_WORDING_TRACE_TIME_H

#include "analyze/summary/summary.h"

/* For PyTorch, Nsight Systems, clang and Bazel. For any other run: nothing, and false. */
bool say_trace_time(struct buffer *text, const struct summary *summary);

#endif
