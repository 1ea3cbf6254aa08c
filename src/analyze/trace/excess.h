/* What one step or rank spent more time on than another. */
#ifndef RUNCHART_ANALYZE_TRACE_EXCESS_H
#define RUNCHART_ANALYZE_TRACE_EXCESS_H

#include "analyze/trace/training.h"

struct excess {
    struct training_step slow, usual;
    uint32_t task;   /* a span, kernel or copy whose like explain much of it; or NO_ID */
    int64_t task_ns; /* that they took more */
};

/* Fills in the last two, for a difference of that length. Zero or -ENOMEM. */
int excess_explain(const struct training *training, int64_t length_ns, struct excess *excess);

#endif
