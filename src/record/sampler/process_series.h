/* The series of one process. They are written on change only, so that an idle one costs nothing. */
#ifndef RUNCHART_RECORD_SAMPLER_PROCESS_SERIES_H
#define RUNCHART_RECORD_SAMPLER_PROCESS_SERIES_H

#include "record/tree/tree.h"

enum {
    PROCESS_SERIES_COUNT = 8
};

struct written_series {
    bool begun;
    uint32_t id;
    int64_t time_ns, value; /* of the last point written */
    int64_t seen;           /* the last value, written or not */
};

struct process_series {
    struct written_series by_metric[PROCESS_SERIES_COUNT];
};

/* Writes what has changed. Its counters were last seen unchanged at previous_ns. */
void process_series_write(struct tree *tree, struct process *process, int64_t previous_ns,
                          int64_t now_ns);

/* Writes a reading of its memory that falls between ticks. */
void process_series_write_memory(struct tree *tree, struct process *process, int64_t time_ns,
                                 int64_t bytes);

/* Writes the last point of each series. */
void process_series_close(struct tree *tree, struct process *process, int64_t end_ns);

#endif
