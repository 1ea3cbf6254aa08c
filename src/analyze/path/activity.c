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
    struct curve curve;
    size_t next;
};

/* The value at the time. Brings *end_ns down to when that changes. */
static double follow(struct follower *follower, int64_t time_ns, int64_t *end_ns)
{
    const point_array *points = &follower->curve.points;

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
static const struct thread_wait *follow_waits(struct wait_follower *follower, int64_t time_ns,
                                              int64_t *end_ns)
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

int activity_read(const struct run *run, uint32_t id, slice_array *out)
{
    enum {
        CORES,
        READY,
        STATE
    };
    static const enum metric metrics[] = {METRIC_CPU_TIME, METRIC_CPU_WAIT, METRIC_STATE};
    struct follower series[COUNT_OF(metrics)] = {0};
    struct slice life = whole_life(&run->tasks.items[id]), slice = {.end_ns = life.start_ns};
    uint32_t track = run_task_track(run, id);
    size_t wait_count;
    struct wait_follower any = {run_task_waits(run, id, &wait_count),
                                .reach_ns = NEARBY_INTERVALS * run_interval_ns(run)};
    int rc = 0;

    any.end = wait_count > 0 ? any.next + wait_count : NULL;
    struct wait_follower own = any;
    own.skips_children = true;
    for (size_t i = 0; rc == 0 && track != NO_ID && i < COUNT_OF(metrics); i++)
        rc = curve_outline(run, run_series(run, track, metrics[i]), MOST_POINTS, &series[i].curve);
    for (out->count = 0; rc == 0 && (out->count == 0 || slice.end_ns < life.end_ns);) {
        slice = (struct slice){slice.end_ns, life.end_ns};
        double cores = follow(&series[CORES], slice.start_ns, &slice.end_ns);
        double state = follow(&series[STATE], slice.start_ns, &slice.end_ns);
        slice.ready = (float)fmax(follow(&series[READY], slice.start_ns, &slice.end_ns), 0);
        slice.cores = series[CORES].curve.points.count > 0 ? (float)cores : life.cores;
        slice.state = (char)(state >= 'A' && state <= 'z' && state == floor(state) ? state : 0);
        slice.wait = follow_waits(&any, slice.start_ns, &slice.end_ns);
        slice.own_wait = follow_waits(&own, slice.start_ns, &slice.end_ns);
        slice.is_seen = slice.wait && slice.wait->start_ns <= slice.start_ns &&
                        slice.wait->end_ns > slice.start_ns;
        rc = ARRAY_PUSH(out, slice) ? 0 : -ENOMEM;
    }
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        curve_free(&series[i].curve);
    return rc;
}

struct activity activity_of(struct activities *activities, const struct run *run, uint32_t task,
                            struct slice *single)
{
    size_t wait_count = 0;

    if (run->waits.count > 0)
        run_task_waits(run, task, &wait_count);
    if (wait_count == 0 && run_task_track(run, task) == NO_ID) {
        *single = whole_life(&run->tasks.items[task]);
        return (struct activity){single, 1};
    }
    const uint64_t *index = map_ensure(&activities->indices, task, activities->kept.count);
    if (index && *index == activities->kept.count) {
        slice_array slices = {0};
        if (activity_read(run, task, &slices) < 0 || !ARRAY_PUSH(&activities->kept, slices)) {
            ARRAY_FREE(&slices);
            map_remove(&activities->indices, task);
            index = NULL;
        }
    }
    if (!index)
        return (struct activity){0};
    return (struct activity){activities->kept.items[*index].items,
                             activities->kept.items[*index].count};
}

void activities_free(struct activities *activities)
{
    ARRAY_EACH(slices, &activities->kept)
        ARRAY_FREE(slices);
    ARRAY_FREE(&activities->kept);
    map_free(&activities->indices);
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
