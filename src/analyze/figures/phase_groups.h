/* Like phases, taken together: those of one name, or many whose names differ only in numbers. */
#ifndef RUNCHART_ANALYZE_FIGURES_PHASE_GROUPS_H
#define RUNCHART_ANALYZE_FIGURES_PHASE_GROUPS_H

#include "analyze/figures/phases.h"

enum {
    /* With fewer names than this, "epoch 1" and "epoch 2" stay apart. */
    PHASE_GROUP_LEAST_NAMES = 10,
    PHASE_GROUP_MOST_SLOW = 5,
};

struct phase_group {
    char *name;           /* with * for each number, where they differ */
    uint32_t parent;      /* the earlier group of its phases' parents, or NO_ID */
    uint32_t first, last; /* phases */
    const char *thread;   /* NULL unless they all have this one */
    int64_t count, wall_ns, median_ns;
    int64_t cpu_ns, peak_memory_bytes; /* or UNKNOWN */
    /* Phases that took at least half as long again as the median, and stand out from the spread. */
    int64_t slow_count;
    uint32_t slowest[PHASE_GROUP_MOST_SLOW]; /* as many of them as fit, slowest first */
};

typedef ARRAY(struct phase_group) phase_group_array;

/* By first start, into an empty array, to be freed whatever is returned: zero or -ENOMEM. */
int phase_groups_find(const phase_array *phases, phase_group_array *out);
void phase_groups_free(phase_group_array *groups);

#endif
