#include "analyze/path/activity.h"

enum {
    MOST_POINTS = 1 << 14, /* of one series: longer ones are condensed, with their sums intact */
    NEARBY_INTERVALS = 10,
};

bool wait_is_external(const struct thread_wait *wait)
{
    switch (wait ? wait->kind : WAIT_UNKNOWN) {
    case WAIT_UNKNOWN:
    case WAIT_OTHER:
    case WAIT_CHILD:
    case WAIT_THREAD:
    case WAIT_ACCEPT:
        return false;
    case WAIT_PIPE_READ:
    case WAIT_PIPE_WRITE:
        return wait->other_task == NO_ID && (wait->outsider || wait->outsider_pid);
    default:
        return true;
    }
}

/* Follows a curve forward in time. */
struct follower {
    const struct curve *curve;
    size_t next;
};

/* The value at the time. Brings *end_ns down to when that changes. */
static inline double follow(struct follower *follower, int64_t time_ns, int64_t *end_ns)
{
    const point_array *points = &follower->curve->points;

    while (follower->next < points->count && points->items[follower->next].time_ns <= time_ns)
        follower->next++;
    if (follower->next < points->count)
        *end_ns = MIN(*end_ns, points->items[follower->next].time_ns);
    return follower->next > 0 ? points->items[follower->next - 1].value : NAN;
}

/* Follows a process's waits forward in time. */
struct wait_follower {
    const struct thread_wait *next, *end, *previous;
    bool skips_children;
    int64_t reach_ns;
};

static bool is_followed(const struct wait_follower *follower, const struct thread_wait *wait)
{
    return (wait->flags & WAIT_OF_PROCESS) &&
           !(follower->skips_children && wait->kind == WAIT_CHILD);
}

/* The wait at the time, or the nearest within reach. Brings *end_ns down to when that changes. */
static inline const struct thread_wait *follow_waits(struct wait_follower *follower,
                                                     int64_t time_ns, int64_t *end_ns)
{
    for (; follower->next != follower->end; follower->next++) {
        if (!is_followed(follower, follower->next))
            continue;
        if (follower->next->end_ns > time_ns)
            break;
        follower->previous = follower->next;
    }
    const struct thread_wait *next = follower->next != follower->end ? follower->next : NULL;
    if (next)
        *end_ns = MIN(*end_ns, next->start_ns > time_ns ? next->start_ns : next->end_ns);
    int64_t ahead_ns = next ? next->start_ns - *end_ns : INT64_MAX;
    int64_t behind_ns = follower->previous ? time_ns - follower->previous->end_ns : INT64_MAX;
    if (MIN(ahead_ns, behind_ns) > follower->reach_ns)
        return NULL;
    return ahead_ns < behind_ns ? next : follower->previous;
}

static struct slice whole_life(const struct task *task)
{
    double cores = known_to_double(task->cpu_ns) / (double)MAX(task_duration_ns(task), 1);

    return (struct slice){task->start_ns, task->end_ns, (float)cores};
}

int activity_read(struct activity_reader *reader, const struct run *run, uint32_t id)
{
    enum {
        CORES,
        READY,
        STATE
    };
    static const enum metric metrics[ACTIVITY_SERIES] = {METRIC_CPU_TIME, METRIC_CPU_WAIT,
                                                         METRIC_STATE};
    struct follower series[ACTIVITY_SERIES] = {0};
    slice_array *out = &reader->slices;
    struct slice life = whole_life(&run->tasks.items[id]), slice = {.end_ns = life.start_ns};
    uint32_t track = run_task_track(run, id);
    size_t wait_count;
    struct wait_follower any = {run_task_waits(run, id, &wait_count)};
    int rc = 0;

    out->count = 0;
    if (wait_count == 0 && track == NO_ID)
        return ARRAY_PUSH(out, life) ? 0 : -ENOMEM;
    if (wait_count > 0) {
        any.end = any.next + wait_count;
        any.reach_ns = NEARBY_INTERVALS * run_interval_ns(run);
    }
    struct wait_follower own = any;
    own.skips_children = true;
    for (size_t i = 0; rc == 0 && i < ACTIVITY_SERIES; i++) {
        series[i].curve = &reader->curves[i];
        rc =
            curve_outline(run, run_series(run, track, metrics[i]), MOST_POINTS, &reader->curves[i]);
    }
    while (rc == 0 && (out->count == 0 || slice.end_ns < life.end_ns)) {
        slice = (struct slice){slice.end_ns, life.end_ns};
        double cores = follow(&series[CORES], slice.start_ns, &slice.end_ns);
        double state = follow(&series[STATE], slice.start_ns, &slice.end_ns);
        double ready = follow(&series[READY], slice.start_ns, &slice.end_ns);
        slice.ready = ready > 0 ? (float)ready : 0;
        slice.cores = reader->curves[CORES].points.count > 0 ? (float)cores : life.cores;
        slice.state = (char)(state >= 'A' && state <= 'z' && state == (char)state ? state : 0);
        slice.wait = follow_waits(&any, slice.start_ns, &slice.end_ns);
        slice.own_wait = follow_waits(&own, slice.start_ns, &slice.end_ns);
        slice.is_seen = slice.wait && slice.wait->start_ns <= slice.start_ns &&
                        slice.wait->end_ns > slice.start_ns;
        rc = ARRAY_PUSH(out, slice) ? 0 : -ENOMEM;
    }
    return rc;
}

void activity_reader_free(struct activity_reader *reader)
{
    ARRAY_FREE(&reader->slices);
    for (size_t i = 0; i < ACTIVITY_SERIES; i++)
        curve_free(&reader->curves[i]);
}

struct activity activity_of(struct activities *activities, const struct run *run, uint32_t task,
                            struct slice few[FEW_SLICES])
{
    slice_array *slices = &activities->reader.slices;
    size_t index = map_get(&activities->indices, task, activities->kept.count);

    if (index == activities->kept.count) {
        if ((slices->count == 0 || activities->latest != task) &&
            activity_read(&activities->reader, run, task) < 0)
            return (struct activity){0};
        activities->latest = task;
        if (slices->count <= FEW_SLICES)
            return (struct activity){memcpy(few, slices->items, slices->count * sizeof(*few)),
                                     slices->count};
        if (!map_put(&activities->indices, task, index) || !ARRAY_PUSH(&activities->kept, *slices))
            return (struct activity){0};
        *slices = (slice_array){0};
    }
    return (struct activity){activities->kept.items[index].items,
                             activities->kept.items[index].count};
}

void activities_free(struct activities *activities)
{
    ARRAY_EACH(slices, &activities->kept)
        ARRAY_FREE(slices);
    ARRAY_FREE(&activities->kept);
    map_free(&activities->indices);
    activity_reader_free(&activities->reader);
}

const struct slice *activity_at(struct activity activity, int64_t time_ns)
{
    size_t low = 0, high = activity.count - 1;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (activity.slices[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return &activity.slices[low];
}
