/* Places the inputs on one timeline. The other merge_ files copy them and add them up. */
#include <string.h>

#include "transform/merge/parts.h"

uint64_t *merge_slot(struct merger *merger, struct map *map, struct buffer *key, uint64_t initial)
{
    const char *text = buffer_text(key);
    const char *copy = key->failed ? NULL : pool_add(&merger->keys, text, key->size);
    uint64_t *slot = copy ? map_ensure(map, map_pointer_key(copy), initial) : NULL;

    merger->failed |= !slot;
    buffer_free(key);
    return slot;
}

/* A hash of the times and readings, for a source that may name neither its host nor its rank. */
static uint64_t fingerprint(const struct run *run)
{
    uint64_t hash = run->stack_samples.count;

    ARRAY_EACH(task, &run->tasks) {
        int64_t numbers[] = {task->start_ns, task->end_ns, task->pid};
        hash = hash_number(hash) ^ hash_bytes(numbers, sizeof(numbers)) ^
               hash_bytes(task->name, strlen(task->name));
    }
    ARRAY_EACH(series, &run->series) {
        struct readings_cursor cursor = readings_begin(&series->readings);
        for (struct point point; readings_next(&cursor, &point);)
            hash = hash_number(hash) ^ hash_bytes(&point, sizeof(point));
    }
    ARRAY_EACH(sample, &run->stack_samples)
        hash = hash_number(hash ^ sample->stack) ^ (uint64_t)sample->weight;
    ARRAY_EACH(track, &run->tracks)
        hash = hash_number(hash ^ (uint64_t)track->number) ^
               hash_bytes(track->name, strlen(track->name));
    ARRAY_EACH(fact, &run->facts)
        if (fact->track != NO_ID)
            hash = hash_number(hash) ^ hash_bytes(fact->value, strlen(fact->value));
    return hash;
}

/* What tells one recorded command from every other, also after it has been merged. */
static uint64_t *tree_slot(struct merger *merger, struct map *seen, const struct run *run,
                           uint32_t tree, const struct outcome *outcome)
{
    uint32_t host = run_enclosing_track(run, tree, TRACK_HOST);
    int64_t numbers[] = {tree == NO_ID ? UNKNOWN : run->tracks.items[tree].number,
                         outcome->wall_clock_ns, outcome->end_ns - outcome->start_ns,
                         outcome->cpu_ns};
    struct buffer key = {0};

    if (!known(outcome->wall_clock_ns))
        return NULL;
    buffer_append(&key, numbers, sizeof(numbers));
    if (host != NO_ID) {
        buffer_puts(&key, run->tracks.items[host].name);
    } else if (run->tree_outcomes.count == 0) {
        uint64_t hash = fingerprint(run);
        buffer_append(&key, &hash, sizeof(hash));
    } else {
        buffer_free(&key);
        return NULL;
    }
    return merge_slot(merger, seen, &key, merger->parts.count);
}

/* An earlier part that has all that this one has, as when a pattern matches a copy; or NULL. */
static const char *find_twin(struct merger *merger, struct map *seen, const struct run *run)
{
    size_t trees = MAX(run->tree_outcomes.count, 1), twins = 0, twin = 0;

    for (size_t i = 0; i < trees; i++) {
        const struct outcome *outcome =
            run->tree_outcomes.count ? &run->tree_outcomes.items[i] : &run->outcome;
        uint32_t tree =
            run->tree_outcomes.count ? outcome->track : run_find_track(run, TRACK_TREE, 0);
        const uint64_t *first = tree_slot(merger, seen, run, tree, outcome);

        if (first && *first < merger->parts.count) {
            twin = *first;
            twins++;
        }
    }
    return twins == trees ? merger->parts.items[twin].name : NULL;
}

static void add_part(struct merger *merger, struct map *seen, const struct merge_input *input)
{
    uint32_t tree = run_find_track(input->run, TRACK_TREE, 0);
    const char *twin = find_twin(merger, seen, input->run);
    struct merge_part part = {
        .name = input->name,
        .run = input->run,
        .position = merger->parts.count,
        .rank = tree == NO_ID ? UNKNOWN : input->run->tracks.items[tree].number,
    };

    if (twin)
        writer_warn(merger->out, "What %s holds is also in %s, and counts once.", part.name, twin);
    else
        merger->failed |= !ARRAY_PUSH(&merger->parts, part);
}

/* Earlier merges go first, so that ranks which they already have are the ones left out. */
static void collect_parts(struct merger *merger, const struct merge_plan *plan)
{
    struct map seen = {0};

    for (size_t i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].run->tree_outcomes.count > 0)
            add_part(merger, &seen, &plan->inputs[i]);
    for (size_t i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].run->tree_outcomes.count == 0)
            add_part(merger, &seen, &plan->inputs[i]);
    map_free(&seen);
}

/* How many hosts the run has, and how many of them have the name. */
static size_t count_hosts(const struct run *run, const char *name, size_t *named)
{
    size_t count = 0;

    *named = 0;
    ARRAY_EACH(track, &run->tracks) {
        count += track->kind == TRACK_HOST;
        *named += track->kind == TRACK_HOST && strcmp(track->name, name) == 0;
    }
    return count;
}

static int apply_offset(struct merger *merger, const struct merge_offset *offset, struct error *err)
{
    bool used = false;

    ARRAY_EACH(part, &merger->parts) {
        size_t named, hosts = count_hosts(part->run, offset->host, &named);

        if (named == 0)
            continue;
        if (hosts > named)
            return error_set(err, -EINVAL,
                             "%s already joins several hosts; to move %s, merge the ranks' own "
                             "recordings",
                             part->name, offset->host);
        part->shift_ns = known_sum(part->shift_ns, offset->by_ns);
        used = true;
    }
    return used ? 0 : error_set(err, -EINVAL, "no input is from a host named '%s'", offset->host);
}

/* Turns each part's offset into its shift. Returns the wall clock of time 0, or UNKNOWN. */
static int64_t align(struct merger *merger)
{
    int64_t origin_ns = UNKNOWN, earliest_ns = INT64_MAX;

    ARRAY_EACH(part, &merger->parts)
        if (known(part->run->outcome.wall_clock_ns))
            origin_ns = MIN(known_or(origin_ns, INT64_MAX), part->run->outcome.wall_clock_ns);
    ARRAY_EACH(part, &merger->parts) {
        const struct outcome *outcome = &part->run->outcome;
        int64_t start_ns = part->shift_ns;

        if (known(outcome->wall_clock_ns))
            start_ns = known_sum(start_ns, known_sum(outcome->wall_clock_ns, -origin_ns));
        else if (merger->parts.count > 1)
            writer_warn(merger->out, "%s has no wall-clock time, so it is placed at the start.",
                        part->name);
        part->shift_ns = CLAMP(start_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS);
        earliest_ns = MIN(earliest_ns, part->shift_ns);
    }
    ARRAY_EACH(part, &merger->parts)
        part->shift_ns -= earliest_ns + part->run->outcome.start_ns;
    return known(origin_ns) ? known_sum(origin_ns, earliest_ns) : UNKNOWN;
}

static int by_rank(const void *a, const void *b)
{
    const struct merge_part *left = a, *right = b;

    if (left->rank != right->rank)
        return COMPARE(known_or(left->rank, INT64_MAX), known_or(right->rank, INT64_MAX));
    if (left->shift_ns != right->shift_ns)
        return COMPARE(left->shift_ns, right->shift_ns);
    return COMPARE(left->position, right->position);
}

static int join(struct merger *merger, const struct merge_plan *plan, struct error *err)
{
    collect_parts(merger, plan);
    if (merger->failed)
        return error_no_memory(err);
    if (merger->parts.count == 0)
        return error_set(err, -ENODATA, "there is nothing to merge");
    for (size_t i = 0; i < plan->offset_count; i++) {
        int rc = apply_offset(merger, &plan->offsets[i], err);
        if (rc < 0)
            return rc;
    }
    int64_t wall_clock_ns = align(merger);

    ARRAY_SORT(&merger->parts, by_rank);
    ARRAY_EACH(part, &merger->parts)
        merge_copy_part(merger, part);
    if (!merger->failed)
        merge_copy_series(merger);
    if (!merger->failed)
        merge_write_totals(merger, wall_clock_ns);
    return merger->failed ? error_no_memory(err) : writer_status(merger->out, err);
}

int merge_runs(const struct merge_plan *plan, struct run_writer *out, struct error *err)
{
    struct merger merger = {.out = out};
    int rc = join(&merger, plan, err);

    ARRAY_EACH(part, &merger.parts)
        free(part->tracks);
    ARRAY_FREE(&merger.parts);
    ARRAY_FREE(&merger.trees);
    pool_free(&merger.keys);
    map_free(&merger.shared_tracks);
    map_free(&merger.hosts_by_name);
    map_free(&merger.hosts_by_kernel);
    return rc;
}
