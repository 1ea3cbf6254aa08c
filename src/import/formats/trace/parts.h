/* The stages of trace_write, in their order. Private to this folder. */
#ifndef RUNCHART_IMPORT_FORMATS_TRACE_PARTS_H
#define RUNCHART_IMPORT_FORMATS_TRACE_PARTS_H

#include "import/formats/trace/trace.h"

/* Leaves each lane with only spans: by chain, then by start, and the outer before the inner. */
void trace_pair_halves(struct trace *trace, struct run_writer *out);

/* Removes what has a time that cannot be, with a warning, and sets `last_ns` by the rest. */
void trace_leave_out_impossible(struct trace *trace);

/* A track is added when it is first asked for. */
uint32_t trace_owner_track(struct trace *trace, uint32_t owner, struct run_writer *out);
void trace_write_counters(struct trace *trace, struct run_writer *out);

#endif
