#include "analyze/path/parts.h"

#include "base/clock.h"

/* A shorter step holds the path only once, so it needs no entry of its own to be counted once. */
#define RETURNING_STEP_NS (50 * NS_PER_MS)

/* Where a part's sum stands. */
struct progress {
    uint32_t step;
    int64_t step_ns;
    int64_t by_cause_ns[CAUSE_COUNT];
};

struct adding {
    const struct path *path;
    path_part_array *parts;
    ARRAY(struct progress) progress;
    struct map indices, step_times, object_times;
};

static void raise_task(struct top_tasks *top, uint32_t id, int64_t value)
{
    size_t kept = 0;

    if (top->count == TOP_COUNT && value <= top->values[TOP_COUNT - 1])
        return;
    for (size_t i = 0; i < top->count; i++) {
        top->ids[kept] = top->ids[i];
        top->values[kept] = top->values[i];
        kept += top->ids[i] != id;
    }
    top->count = kept;
    top_tasks_offer(top, id, value);
}

static bool add_step(struct adding *adding, size_t index, uint32_t step, int64_t length_ns)
{
    struct path_part *part = &adding->parts->items[index];
    struct progress *progress = &adding->progress.items[index];
    int64_t before_ns = progress->step == step ? progress->step_ns : 0;

    if (task_duration_ns(&adding->path->run->tasks.items[step]) >= RETURNING_STEP_NS) {
        uint64_t *sum_ns = map_ensure(&adding->step_times, map_pair_key((uint32_t)index, step), 0);
        if (!sum_ns)
            return false;
        before_ns = (int64_t)*sum_ns;
        *sum_ns += (uint64_t)length_ns;
    }
    part->step_count += before_ns == 0;
    progress->step = step;
    progress->step_ns = before_ns + length_ns;
    raise_task(&part->tasks, step, progress->step_ns);
    return true;
}

static uint64_t object_key(const struct thread_wait *wait)
{
    return wait->on ? map_pointer_key(wait->on) : map_pointer_key(wait->outsider);
}

static bool add_object(struct adding *adding, size_t index, const struct thread_wait *wait,
                       int64_t length_ns)
{
    struct path_part *part = &adding->parts->items[index];
    uint64_t *sum_ns = map_ensure(&adding->object_times, hash_number(object_key(wait)) + index, 0);

    if (!sum_ns)
        return false;
    part->object_count += *sum_ns == 0;
    *sum_ns += (uint64_t)length_ns;
    if ((int64_t)*sum_ns <= part->wait_ns)
        return true;
    part->wait_ns = (int64_t)*sum_ns;
    if (!part->wait || object_key(part->wait) != object_key(wait) ||
        wait->end_ns - wait->start_ns > part->wait->end_ns - part->wait->start_ns)
        part->wait = wait;
    return true;
}

static bool add_segment(struct adding *adding, const struct path_segment *segment, uint64_t key,
                        uint32_t step)
{
    int64_t length_ns = path_length_ns(adding->path, segment);
    const struct thread_wait *wait = path_wait(adding->path, segment);
    const uint64_t *index = map_ensure(&adding->indices, key, adding->parts->count);

    if (!index ||
        (*index == adding->parts->count &&
         !(ARRAY_PUSH(&adding->progress, (struct progress){NO_ID}) &&
           ARRAY_PUSH(adding->parts, (struct path_part){key, .start_ns = segment->start_ns}))))
        return false;
    struct path_part *part = &adding->parts->items[*index];
    part->duration_ns += length_ns;
    part->end_ns = segment->start_ns + length_ns;
    int64_t *by_cause_ns = adding->progress.items[*index].by_cause_ns;
    by_cause_ns[segment->cause] += length_ns;
    if (by_cause_ns[segment->cause] > by_cause_ns[part->cause])
        part->cause = segment->cause;
    return (step == NO_ID || add_step(adding, *index, step, length_ns)) &&
           (!wait || add_object(adding, *index, wait, length_ns));
}

static int by_duration(const void *a, const void *b)
{
    const struct path_part *left = a, *right = b;

    return left->duration_ns != right->duration_ns ? COMPARE(right->duration_ns, left->duration_ns)
                                                   : COMPARE(left->start_ns, right->start_ns);
}

int path_add_up(const struct path *path, const struct steps *steps, path_key *key_of,
                const void *context, path_part_array *out)
{
    struct adding adding = {path, out};
    bool ok = true;
    uint64_t key;

    out->count = 0;
    ARRAY_EACH(segment, &path->segments)
        if (ok && key_of(segment, context, &key))
            ok = add_segment(&adding, segment, key, steps_leader(steps, segment->task));
    ARRAY_SORT(out, by_duration);
    ARRAY_FREE(&adding.progress);
    map_free(&adding.indices);
    map_free(&adding.step_times);
    map_free(&adding.object_times);
    return ok ? 0 : -ENOMEM;
}

struct listing {
    const struct path *path;
    const struct steps *steps;
};

/* In a build log, the name of a long step says more than the count of its kind. */
static bool stands_alone(const struct run *run, uint32_t id)
{
    return id != NO_ID && run->tasks.items[id].kind == TASK_BUILD_STEP &&
           task_duration_ns(&run->tasks.items[id]) >= run_duration_ns(run) / 25;
}

static bool key_of_listed(const struct path_segment *segment, const void *context, uint64_t *key)
{
    const struct listing *listing = context;
    const struct thread_wait *wait = path_wait(listing->path, segment);
    bool is_alone = stands_alone(listing->path->run, segment->task);
    uint32_t step = is_alone ? segment->task : steps_like(listing->steps, segment->task);
    bool is_named_wait = segment->cause > CAUSE_CPU_WAIT && segment->cause != CAUSE_UNKNOWN;

    *key = hash_number(map_pair_key(step, (is_named_wait ? segment->cause * 2u : 0) + is_alone));
    /* The files that one program reads or syncs are many, and one part. */
    if (is_named_wait && wait && segment->cause != CAUSE_DISK)
        *key += object_key(wait);
    return !listing->path->is_stated || path_is_stated_at(listing->path, segment);
}

uint64_t path_waited_for_key(const struct path *path, const struct steps *steps,
                             const struct path_segment *segment)
{
    uint64_t key;

    key_of_listed(segment, &(struct listing){path, steps}, &key);
    return key;
}

int path_waited_for(const struct path *path, const struct steps *steps, path_part_array *out)
{
    int rc = path_add_up(path, steps, key_of_listed, &(struct listing){path, steps}, out);

    out->count = MIN(out->count, TOP_COUNT);
    ARRAY_EACH(part, out)
        if (part->cause <= CAUSE_CPU_WAIT)
            part->wait = NULL;
    return rc;
}
