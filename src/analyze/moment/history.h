/*
 * A run with an index by time. The run may be finished, or still be taking what is appended to a
 * file; its times are then on the writer's clock. Keeping up costs as much as what is new, and a
 * question as much as its answer, however long the run has lasted.
 */
#ifndef RUNCHART_ANALYZE_MOMENT_HISTORY_H
#define RUNCHART_ANALYZE_MOMENT_HISTORY_H

#include "analyze/moment/spans.h"

/* One that is zeroed but for its run has noted nothing yet. Callers read the first four fields. */
struct history {
    struct run *run; /* stays the caller's */
    id_array trees, hosts, gpus;

    struct {
        size_t tracks, tasks, waits, python_samples, marks;
    } noted;
    id_array open_tasks;
    struct spans ended_tasks, ended_phases;
    struct map open_phases; /* the mark that began each, by its sequence */
    ARRAY(id_array) lists;  /* of waits or Python samples, each by start */
    struct map list_by_key;
};

/* Notes what the run has gained. False if memory ran out, like the next two. */
bool history_update(struct history *history);

/* These replace the ids with those of the tasks, or the phases' marks, under way. Lowest first. */
bool history_tasks_at(const struct history *history, int64_t time_ns, id_array *ids);
bool history_phases_at(const struct history *history, int64_t time_ns, id_array *ids);

/* What the process as a whole waited for at `to_ns`, or else for most of the time before; or NULL.
 */
const struct thread_wait *history_wait_at(const struct history *history, uint32_t task,
                                          int64_t from_ns, int64_t to_ns);

/* Where a Python process was: the thread of `wait`, or without that one that ran. Or NULL. */
const struct python_sample *history_python_at(const struct history *history, uint32_t task,
                                              const struct thread_wait *wait, int64_t time_ns);

/* False until the first data has come. */
static inline bool history_has_begun(const struct history *history)
{
    return known(history->run->outcome.start_ns) && known(history->run->outcome.end_ns);
}

void history_free(struct history *history);

#endif
