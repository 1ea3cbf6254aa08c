#include "record/capture/claim.h"

#define PROC_FLAG_EXITING 0x4

bool claim_step(struct tree *tree, claim_function *claim, void *tier)
{
    size_t count;
    struct process *const *processes = tree_processes(tree, &count);
    bool claimed_any = false;

    for (size_t i = 0; i < count; i++) {
        struct process *process = processes[i];

        if (process->followed)
            process->children_followed = true;
        else if (claim(tier, process))
            process->followed = claimed_any = true;
    }
    return claimed_any;
}

bool claim_is_exiting(const struct proc_stat *stat)
{
    return stat->flags & PROC_FLAG_EXITING;
}

bool claim_is_too_late(const struct tree *tree, pid_t pid)
{
    struct proc_stat stat;

    return !procfs_stat(tree_proc(tree), pid, &stat) || claim_is_exiting(&stat);
}

void claim_report_loss(struct session *session, int64_t start_ns, int64_t end_ns, int64_t count)
{
    writer_gap(session->out, &(struct gap){.track = session->tree_track,
                                           .start_ns = start_ns,
                                           .end_ns = end_ns,
                                           .lost_count = count,
                                           .reason = "the ring of process events was full"});
    writer_warn(session->out, "Processes came faster than the recorder could read about them, so "
                              "some are missing or lack details.");
}
