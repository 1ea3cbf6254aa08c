/* What one task did over its life, from its series and waits. Private to the path. */
#ifndef RUNCHART_ANALYZE_PATH_ACTIVITY_H
#define RUNCHART_ANALYZE_PATH_ACTIVITY_H

#include "analyze/path/path.h"
#include "base/clock.h"

/* A stretch between two readings of a task. */
struct slice {
    int64_t start_ns, end_ns;
    float cores;                        /* NaN if its CPU time is not known */
    float ready;                        /* threads that waited for a core */
    const struct thread_wait *wait;     /* of the process: the one seen here, or one nearby */
    const struct thread_wait *own_wait; /* likewise, of those that are not for a child */
    bool is_seen;                       /* a sample in this slice found `wait` */
    char state;                         /* or 0 */
};

typedef ARRAY(struct slice) slice_array;

static inline double slice_load(const struct slice *slice)
{
    return fmax(slice->cores, 0) + slice->ready;
}

/* Replaces the array's contents with at least one slice. Zero or -ENOMEM. */
int activity_read(const struct run *run, uint32_t task, slice_array *out);

/* Keeps the slices of sampled tasks, which the path may return to often. A zeroed one is empty. */
struct activities {
    struct map indices;
    ARRAY(slice_array) kept;
};

struct activity {
    const struct slice *slices; /* NULL if memory ran out */
    size_t count;
};

/* A task that no sample saw gets one slice, in `single`. */
struct activity activity_of(struct activities *activities, const struct run *run, uint32_t task,
                            struct slice *single);
void activities_free(struct activities *activities);

/* The slice that holds the time, or else the first or last. */
const struct slice *activity_at(struct activity activity, int64_t time_ns);

/* Whether the wait is for something that the run itself does not do: a server, a disk, a timer. */
bool wait_is_external(const struct thread_wait *wait);

#endif
