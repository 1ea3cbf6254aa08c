#include "record/memory/rounds.h"

#include <unistd.h>

#define REFRESH_NS (30 * NS_PER_S)

/* Doubt that a few ordinary programs raise just by starting, with their libraries. */
#define EVERYDAY_DOUBT_BYTES (64 * MIB)

void rounds_init(struct rounds *rounds, struct tree *tree, int64_t now_ns)
{
    *rounds = (struct rounds){
        .tree = tree,
        .routine = budget_new(40 * NS_PER_MS, 200, now_ns),
        .reserve = budget_new(600 * NS_PER_MS, 200, now_ns),
        .refused =
            tree_proc_is_real(tree) && faccessat(tree_proc(tree), "self/smaps_rollup", R_OK, 0) < 0,
    };
}

void rounds_free(struct rounds *rounds)
{
    pss_reader_free(&rounds->reader);
}

/*
 * The reserve is for doubt that is large beside the tree. Half of it is kept for when the tree has
 * stopped changing, since a round then leaves no doubt at all.
 */
static bool deserves_reserve(struct rounds *rounds, const struct memory_sample *sample)
{
    int64_t balance_ns = budget_balance_ns(&rounds->reserve, sample->time_ns);
    int64_t doubt_bytes = memory_sum(sample->level.possible);
    int64_t notable_bytes = MAX(memory_sum(sample->level.certain) / 50, 2 * MIB);

    if (doubt_bytes < notable_bytes)
        return false;
    if (sample->changes.touched_bytes < notable_bytes / 2)
        return balance_ns > 0;
    return doubt_bytes >= EVERYDAY_DOUBT_BYTES && balance_ns > rounds->reserve.most_ns / 2;
}

/* Memory that is nearly all its own needs no walk, which would hold up its page faults. */
static bool needs_reading(const struct footprint *footprint)
{
    return footprint->shares_anonymous || footprint->file_bytes > footprint->anonymous_bytes / 100;
}

static void begin_round(struct rounds *rounds, const struct memory_sample *sample)
{
    struct pss_reader *reader = &rounds->reader;

    reader->requests.count = 0;
    TREE_EACH(process, rounds->tree) {
        struct footprint *footprint = footprint_of(process);
        if (!footprint || footprint->anonymous_bytes + footprint->file_bytes == 0)
            continue;
        struct pss_request request = {process->pid, footprint->generation, footprint->file_bytes};
        footprint->copied_since_round_bytes = 0;
        if (!needs_reading(footprint))
            footprint_rebase(footprint, &(struct proc_rollup){
                                            footprint->anonymous_bytes, footprint->file_bytes,
                                            footprint->anonymous_bytes, footprint->file_bytes});
        else if (!ARRAY_PUSH(&reader->requests, request))
            return;
    }
    rounds->correction = (struct memory_correction){.began_ns = sample->time_ns};
    for (enum page_kind kind = 0; kind < PAGE_KINDS; kind++)
        rounds->correction.doubted[kind] = sample->level.possible[kind];
    rounds->changed = rounds->spoiled = false;
    rounds->due_ns = sample->time_ns + REFRESH_NS;
    if (reader->requests.count > 0)
        pss_reader_start(reader, tree_proc(rounds->tree));
}

void rounds_consider(struct rounds *rounds, const struct memory_sample *sample)
{
    if (rounds->reader.busy || rounds->refused ||
        (!rounds->changed && sample->time_ns < rounds->due_ns))
        return;
    rounds->uses_reserve = budget_balance_ns(&rounds->routine, sample->time_ns) <= 0;
    if (!rounds->uses_reserve || deserves_reserve(rounds, sample))
        begin_round(rounds, sample);
}

bool rounds_collect(struct rounds *rounds, int64_t by_ns)
{
    if (!pss_reader_collect(&rounds->reader, by_ns))
        return false;
    (rounds->uses_reserve ? &rounds->reserve : &rounds->routine)->balance_ns -=
        rounds->reader.cost_ns;
    return true;
}

/*
 * Pages may have been shared with a fork that was not yet complete, or a child whose memory was
 * still being freed. But the shares cannot add up to less than one process has.
 */
static void restore_missing_share(const struct rounds *rounds)
{
    struct footprint *largest = NULL;
    int64_t sum_bytes = 0;

    TREE_EACH(process, rounds->tree) {
        struct footprint *footprint = footprint_of(process);
        if (!footprint)
            continue;
        sum_bytes += footprint_certain(footprint, PAGES_ANONYMOUS);
        if (!largest || footprint->anonymous_bytes > largest->anonymous_bytes)
            largest = footprint;
    }
    if (!largest || sum_bytes >= largest->anonymous_bytes)
        return;
    largest->base.anonymous_pss_bytes += largest->anonymous_bytes - sum_bytes;
    largest->counted_bytes += largest->anonymous_bytes - sum_bytes;
}

bool rounds_apply(struct rounds *rounds, int64_t tree_bytes)
{
    if (rounds->spoiled || rounds->reader.drift_bytes > MAX(tree_bytes / 100, SMALL_BYTES)) {
        rounds->changed = true;
        return false;
    }
    ARRAY_EACH(request, &rounds->reader.requests) {
        struct footprint *footprint = footprint_of(tree_find(rounds->tree, request->pid));
        if (!footprint || footprint->generation != request->generation ||
            footprint->anonymous_bytes + footprint->file_bytes == 0)
            continue;
        if (request->answered)
            footprint_rebase(footprint, &request->rollup);
        for (enum page_kind kind = 0; !request->answered && kind < PAGE_KINDS; kind++)
            rounds->correction.unread[kind] += footprint_possible(footprint, kind);
    }
    restore_missing_share(rounds);
    return true;
}
