#include "record/memory/footprint.h"

static const struct process_state_type memory_state = {.size = sizeof(struct process_memory)};

struct process_memory *process_memory_ensure(struct process *process)
{
    return process_ensure_state(process, &memory_state);
}

struct process_memory *process_memory_of(const struct process *process)
{
    return process ? process_state(process, &memory_state) : NULL;
}

struct footprint *footprint_of(const struct process *process)
{
    struct process_memory *state = process_memory_of(process);

    return state && state->footprint.generation ? &state->footprint : NULL;
}

struct footprint footprint_first(const struct tree *tree, const struct process *process,
                                 int64_t anonymous_bytes)
{
    struct footprint footprint = {0};
    struct proc_status parent;

    if (!(process->flags & TASK_FORKED))
        return footprint;
    int64_t inherited = process->inherited_bytes;
    if (!known(inherited) && process->parent &&
        procfs_status(tree_proc(tree), process->parent->pid, &parent))
        inherited = MIN(parent.anonymous_bytes, anonymous_bytes);
    inherited = known_or(inherited, process->parent ? 0 : anonymous_bytes);
    footprint.anonymous_bytes = footprint.high_water_bytes = footprint.copyable_bytes = inherited;
    footprint.base.anonymous_bytes = inherited;
    footprint.orphaned_bytes = process->parent ? 0 : inherited;
    footprint.shares_anonymous = true;
    return footprint;
}

bool footprint_high_water_is_new(const struct footprint *footprint, int64_t high_water_bytes)
{
    return high_water_bytes - footprint->high_water_bytes > footprint->high_water_bytes / 100;
}

static void note_copies(struct footprint *footprint, int64_t bytes, struct memory_changes *changes)
{
    footprint->copied_bytes += bytes;
    footprint->copied_since_round_bytes += bytes;
    footprint->copied_since_sample_bytes += bytes;
    if (footprint->shares_anonymous) {
        changes->grown_bytes += MIN(bytes, footprint->anonymous_bytes);
        changes->touched_bytes += MIN(bytes, footprint->anonymous_bytes);
    }
}

void footprint_update(struct footprint *footprint, const struct proc_status *status,
                      int64_t faulted_bytes, struct memory_changes *changes)
{
    int64_t file_bytes = known_or(status->file_bytes, 0);
    int64_t before_bytes = footprint->anonymous_bytes + footprint->file_bytes;
    int64_t rss_bytes = status->anonymous_bytes + file_bytes;
    int64_t high_water_bytes = MAX(status->peak_rss_bytes, rss_bytes);
    int64_t mapped_bytes = MAX(file_bytes - footprint->file_bytes, 0);
    int64_t grown_bytes =
        MAX(status->anonymous_bytes - footprint->anonymous_bytes, 0) + mapped_bytes;
    int64_t most_bytes = MIN(high_water_bytes, before_bytes + faulted_bytes);
    /* A fork maps its libraries anew, with many pages to a fault. */
    int64_t library_bytes = footprint->file_bytes == 0 ? MIN(mapped_bytes, SMALL_BYTES / 2) : 0;

    if (footprint_high_water_is_new(footprint, high_water_bytes)) {
        most_bytes = high_water_bytes;
        footprint->spiked = high_water_bytes > rss_bytes;
        footprint->spike_file_bytes = footprint->repeats.extra_bytes >= SMALL_BYTES
                                          ? high_water_bytes - status->anonymous_bytes
                                          : MAX(footprint->file_bytes, file_bytes);
    }
    /* A mapping leaves the list before its pages go, so the list is not read while they do. */
    if (file_bytes < footprint->repeats_read_bytes - SMALL_BYTES &&
        file_bytes < MAX(footprint->repeats.first_bytes, FEW_MAPPED_BYTES) + SMALL_BYTES) {
        footprint->repeats = (struct repeats){0};
        footprint->repeats_read_bytes = 0;
    }
    changes->grown_bytes += grown_bytes;
    changes->dropped_bytes += before_bytes + grown_bytes - rss_bytes;
    changes->passing_bytes += MAX(most_bytes - MAX(before_bytes, rss_bytes), 0);
    changes->touched_bytes += mapped_bytes;
    footprint->high_water_bytes = MAX(footprint->high_water_bytes, high_water_bytes);
    footprint->anonymous_bytes = status->anonymous_bytes;
    footprint->file_bytes = file_bytes;
    footprint->orphaned_bytes = MIN(footprint->orphaned_bytes, status->anonymous_bytes);
    note_copies(footprint, MAX(faulted_bytes - (grown_bytes - library_bytes), 0), changes);
}

void footprint_rebase(struct footprint *footprint, const struct proc_rollup *rollup)
{
    /* A shared page counts for half at most, so this is at least what is still shared. */
    int64_t shared_bytes = 2 * amount_less(rollup->anonymous_bytes, rollup->anonymous_pss_bytes);
    int64_t before_bytes = footprint_certain(footprint, PAGES_ANONYMOUS);

    footprint->base = *rollup;
    footprint->orphaned_bytes = 0;
    footprint->copyable_bytes = MIN(shared_bytes, rollup->anonymous_bytes);
    footprint->copied_bytes = footprint->copied_since_round_bytes;
    footprint->shares_anonymous = footprint->has_forked || shared_bytes > 0;
    /* The last sample is restated, so that a new share does not look like a change. */
    footprint->counted_bytes += footprint_certain(footprint, PAGES_ANONYMOUS) - before_bytes;
    footprint->counted_bytes = MAX(footprint->counted_bytes, 0);
}

int64_t footprint_anonymous_share(const struct footprint *footprint, int64_t anonymous_bytes)
{
    const struct proc_rollup *base = &footprint->base;
    int64_t bytes = base->anonymous_pss_bytes + anonymous_bytes - base->anonymous_bytes;

    return CLAMP(bytes, 0, anonymous_bytes);
}

int64_t footprint_mapped_share(const struct footprint *footprint)
{
    const struct proc_rollup *base = &footprint->base;
    const struct repeats *repeats = &footprint->repeats;
    int64_t repeated_bytes =
        CLAMP(footprint->file_bytes - repeats->first_bytes, 0, repeats->extra_bytes);
    int64_t most_bytes =
        MAX(footprint->file_bytes - repeated_bytes, footprint_certain(footprint, PAGES_MAPPED));

    return MIN(base->file_pss_bytes + MAX(footprint->file_bytes - base->file_bytes, 0), most_bytes);
}

/* New mapped pages are not certain: another process, or another mapping, may have them already. */
int64_t footprint_certain(const struct footprint *footprint, enum page_kind kind)
{
    const struct proc_rollup *base = &footprint->base;

    if (kind == PAGES_ANONYMOUS)
        return footprint_anonymous_share(footprint, footprint->anonymous_bytes);
    return MAX(base->file_pss_bytes - MAX(base->file_bytes - footprint->file_bytes, 0), 0);
}

/* Pages that it dropped since its base may live on in others. */
int64_t footprint_possible(const struct footprint *footprint, enum page_kind kind)
{
    const struct proc_rollup *base = &footprint->base;

    if (kind == PAGES_ANONYMOUS) {
        int64_t dropped_bytes =
            MAX(base->anonymous_pss_bytes - footprint_certain(footprint, kind), 0);
        return MIN(footprint->copied_bytes + footprint->orphaned_bytes + dropped_bytes,
                   footprint->copyable_bytes);
    }
    return base->file_pss_bytes + MAX(footprint->file_bytes - base->file_bytes, 0) -
           footprint_certain(footprint, kind);
}

static struct footprint *find_heir(const struct process *process)
{
    for (const struct process *child = process->first_child; child; child = child->next_sibling)
        if ((child->flags & TASK_FORKED) && footprint_of(child))
            return footprint_of(child);
    return footprint_of(process->parent);
}

void footprint_hand_over(const struct process *process, int64_t left[PAGE_KINDS])
{
    struct footprint *footprint = footprint_of(process), *heir = find_heir(process);
    struct proc_rollup *base = &footprint->base;
    int64_t own_bytes = footprint_certain(footprint, PAGES_ANONYMOUS);

    left[PAGES_MAPPED] +=
        footprint_certain(footprint, PAGES_MAPPED) + footprint_possible(footprint, PAGES_MAPPED);
    if (!footprint->shares_anonymous || footprint->anonymous_bytes == 0)
        return;
    /* Its private pages are of both kinds, so the shared part of its share has two bounds. */
    int64_t bytes = amount_less(base->anonymous_pss_bytes, base->private_bytes);
    int64_t most_bytes = MIN(bytes + base->file_pss_bytes, footprint->copyable_bytes);
    if (heir && heir != footprint_of(process->parent) && heir->base.anonymous_pss_bytes == 0)
        bytes = most_bytes = footprint->counted_bytes;
    if (heir && heir->shares_anonymous) {
        int64_t taken_bytes =
            MIN(bytes, amount_less(heir->base.anonymous_bytes, heir->base.anonymous_pss_bytes));
        heir->base.anonymous_pss_bytes += taken_bytes;
        most_bytes -= taken_bytes;
        /* They are no longer its own, also at a high-water mark that is reported after this. */
        base->anonymous_pss_bytes = MAX(own_bytes - bytes, 0);
        base->anonymous_bytes = footprint->anonymous_bytes;
    }
    left[PAGES_ANONYMOUS] += MAX(most_bytes, 0);
}
