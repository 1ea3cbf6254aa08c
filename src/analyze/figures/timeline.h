/* The cores and memory that a run used over time, from the best source that it has. */
#ifndef RUNCHART_ANALYZE_FIGURES_TIMELINE_H
#define RUNCHART_ANALYZE_FIGURES_TIMELINE_H

#include "analyze/series/curve.h"

enum timeline_source {
    TIMELINE_NONE,
    TIMELINE_TREE,  /* measured on the recorded processes */
    TIMELINE_HOST,  /* measured on the whole machine */
    TIMELINE_TASKS, /* not cores, but the number of tasks (in a trace: threads) at work */
};

struct timeline {
    struct curve cores;
    struct curve memory; /* in bytes */
    enum timeline_source cores_source, memory_source;
    double core_limit;   /* the cores that the run could use, or NaN */
    double memory_limit; /* the cgroup's limit or else the host's memory, in bytes, or NaN */
    bool memory_limit_is_cgroup;
    bool is_machine; /* of a whole machine, where most processes wait all the time */
};

/* Of the whole run: after a merge, the sum over its trees. Zero or -ENOMEM. */
int timeline_build(const struct run *run, struct timeline *out);
void timeline_free(struct timeline *timeline);

/* The time between the run's samples, or the usual one where it does not say. */
int64_t run_interval_ns(const struct run *run);

/* The number of tasks at work over time, as TIMELINE_TASKS has it. Zero or -ENOMEM. */
int timeline_concurrency(const struct run *run, struct curve *out);

/*
 * The CPU time that a task used between two times: from its series, or else its total spread
 * evenly over its life. NaN if it is not known.
 */
double task_cpu_between(const struct run *run, uint32_t id, int64_t from_ns, int64_t to_ns);

static inline int64_t task_overlap_ns(const struct task *task, int64_t from_ns, int64_t to_ns)
{
    return MAX(0, MIN(task->end_ns, to_ns) - MAX(task->start_ns, from_ns));
}

/* A task's own CPU time, less what it had used before the run began; or UNKNOWN. */
int64_t task_cpu_in_run(const struct run *run, uint32_t id);

#endif
