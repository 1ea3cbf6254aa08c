/* Places the inputs on one timeline. The other merge_ files copy them and add them up. */
#include <string.h>

#include "analyze/merge_parts.h"

uint64_t *merge_slot(struct merger *merger, struct map *map, struct buffer *key, uint64_t initial)
{
    const char *text = buffer_text(key);
    const char *copy = key->failed ? NULL : pool_add(&merger->keys, text, key->size);
    uint64_t *slot = copy ? map_ensure(map, map_pointer_key(copy), initial) : NULL;

    merger->failed |= !slot;
    buffer_free(key);
    return slot;
}

static const char *first_host(const struct run *run)
{
    uint32_t host = run_find_track(run, TRACK_HOST, 0);

    return host == NO_ID ? "" : run->tracks.items[host].name;
}

/* The part that is the same recording as this one, as when a pattern matches a copy; or NULL. */
static const char *find_twin(struct merger *merger, struct map *seen, const struct merge_part *part)
{
    const struct run *run = part->run;
    int64_t numbers[] = {part->rank, run->outcome.wall_clock_ns, run->outcome.end_ns,
                         (int64_t)run->tasks.count, run->tasks.count ? run->tasks.items[0].pid : 0};
    struct buffer key = {0};

    if (!known(run->outcome.wall_clock_ns))
        return NULL;
    buffer_append(&key, numbers, sizeof(numbers));
    buffer_puts(&key, first_host(run));
    const uint64_t *first = merge_slot(merger, seen, &key, merger->parts.count);
    return first && *first < merger->parts.count ? merger->parts.items[*first].name : NULL;
}

static void collect_parts(struct merger *merger, const struct merge_plan *plan)
{
    struct map seen = {0};

    for (size_t i = 0; i < plan->input_count; i++) {
        const struct merge_input *input = &plan->inputs[i];
        uint32_t tree = run_find_track(input->run, TRACK_TREE, 0);
        struct merge_part part = {
            .name = input->name,
            .run = input->run,
            .position = i,
            .rank = tree == NO_ID ? UNKNOWN : input->run->tracks.items[tree].number,
        };
        const char *twin = find_twin(merger, &seen, &part);
        if (twin)
            writer_warn(merger->out, "%s is the same recording as %s, and counts once.", part.name,
                        twin);
        else
            merger->failed |= !ARRAY_PUSH(&merger->parts, part);
    }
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
