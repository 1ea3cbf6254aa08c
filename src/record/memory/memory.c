#include "record/memory/internal.h"

/* How long a sample may wait for a round that has not begun. */
#define HOLD_NS (500 * NS_PER_MS)

/* How far the start of a process may be off, where it was found in /proc. */
#define START_ERROR_NS (15 * NS_PER_MS)

void memory_init(struct memory *memory, struct tree *tree, memory_share_hook *on_share,
                 int64_t now_ns)
{
    struct session *session = tree_session(tree);

    *memory = (struct memory){.tree = tree,
                              .on_share = on_share,
                              .extra_budget = budget_new(20 * NS_PER_MS, 150, now_ns),
                              .repeats_budget = budget_new(20 * NS_PER_MS, 500, now_ns),
                              .copy_ratio = 1};
    memory_samples_init(&memory->samples, tree);
    memory->rss_series = writer_series(session->out, session->tree_track, METRIC_RSS);
    unseen_init(&memory->unseen, tree);
    rounds_init(&memory->rounds, tree, now_ns);
    if (memory->rounds.refused)
        writer_warn(session->out, "This kernel does not say which pages are shared, so the "
                                  "tree's memory is an estimate from resident sizes.");
}

void memory_free(struct memory *memory)
{
    rounds_free(&memory->rounds);
    memory_samples_free(&memory->samples);
}

int64_t memory_share_bytes(const struct process *process)
{
    const struct footprint *footprint = footprint_of(process);

    return footprint ? footprint_certain(footprint, PAGES_ANONYMOUS) + footprint->orphaned_bytes +
                           footprint_mapped_share(footprint)
                     : UNKNOWN;
}

int64_t memory_rss_bytes(const struct process *process)
{
    const struct footprint *footprint = footprint_of(process);

    return footprint ? footprint->anonymous_bytes + footprint->file_bytes : UNKNOWN;
}

/* Takes in a round that has been collected, and corrects the samples that waited for it. */
static void take_round(struct memory *memory)
{
    struct memory_correction *round = &memory->rounds.correction;
    struct memory_level before = memory_sum_level(memory);

    if (!rounds_apply(&memory->rounds, memory_sum(before.certain)))
        return;
    memory->left_bytes[PAGES_ANONYMOUS] = memory->left_bytes[PAGES_MAPPED] = 0;
    struct memory_level after = memory_sum_level(memory);
    for (enum page_kind kind = 0; kind < PAGE_KINDS; kind++) {
        round->found[kind] = MAX(after.certain[kind] - before.certain[kind], 0);
        round->remaining[kind] = after.possible[kind];
    }
    int64_t read_bytes = round->doubted[PAGES_ANONYMOUS] - round->unread[PAGES_ANONYMOUS];
    if (read_bytes >= SMALL_BYTES)
        memory->copy_ratio = fmin((double)round->found[PAGES_ANONYMOUS] / (double)read_bytes, 1);
    memory->level = memory_sum_level(memory);
    memory->anonymous_bytes += after.certain[PAGES_ANONYMOUS] - before.certain[PAGES_ANONYMOUS];
    memory_samples_correct(&memory->samples, round);
    TREE_EACH(process, memory->tree)
        if (memory_rss_bytes(process) > 0)
            memory->on_share(memory->tree, process, memory->samples.latest_ns,
                             memory_share_bytes(process));
}

/* A round that ended before pages changed hands is still good. One under way is not. */
static void interrupt_round(struct memory *memory, int64_t time_ns)
{
    if (rounds_collect(&memory->rounds, time_ns))
        take_round(memory);
    memory->rounds.spoiled = true;
}

void memory_drop_footprint(struct memory *memory, const struct process *process)
{
    struct footprint *footprint = footprint_of(process);
    int64_t rss_bytes = memory_rss_bytes(process);

    if (rss_bytes <= 0)
        return;
    if ((footprint->shares_anonymous && footprint->anonymous_bytes >= SMALL_BYTES) ||
        footprint->file_bytes >= SMALL_BYTES)
        interrupt_round(memory, INT64_MAX);
    /* No later round can tell what it held. */
    if (footprint_possible(footprint, PAGES_ANONYMOUS) +
            footprint_possible(footprint, PAGES_MAPPED) >=
        MAX(memory_sum(memory->level.certain) / 100, MIB))
        memory_flush(memory);
    memory->anonymous_bytes -= footprint->counted_bytes;
    memory->changes.dropped_bytes += rss_bytes;
    footprint_hand_over(process, memory->left_bytes);
    footprint->spike_file_bytes = footprint->file_bytes;
    footprint->anonymous_bytes = footprint->file_bytes = footprint->counted_bytes = 0;
    footprint->copied_bytes = footprint->base.file_bytes = footprint->base.file_pss_bytes = 0;
    footprint->copyable_bytes = footprint->orphaned_bytes = 0;
    memory->rounds.changed = true;
}

void memory_release(struct memory *memory, struct process *process)
{
    memory_drop_footprint(memory, process);
    unseen_credit_parent(&memory->unseen, process);
}

/*
 * A CPU clock can lag by a scheduler tick, so a process that was passed over as idle may have run
 * another program or ended. Its old size must not be paired with the round's reading.
 */
static void read_changed_again(struct memory *memory)
{
    ARRAY_EACH(request, &memory->rounds.reader.requests) {
        struct process *process = tree_find(memory->tree, request->pid);
        const struct footprint *footprint = footprint_of(process);
        int64_t bytes = request->answered ? request->rollup.anonymous_bytes : 0;

        if (footprint && footprint->generation == request->generation &&
            footprint->anonymous_bytes > 0 && llabs(footprint->anonymous_bytes - bytes) >= MIB)
            memory_read_again(memory, process, UNKNOWN);
    }
}

void memory_flush(struct memory *memory)
{
    memory_samples_write_until(&memory->samples, INT64_MAX);
}

void memory_tick(struct memory *memory, int64_t now_ns)
{
    const struct session *session = tree_session(memory->tree);

    /* This tick knows of every fork, exec and end that could spoil a round which ended before. */
    if (rounds_collect(&memory->rounds, now_ns)) {
        read_changed_again(memory);
        take_round(memory);
    }
    struct memory_sums sums = memory_sum_up(memory, now_ns, true);
    memory_samples_add(&memory->samples, &sums.sample);
    writer_sample(session->out, memory->rss_series, now_ns, (double)sums.rss_bytes);

    sums.sample.time_ns = memory->samples.latest_ns;
    if (!known(session->end_ns))
        rounds_consider(&memory->rounds, &sums.sample);
    if (known(session->end_ns) || memory->rounds.refused)
        memory_flush(memory);
    else
        memory_samples_write_until(&memory->samples,
                                   now_ns - (memory->rounds.reader.busy ? 4 : 1) * HOLD_NS);
}

static void follow_start(struct memory *memory, const struct process *process)
{
    struct footprint *parent = footprint_of(process->parent);
    struct tree_peak *peak = tree_peak(memory->tree);

    peak->most_processes = MAX(peak->most_processes, (int64_t)tree_count(memory->tree));
    if (parent && parent->anonymous_bytes >= SMALL_BYTES && !process->shares_memory)
        interrupt_round(memory, process->start_ns - START_ERROR_NS);
}

/* A fork that ends as a copy of its parent was a worker, and may have copied many pages lately. */
static void follow_worker_end(struct memory *memory, struct process *process)
{
    struct footprint *parent = footprint_of(process->parent);
    struct proc_stat stat;

    if (!parent || !(process->flags & TASK_FORKED) || process->shares_memory)
        return;
    int64_t copyable_bytes = MAX(parent->anonymous_bytes, process->inherited_bytes);
    parent->outlived_fork = true;
    if (copyable_bytes < SMALL_BYTES)
        return;
    unseen_note_worker(&memory->unseen, process, copyable_bytes);
    /* Its parent's count would tell too, but only once the parent gets round to reaping it. */
    struct process_memory *state = process_memory_ensure(process);
    if (state && procfs_stat(tree_proc(memory->tree), process->pid, &stat) && stat.state == 'Z')
        memory->unseen.faults +=
            unseen_count_faults(&memory->unseen, process, state, &stat) / memory->unseen.page_bytes;
}

void memory_follow(struct memory *memory, enum process_event event, struct process *process)
{
    memory->rounds.changed = true;
    if (event == PROCESS_STARTED) {
        follow_start(memory, process);
    } else if (event == PROCESS_ENDED) {
        follow_worker_end(memory, process);
        memory_release(memory, process);
    } else if (footprint_of(process)) {
        memory_drop_footprint(memory, process);
        *footprint_of(process) = (struct footprint){0};
    }
}
