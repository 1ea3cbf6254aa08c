/* What the host, the GPUs and like tasks tell of a task's time. Private to the path. */
#ifndef RUNCHART_ANALYZE_PATH_SURROUNDINGS_H
#define RUNCHART_ANALYZE_PATH_SURROUNDINGS_H

#include "analyze/path/activity.h"

struct surroundings {
    const struct path_sources *sources;
    int64_t interval_ns;
    struct curve host_busy_pct, gpu_pct;
    struct map usual_waits; /* by like step: an index into the run's waits */
};

/* Zero or -ENOMEM; free it in either case. */
int surroundings_read(const struct path_sources *sources, struct surroundings *out);
void surroundings_free(struct surroundings *around);

/* The cores that the recorded processes used, or 0 where that is not known. */
double surroundings_cores(const struct surroundings *around, int64_t time_ns);

/* Whether no core was free for the run. */
bool surroundings_crowded(const struct surroundings *around, int64_t time_ns);

/* The share of a stretch in which the run's GPUs worked, if that is most of it; otherwise 0. */
double surroundings_gpu_share(const struct surroundings *around, int64_t from_ns, int64_t to_ns);

/* For a task that no sample saw: what the samples found the tasks like it blocked on, or NULL. */
const struct thread_wait *surroundings_usual_wait(const struct surroundings *around, uint32_t task);

#endif
