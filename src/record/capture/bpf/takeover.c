#include "record/capture/bpf/takeover.h"

bool takeover_step(struct tree *tree, takeover_function *take_over, void *tier)
{
    size_t count;
    struct process *const *processes = tree_processes(tree, &count);
    bool took_any = false;

    for (size_t i = 0; i < count; i++) {
        struct process *process = processes[i];

        if (process->followed) {
            process_follow(process, FOLLOW_WITH_CHILDREN);
        } else if (take_over(tier, process)) {
            process_follow(process, FOLLOW_ITSELF);
            took_any = true;
        }
    }
    return took_any;
}

bool takeover_is_too_late(const struct tree *tree, pid_t pid)
{
    struct proc_stat stat;

    return !procfs_stat(tree_proc(tree), pid, &stat) || (stat.flags & PROC_FLAG_EXITING);
}

void takeover_report_loss(struct session *session, int64_t start_ns, int64_t end_ns, int64_t count)
{
    writer_gap(session->out, &(struct gap){.track = session->tree_track,
                                           .start_ns = start_ns,
                                           .end_ns = end_ns,
                                           .lost_count = count,
                                           .reason = "the ring of process events was full"});
    writer_warn(session->out, "Processes came faster than the recorder could read about them, so "
                              "some are missing or lack details.");
}
