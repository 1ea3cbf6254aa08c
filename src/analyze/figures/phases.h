/* The phases that a run's marks define, each with its own totals. */
#ifndef RUNCHART_ANALYZE_FIGURES_PHASES_H
#define RUNCHART_ANALYZE_FIGURES_PHASES_H

#include "analyze/series/curve.h"

struct phase {
    const char *name;
    uint32_t track; /* that marked it, or NO_ID */
    int64_t start_ns, end_ns;
    int64_t cpu_ns, peak_memory_bytes; /* of the tree that marked it; or UNKNOWN */
    const char *thread;                /* its name, or NULL */
    uint32_t parent;                   /* the earlier phase that encloses it, or NO_ID */
    uint32_t depth;                    /* how many do */
    uint32_t row;                      /* see phase_rows.h */
};

typedef ARRAY(struct phase) phase_array;

/* By start. The caller frees the array, whatever is returned: zero or -ENOMEM. */
int phases_find(const struct run *run, phase_array *out);

#endif
