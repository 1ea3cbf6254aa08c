/* Extra samples: where a phase begins, and where a large program gives up its memory. */
#include "record/memory/internal.h"

/* A sample this soon after a phase mark stands for the end of the phase before, too. */
#define PROMPT_NS (2 * NS_PER_MS)

/* One that is later than this cannot tell on which side of the mark a spike came. */
#define LATE_NS (30 * NS_PER_MS)

/* Reads again what has run since it was last read. False if that cannot be afforded now. */
static bool read_between_ticks(struct memory *memory)
{
    if (!tree_proc_is_real(memory->tree) ||
        budget_balance_ns(&memory->extra_budget, clock_now_ns()) <= 0)
        return false;
    int64_t began_ns = budget_clock_ns();
    TREE_EACH(process, memory->tree) {
        const struct process_memory *state = process_memory_of(process);
        if (process_peak_is_final(process) || known(process->end_ns))
            continue;
        int64_t clock_ns = process_cpu_ns(process->pid);
        if (!state || state->clock_ns != clock_ns)
            memory_read_again(memory, process, clock_ns);
    }
    memory->extra_budget.balance_ns -= budget_clock_ns() - began_ns;
    return true;
}

void memory_note_phase(struct memory *memory, int64_t time_ns)
{
    int64_t now_ns = clock_now_ns();

    if (known(tree_session(memory->tree)->end_ns) || time_ns <= memory->samples.latest_ns ||
        !read_between_ticks(memory))
        return;
    struct memory_sample sample =
        memory_sum_up(memory, now_ns - time_ns < LATE_NS ? time_ns : now_ns, false).sample;
    if (now_ns - time_ns < PROMPT_NS) {
        sample.time_ns = time_ns - NS_PER_US;
        memory_samples_add(&memory->samples, &sample);
        sample = (struct memory_sample){time_ns, sample.level};
    } else {
        sample.time_ns = now_ns;
    }
    memory_samples_add(&memory->samples, &sample);
}

/* After read_between_ticks: what the others held beside a process that is leaving. */
static int64_t sum_beside(struct memory *memory, const struct process *leaving, int64_t time_ns)
{
    /* Its ancestors have most likely been waiting for it, with what they have now. */
    for (struct process *above = leaving->parent; above; above = above->parent)
        if (footprint_of(above))
            footprint_of(above)->counted_bytes = INT64_MAX;

    int64_t own_bytes = footprint_of(leaving) ? memory_held_share(footprint_of(leaving)) : 0;
    struct memory_sums sums = memory_sum_up(memory, time_ns, false);
    /* The size of one that has ended is old, so this is no sample. Its changes go to the next. */
    if (known(leaving->end_ns))
        memory->changes = sums.sample.changes;
    else
        memory_samples_add(&memory->samples, &sums.sample);
    return sums.held_bytes - own_bytes;
}

void memory_note_peak(struct memory *memory, struct process *process, int64_t peak_rss_bytes,
                      int64_t file_rss_bytes)
{
    const struct footprint *sampled = footprint_of(process);
    struct tree_peak *peak = tree_peak(memory->tree);
    int64_t time_ns = known_or(process->end_ns, clock_now_ns());

    if (process->shares_memory ||
        (sampled && !footprint_high_water_is_new(sampled, peak_rss_bytes)))
        return;
    struct footprint last =
        sampled ? *sampled : footprint_first(memory->tree, process, peak_rss_bytes);
    int64_t others_bytes = memory->anonymous_bytes - last.counted_bytes;
    int64_t rise_bytes = peak_rss_bytes - last.anonymous_bytes - last.file_bytes;
    int64_t seen_file_bytes = last.anonymous_bytes > 0 ? last.file_bytes : last.spike_file_bytes;

    peak->largest_rss_bytes = MAX(peak->largest_rss_bytes, peak_rss_bytes);
    memory->unseen.high_water_bytes += rise_bytes >= SMALL_BYTES ? rise_bytes : 0;
    last.high_water_bytes = peak_rss_bytes;
    last.file_bytes = last.spike_file_bytes =
        MIN(MAX(file_rss_bytes, seen_file_bytes), peak_rss_bytes);
    /*
     * The last tick may be too old to say what the others hold beside something large. Something
     * small is put as near to that tick as it can be, lest an old level reach into the next phase.
     */
    if (memory_share_at_high_water(&last) < SMALL_BYTES)
        time_ns = CLAMP(memory->samples.latest_ns + 1, MIN(process->start_ns, time_ns), time_ns);
    else if (read_between_ticks(memory))
        others_bytes = sum_beside(memory, process, time_ns);
    memory_add_spike(memory, process, &last, others_bytes, time_ns,
                     known(file_rss_bytes) && last.file_bytes < peak_rss_bytes / 8);
}
