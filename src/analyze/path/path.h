/*
 * The critical path: the chain of tasks that a run's length depended on, with the cause of each
 * moment of it. docs/causes.md has the method.
 */
#ifndef RUNCHART_ANALYZE_PATH_PATH_H
#define RUNCHART_ANALYZE_PATH_PATH_H

#include "analyze/figures/gpus.h"
#include "analyze/tasks/family.h"
#include "analyze/tasks/steps.h"
#include "analyze/trace/training.h"

enum cause {
    CAUSE_CPU,
    CAUSE_CPU_WAIT, /* ready, but without a core */
    CAUSE_GPU,
    CAUSE_DISK,
    CAUSE_NETWORK,
    CAUSE_SERVICE, /* a local process outside the run */
    CAUSE_PIPE,
    CAUSE_LOCK,
    CAUSE_SLEEP,
    CAUSE_TERMINAL,
    CAUSE_OTHER,
    CAUSE_UNKNOWN,
    CAUSE_COUNT,
};

/* As the JSON spells it. */
const char *cause_name(enum cause cause);
enum cause cause_of_wait(const struct thread_wait *wait);

/*
 * A piece of the path, which lasts until the next begins. Between two samples the amounts of the
 * causes are measured, but their order is not.
 */
struct path_segment {
    int64_t start_ns;
    uint32_t task;      /* NO_ID while no task was there to wait for */
    uint32_t wait : 28; /* one more than its index in the run, or 0 */
    uint32_t cause : 4;
};

struct path {
    const struct run *run;
    ARRAY(struct path_segment) segments; /* the whole run in order; none if it has no path */
    int64_t by_cause_ns[CAUSE_COUNT];
    bool is_inferred; /* somewhere a task is taken to follow another only as it started after it */
    bool is_stated;   /* by Bazel, from its first action to its last */
};

/* What the path is worked out from. */
struct path_sources {
    const struct run *run;
    const struct timeline *timeline;
    const struct totals *totals;
    const gpu_totals_array *gpus;
    const struct family *family;
    const struct steps *steps;
    const struct training *training;
};

/* A whole machine, a GPU log and a profile have no path. Zero or -ENOMEM; free it either way. */
int path_find(const struct path_sources *sources, struct path *out);
void path_free(struct path *path);

static inline int64_t path_end_ns(const struct path *path, const struct path_segment *segment)
{
    return segment + 1 < path->segments.items + path->segments.count ? segment[1].start_ns
                                                                     : path->run->outcome.end_ns;
}

static inline int64_t path_length_ns(const struct path *path, const struct path_segment *segment)
{
    return path_end_ns(path, segment) - segment->start_ns;
}

/* The wait that gave the segment its cause, which may be a neighbour's or a like task's; or NULL.
 */
static inline const struct thread_wait *path_wait(const struct path *path,
                                                  const struct path_segment *segment)
{
    return segment->wait ? &path->run->waits.items[segment->wait - 1] : NULL;
}

/* An action of the critical path that Bazel states. */
bool task_is_stated_path(const struct task *task);

static inline bool path_is_stated_at(const struct path *path, const struct path_segment *segment)
{
    return segment->task != NO_ID && task_is_stated_path(&path->run->tasks.items[segment->task]);
}

/* The index of the segment that holds the time, or of the first. */
size_t path_index_at(const struct path *path, int64_t time_ns);

/* Fills in the time of each cause between two times. */
void path_causes_between(const struct path *path, int64_t from_ns, int64_t to_ns,
                         int64_t by_cause_ns[CAUSE_COUNT]);

#endif
