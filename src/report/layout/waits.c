#include "report/layout/waits.h"

static bool have_one_object(const struct thread_wait *a, const struct thread_wait *b)
{
    return a == b ||
           (a->on == b->on && a->outsider == b->outsider && a->other_task == b->other_task);
}

static bool append(drawn_wait_array *out, struct drawn_wait next)
{
    struct drawn_wait *last = out->count > 0 ? &out->items[out->count - 1] : NULL;

    next.start_ns = last ? MAX(next.start_ns, last->end_ns) : next.start_ns;
    if (next.end_ns <= next.start_ns)
        return true;
    if (!last || last->end_ns < next.start_ns || last->cause != next.cause ||
        !have_one_object(last->wait, next.wait))
        return ARRAY_PUSH(out, next);
    last->end_ns = next.end_ns;
    return true;
}

static bool add_disk_states(const struct run *run, uint32_t task, drawn_wait_array *out)
{
    uint32_t track = run_task_track(run, task);
    const struct run_series *states = track == NO_ID ? NULL : run_series(run, track, METRIC_STATE);
    struct readings_cursor cursor =
        states ? readings_begin(&states->readings) : (struct readings_cursor){0};
    struct point from, to;

    for (bool more = states && readings_next(&cursor, &from); more; from = to) {
        more = readings_next(&cursor, &to);
        if (!more)
            to = (struct point){run->tasks.items[task].end_ns, NAN};
        if (from.value == 'D' &&
            !append(out, (struct drawn_wait){from.time_ns, to.time_ns, CAUSE_DISK}))
            return false;
    }
    return true;
}

static bool is_drawn(const struct thread_wait *wait)
{
    return (wait->flags & WAIT_OF_PROCESS) && wait->kind != WAIT_THREAD &&
           cause_of_wait(wait) != CAUSE_UNKNOWN;
}

int waits_to_draw(const struct run *run, uint32_t task, drawn_wait_array *out)
{
    size_t count;
    const struct thread_wait *waits = run_task_waits(run, task, &count);

    out->count = 0;
    if (run->waits.count == 0)
        return add_disk_states(run, task, out) ? 0 : -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        const struct thread_wait *wait = &waits[i];

        if (is_drawn(wait) && !append(out, (struct drawn_wait){wait->start_ns, wait->end_ns,
                                                               cause_of_wait(wait), wait}))
            return -ENOMEM;
    }
    return 0;
}
