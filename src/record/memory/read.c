/* Reads the sizes and page faults of one process into its footprint. */
#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/memory/internal.h"

/* A first thread that has exited shows no memory, though the others may go on for hours. */
static bool read_sizes(int proc, const struct process *process, struct proc_status *status)
{
    pid_array threads = {0};
    char folder[32];
    bool read = procfs_status(proc, process->pid, status);

    if (read && !known(status->anonymous_bytes) && process->threaded) {
        snprintf(folder, sizeof(folder), "%d/task", process->pid);
        if (procfs_list(proc, folder, &threads) && threads.count > 1)
            procfs_status(proc, threads.items[threads.count - 1], status);
        ARRAY_FREE(&threads);
    }
    return read && known(status->anonymous_bytes);
}

/* For a tier that does not say so. Both would show all of the pages as their own. */
static bool is_large_vfork(const struct tree *tree, const struct process *process,
                           int64_t anonymous_bytes)
{
    return (process->flags & TASK_FORKED) && process->parent && anonymous_bytes >= SMALL_BYTES &&
           tree_proc_is_real(tree) &&
           syscall(SYS_kcmp, process->pid, process->parent->pid, KCMP_VM, 0, 0) == 0;
}

/* False if its memory turns out to be its parent's. */
static bool begin_footprint(struct memory *memory, struct process *process,
                            struct footprint *footprint, const struct proc_status *status)
{
    const struct session *session = tree_session(memory->tree);
    struct footprint *parent = footprint_of(process->parent);

    process_correct_sharing(process,
                            is_large_vfork(memory->tree, process, status->anonymous_bytes));
    if (process->shares_memory)
        return false;
    *footprint = footprint_first(memory->tree, process, status->anonymous_bytes);
    footprint->generation = ++memory->generations;
    if (footprint->shares_anonymous && parent)
        parent->shares_anonymous = parent->has_forked = true;
    /* A mark from before the recording is not this run's, and any page may have been copied. */
    if (process->start_ns < session->start_ns && !known(process->peak_rss_bytes)) {
        footprint->high_water_bytes =
            MAX(status->peak_rss_bytes, status->anonymous_bytes + known_or(status->file_bytes, 0));
        process_note_earlier_peak(process, footprint->high_water_bytes);
        footprint->copied_bytes = footprint->copyable_bytes;
    }
    memory->rounds.changed = true;
    return true;
}

/* Until a round tells, only its mappings show whether new pages are those that it had already. */
static void read_repeats(struct memory *memory, const struct process *process,
                         struct footprint *footprint)
{
    int64_t explained_bytes = MAX(footprint->repeats_read_bytes, footprint->base.file_bytes);
    struct repeats repeats;

    if (footprint->file_bytes < MAX(explained_bytes + SMALL_BYTES / 2, FEW_MAPPED_BYTES) ||
        budget_balance_ns(&memory->repeats_budget, clock_now_ns()) <= 0)
        return;
    int64_t began_ns = budget_clock_ns();
    /* There are fewer if they were unmapped just after the sizes were read. */
    if (repeats_read(tree_proc(memory->tree), process->pid, &repeats) &&
        repeats.extra_bytes > footprint->repeats.extra_bytes)
        footprint->repeats = repeats;
    footprint->repeats_read_bytes = footprint->file_bytes;
    memory->repeats_budget.balance_ns -= budget_clock_ns() - began_ns;
}

static void read_footprint(struct memory *memory, struct process *process,
                           struct footprint *footprint, int64_t faulted_bytes)
{
    struct tree_peak *peak = tree_peak(memory->tree);
    struct proc_status status;

    if (!read_sizes(tree_proc(memory->tree), process, &status)) {
        memory->changes.ended_bytes += faulted_bytes;
        memory_drop_footprint(memory, process);
        return;
    }
    if (footprint->generation == 0 && !begin_footprint(memory, process, footprint, &status))
        return;
    int64_t old_high_water_bytes = footprint->high_water_bytes,
            old_rss_bytes = memory_rss_bytes(process);
    footprint_update(footprint, &status, faulted_bytes, &memory->changes);
    read_repeats(memory, process, footprint);
    memory->rounds.changed |= faulted_bytes > 0 || memory_rss_bytes(process) != old_rss_bytes;
    process_note_rss(process, memory_rss_bytes(process));
    if (footprint->high_water_bytes > old_high_water_bytes)
        process_note_rss(process, footprint->high_water_bytes);
    peak->largest_rss_bytes = MAX(peak->largest_rss_bytes, process->peak_rss_bytes);
}

void memory_read(struct memory *memory, struct process *process, const struct proc_stat *stat,
                 int64_t clock_ns)
{
    struct process_memory *state = process->shares_memory ? NULL : process_memory_ensure(process);

    if (!state)
        return;
    state->clock_ns = clock_ns;
    read_footprint(memory, process, &state->footprint,
                   unseen_count_faults(&memory->unseen, process, state, stat));
}

void memory_read_again(struct memory *memory, struct process *process, int64_t clock_ns)
{
    struct proc_stat stat;

    if (procfs_stat(tree_proc(memory->tree), process->pid, &stat) &&
        stat.start_ticks == known_or(process->start_ticks, stat.start_ticks))
        memory_read(memory, process, &stat, clock_ns);
    else
        memory_release(memory, process);
}
