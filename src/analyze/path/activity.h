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
    return (slice->cores > 0 ? (double)slice->cores : 0) + slice->ready;
}

enum {
    ACTIVITY_SERIES = 3,
    FEW_SLICES = 16,
};

/* Memory that serves one task after another. A zeroed one is empty. */
struct activity_reader {
    slice_array slices;
    struct curve curves[ACTIVITY_SERIES];
};

/* Replaces the reader's slices with at least one. Zero or -ENOMEM. */
int activity_read(struct activity_reader *reader, const struct run *run, uint32_t id);
void activity_reader_free(struct activity_reader *reader);

/* Keeps the slices of long tasks, which the path may return to often. A zeroed one is empty. */
struct activities {
    struct activity_reader reader;
    uint32_t latest; /* the task whose slices the reader has, if it has any */
    struct map indices;
    ARRAY(slice_array) kept;
};

struct activity {
    const struct slice *slices; /* NULL if memory ran out */
    size_t count;
};

/* The slices of a short task are put into `few`. */
struct activity activity_of(struct activities *activities, const struct run *run, uint32_t task,
                            struct slice few[FEW_SLICES]);
void activities_free(struct activities *activities);

/* The slice that holds the time, or else the first or last. */
const struct slice *activity_at(struct activity activity, int64_t time_ns);

/* Whether the wait is for something that the run itself does not do: a server, a disk, a timer. */
bool wait_is_external(const struct thread_wait *wait);

#endif
