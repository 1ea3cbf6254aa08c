/* Adds up the footprints into a sample of the tree. */
#include "record/memory/internal.h"

/* When a spike came is not known, so it is put this long before the sample that found it. */
#define SPIKE_LEAD_NS (100 * NS_PER_US)

struct totals {
    int64_t certain[PAGE_KINDS], possible[PAGE_KINDS], resident[PAGE_KINDS];
    int64_t copied_bytes, orphaned_bytes;
    int64_t largest_anonymous_bytes, largest_mapped_share, mapped_base_bytes;
};

static void add_footprint(struct totals *totals, const struct footprint *footprint)
{
    for (enum page_kind kind = 0; kind < PAGE_KINDS; kind++) {
        totals->certain[kind] += footprint_certain(footprint, kind);
        totals->possible[kind] += footprint_possible(footprint, kind);
    }
    totals->resident[PAGES_ANONYMOUS] += footprint->anonymous_bytes;
    totals->resident[PAGES_MAPPED] += footprint->file_bytes;
    totals->copied_bytes += MIN(footprint->copied_bytes, footprint->copyable_bytes);
    totals->orphaned_bytes += footprint->orphaned_bytes;
    totals->mapped_base_bytes += MIN(footprint->base.file_pss_bytes, footprint->file_bytes);
    totals->largest_anonymous_bytes =
        MAX(totals->largest_anonymous_bytes, footprint->anonymous_bytes);
    totals->largest_mapped_share =
        MAX(totals->largest_mapped_share, footprint_mapped_share(footprint));
}

static struct memory_level level_of(const struct memory *memory, const struct totals *totals)
{
    /* A sandbox that hides which pages are shared also hides which processes are forks. */
    int64_t apart_bytes = memory->rounds.refused ? 0 : totals->certain[PAGES_ANONYMOUS];
    /* One process's anonymous pages are all different, whoever else has them. */
    struct memory_level level = {
        {MAX(apart_bytes, totals->largest_anonymous_bytes), totals->certain[PAGES_MAPPED]}};
    /* Until a round tells, new mapped pages are taken to be the same ones in every process. */
    int64_t likely[PAGE_KINDS] = {totals->certain[PAGES_ANONYMOUS] + totals->orphaned_bytes +
                                      (int64_t)(memory->copy_ratio * (double)totals->copied_bytes),
                                  MAX(totals->mapped_base_bytes, totals->largest_mapped_share)};

    for (enum page_kind kind = 0; kind < PAGE_KINDS; kind++) {
        int64_t most = totals->certain[kind] + totals->possible[kind] + memory->left_bytes[kind];

        level.possible[kind] = MAX(MIN(most, totals->resident[kind]) - level.certain[kind], 0);
        level.likely[kind] = CLAMP(likely[kind] - level.certain[kind], 0, level.possible[kind]);
    }
    return level;
}

struct memory_level memory_sum_level(const struct memory *memory)
{
    struct totals totals = {0};

    TREE_EACH(process, memory->tree) {
        const struct footprint *footprint = footprint_of(process);
        if (footprint)
            add_footprint(&totals, footprint);
    }
    return level_of(memory, &totals);
}

int64_t memory_held_share(const struct footprint *footprint)
{
    return MIN(footprint_certain(footprint, PAGES_ANONYMOUS), footprint->counted_bytes);
}

static int64_t anonymous_at_high_water(const struct footprint *footprint)
{
    return MAX(footprint->high_water_bytes - footprint->spike_file_bytes, 0);
}

int64_t memory_share_at_high_water(const struct footprint *footprint)
{
    return footprint_anonymous_share(footprint, anonymous_at_high_water(footprint));
}

/* Adds a moment between samples if it is a new peak, or well above the last sample. */
static bool add_between(struct memory *memory, int64_t time_ns, int64_t least_bytes, int64_t bytes)
{
    int64_t last_bytes = memory->samples.latest_bytes;
    struct memory_level level = {{least_bytes}, {bytes - least_bytes}, {bytes - least_bytes}};

    if (bytes <= MAX(tree_peak(memory->tree)->bytes, last_bytes) &&
        bytes - last_bytes <= MAX(last_bytes / 50, SMALL_BYTES))
        return false;
    memory_samples_add(&memory->samples, &(struct memory_sample){time_ns, level, .is_spike = true});
    return true;
}

void memory_add_spike(struct memory *memory, struct process *process,
                      const struct footprint *footprint, int64_t others_bytes, int64_t time_ns,
                      bool is_anonymous)
{
    const struct memory_level *last = &memory->level;
    int64_t own_bytes = memory_share_at_high_water(footprint),
            mapped_bytes = footprint_mapped_share(footprint);
    int64_t bytes = MAX(MAX(others_bytes, 0) + own_bytes, anonymous_at_high_water(footprint)) +
                    MAX(last->certain[PAGES_MAPPED] + last->likely[PAGES_MAPPED], mapped_bytes);
    int64_t least_bytes =
        is_anonymous ? anonymous_at_high_water(footprint) : MIN(memory_sum(last->certain), bytes);

    if (add_between(memory, time_ns, least_bytes, bytes))
        memory->on_share(memory->tree, process, memory->samples.latest_ns,
                         own_bytes + mapped_bytes);
}

/* After a fork, each of a process's pages is shared, whatever it had copied before. */
static void end_interval(struct footprint *footprint, struct memory_changes *changes)
{
    int64_t earlier_bytes = footprint->copied_bytes - footprint->copied_since_sample_bytes;

    if (footprint->has_forked)
        footprint->copyable_bytes = MAX(earlier_bytes, 0) + footprint->anonymous_bytes;
    if (footprint->outlived_fork)
        changes->passing_bytes +=
            MIN(footprint->copied_since_sample_bytes, footprint->anonymous_bytes);
    footprint->copied_bytes = MIN(footprint->copied_bytes, footprint->copyable_bytes);
    footprint->copied_since_sample_bytes = 0;
    footprint->has_forked = footprint->outlived_fork = footprint->spiked = false;
    footprint->counted_bytes = footprint_certain(footprint, PAGES_ANONYMOUS);
}

static void add_unseen(struct memory *memory, int64_t time_ns)
{
    struct unseen_bytes unseen = unseen_take(&memory->unseen);
    int64_t copied_bytes = (int64_t)(memory->copy_ratio * (double)unseen.workers);

    memory->changes.ended_bytes += unseen.most;
    memory->changes.ended_may_be_workers = unseen.may_be_workers;
    if (copied_bytes >= SMALL_BYTES)
        add_between(memory, time_ns, memory_sum(memory->level.certain),
                    memory_level_bytes(&memory->level) + copied_bytes);
}

struct memory_sums memory_sum_up(struct memory *memory, int64_t time_ns, bool is_tick)
{
    struct memory_sums sums = {0};
    struct totals totals = {0};
    struct process *spiker = NULL;
    int64_t spiker_held_bytes = 0, largest_rise_bytes = 0;

    TREE_EACH(process, memory->tree) {
        struct process_memory *state = process_memory_of(process);
        if (state && is_tick)
            unseen_collect(&memory->unseen, state);
        if (!state || !state->footprint.generation)
            continue;
        struct footprint *footprint = &state->footprint;
        int64_t held_bytes = memory_held_share(footprint);
        if (footprint->spiked &&
            memory_share_at_high_water(footprint) - held_bytes > largest_rise_bytes) {
            spiker = process;
            spiker_held_bytes = held_bytes;
            largest_rise_bytes = memory_share_at_high_water(footprint) - held_bytes;
        }
        sums.held_bytes += held_bytes;
        end_interval(footprint, &memory->changes);
        add_footprint(&totals, footprint);
    }
    if (spiker) {
        const struct footprint *footprint = footprint_of(spiker);
        memory_add_spike(memory, spiker, footprint, sums.held_bytes - spiker_held_bytes,
                         time_ns - SPIKE_LEAD_NS,
                         footprint->spike_file_bytes < footprint->high_water_bytes / 8);
    }
    if (is_tick)
        add_unseen(memory, time_ns - SPIKE_LEAD_NS);

    memory->anonymous_bytes = totals.certain[PAGES_ANONYMOUS];
    memory->level = level_of(memory, &totals);
    sums.rss_bytes = memory_sum(totals.resident);
    sums.sample =
        (struct memory_sample){time_ns, memory->level, memory->changes, .is_tick = is_tick};
    memory->changes =
        (struct memory_changes){.ended_bytes = is_tick ? 0 : memory->changes.ended_bytes};
    return sums;
}
