/* Places the inputs on one timeline. The other files here copy them and add them up. */
#include <string.h>

#include "transform/merge/copies.h"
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

static void add_part(struct merger *merger, struct known_runs *seen,
                     const struct merge_input *input)
{
    uint32_t tree = run_find_track(input->run, TRACK_TREE, 0);
    const char *original;
    struct merge_part part = {
        .name = input->name,
        .run = input->run,
        .position = merger->parts.count,
        .rank = tree == NO_ID ? UNKNOWN : input->run->tracks.items[tree].number,
    };

    merger->failed |= known_runs_add(seen, input->run, input->name, &original) < 0;
    if (original)
        writer_warn(merger->out, "What %s holds is also in %s, and counts once.", part.name,
                    original);
    else
        merger->failed |= !ARRAY_PUSH(&merger->parts, part);
}

/* Earlier merges go first, so that ranks which they already have are the ones left out. */
static void collect_parts(struct merger *merger, const struct merge_plan *plan)
{
    struct known_runs seen = {0};

    for (size_t i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].run->tree_outcomes.count > 0)
            add_part(merger, &seen, &plan->inputs[i]);
    for (size_t i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].run->tree_outcomes.count == 0)
            add_part(merger, &seen, &plan->inputs[i]);
    known_runs_free(&seen);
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
