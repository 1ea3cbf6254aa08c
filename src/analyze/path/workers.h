/*
 * Who was at work at each moment of a run. Where the path's task only idles, as a pool's parent or
 * a polling loop does, the run was really waiting for one of these. Private to the path.
 */
#ifndef RUNCHART_ANALYZE_PATH_WORKERS_H
#define RUNCHART_ANALYZE_PATH_WORKERS_H

#include "analyze/path/activity.h"

struct worker {
    uint32_t task;    /* the one that did most in a cell, or NO_ID */
    float total_part; /* of the cell that all computed; a wait counts for less */
    double part;      /* likewise, of that one */
};

struct workers_cell {
    struct worker any;
    struct worker lasting; /* of those that went on to end by themselves, and did not sleep */
};

/* A zeroed one has not been built. */
struct workers_cells {
    struct workers_cell *cells;
    size_t count;
    int64_t start_ns, cell_ns;
};

/* Zero or -ENOMEM. The caller frees the cells. */
int workers_build(const struct run *run, struct workers_cells *out);

static inline size_t workers_index(const struct workers_cells *workers, int64_t time_ns)
{
    return MIN((size_t)(MAX(time_ns - workers->start_ns, 0) / workers->cell_ns),
               workers->count - 1);
}

#endif
