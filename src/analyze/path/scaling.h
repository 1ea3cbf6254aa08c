/* How long a run would take on other numbers of cores. docs/causes.md has the bounds. */
#ifndef RUNCHART_ANALYZE_PATH_SCALING_H
#define RUNCHART_ANALYZE_PATH_SCALING_H

#include "analyze/path/path.h"

/* What a task and all below it amount to. Each array is by task. */
struct subtrees {
    int64_t *path_ns;  /* their time on the critical path */
    int64_t *work_ns;  /* their CPU time; for steps without one, their duration */
    int64_t *least_ns; /* the time that they need on any number of cores, at the least */
    int64_t all_work_ns, all_least_ns;
};

/* Zero or -ENOMEM; free it in either case. It stays empty for a run without a path. */
int subtrees_add_up(const struct path_sources *sources, const struct path *path,
                    struct subtrees *out);
void subtrees_free(struct subtrees *subtrees);

struct scaling_row {
    int64_t cores;
    int64_t min_ns, max_ns;
};

typedef ARRAY(struct scaling_row) scaling_array;

/* The cores that the run had: its limit, or else the most tasks that it ran at once. Or NaN. */
double scaling_own_cores(const struct timeline *timeline);

/* For 1, 2, 4 and more cores. None for a trace. The caller frees the array. Zero or -ENOMEM. */
int scaling_predict(const struct path_sources *sources, const struct path *path,
                    const struct subtrees *subtrees, scaling_array *out);

#endif
