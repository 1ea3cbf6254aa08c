/* The series of one process. They are written on change only, so that an idle one costs nothing. */
#ifndef RUNCHART_RECORD_SAMPLER_PROCESS_SERIES_H
#define RUNCHART_RECORD_SAMPLER_PROCESS_SERIES_H

#include "record/tree/tree.h"

enum {
    TRACE_COUNT = 8
};

struct trace {
    bool begun;
    uint32_t series;
    int64_t time_ns, value; /* of the last point written */
    int64_t seen;           /* the last value, written or not */
};

struct traces {
    struct trace by_metric[TRACE_COUNT];
};

/* Writes what has changed. Its counters were last seen unchanged at previous_ns. */
void traces_write(struct tree *tree, struct process *process, int64_t previous_ns, int64_t now_ns);

/* Writes a reading of its memory that falls between ticks. */
void traces_write_memory(struct tree *tree, struct process *process, int64_t time_ns,
                         int64_t bytes);

/* Writes the last point of each series. */
void traces_close(struct tree *tree, struct process *process, int64_t end_ns);

#endif
