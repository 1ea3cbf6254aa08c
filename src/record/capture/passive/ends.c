/* What can still be learnt of a process once it has ended. */
#include <unistd.h>

#include "record/capture/passive/watched.h"
#include "record/os/pidfd.h"
#include "record/tree/account.h"

#define REAL_WORK_NS (10 * NS_PER_MS)

/* An estimate above this is checked against the parent's counters, which are about as coarse. */
#define LARGE_ESTIMATE_NS (20 * NS_PER_MS)

static int64_t estimate_unread_cpu_ns(struct watcher *watcher, struct process *process,
                                      int64_t end_ns)
{
    const struct cpu_history *history = &watched_of(process)->cpu;
    int64_t unread_ns = cpu_estimate_unread_ns(&watcher->calibration, history, process, end_ns);
    int64_t read_ns = known_or(account_own_usage(process).cpu_ns, 0);
    struct proc_stat stat;

    if (unread_ns > LARGE_ESTIMATE_NS && process->parent &&
        watched_read_stat(watcher, process->parent, &stat)) {
        account_note_reaped_cpu(watcher->tree, process->parent, stat.reaped_cpu_ns);
        int64_t room_ns = known_or(account_short_children_cpu_ns(process->parent), 0) - read_ns;
        unread_ns = MIN(unread_ns, MAX(room_ns, 0) + LARGE_ESTIMATE_NS / 2);
    }
    /* The sampler may have read it later than this tier did. */
    return MAX(unread_ns - MAX(account_cpu_clock_ns(process) - history->clock_ns, 0), 0);
}

/*
 * A recorder that was held up learns late of an end. An old process is as likely to have ended at
 * any time meanwhile, but a young one most likely went early, having used its CPU time.
 */
static int64_t likely_end_ns(const struct watcher *watcher, const struct process *process,
                             int64_t clock_ns, int64_t noticed_ns)
{
    int64_t late_ns = watcher->look.late_ns, due_ns = watcher->look.began_ns - late_ns;
    int64_t end_ns = due_ns + CLAMP(due_ns - process->start_ns, 0, late_ns / 2);

    if (late_ns == 0)
        return noticed_ns;
    end_ns = MAX(end_ns, MAX(watched_of(process)->cpu.read_ns, process->start_ns));
    if (clock_ns > 0 && !process->threaded)
        end_ns = MAX(end_ns, process->start_ns + clock_ns);
    return MIN(end_ns, noticed_ns);
}

void watched_end(struct watcher *watcher, struct process *process, const struct proc_stat *zombie,
                 int64_t clock_ns, int64_t end_ns)
{
    struct watched *watched = watched_of(process);
    struct process_end end = PROCESS_END_UNKNOWN;
    int proc = tree_proc(watcher->tree);

    watcher->look.ends++;
    watched->ended = true;
    /* The recorder reaps its own children, and learns more from that. */
    if (zombie && zombie->parent == getpid()) {
        watched_close_pidfd(watched);
        return;
    }
    end.time_ns = end_ns = likely_end_ns(watcher, process, clock_ns, end_ns);
    end.wait_status = zombie ? zombie->wait_status : UNKNOWN;
    if (!known(end.wait_status))
        end.wait_status = pidfd_wait_status(watched->pidfd);
    /* The files of a zombie belong to root. */
    if (zombie && !process->threaded && geteuid() == 0)
        procfs_io(proc, process->pid, true, &end.own);
    if (zombie)
        account_note_reaped_cpu(watcher->tree, process, zombie->reaped_cpu_ns);

    /* Until its last context switch, the clock of a process that ran only once is still 0. */
    if (clock_ns > 0) {
        end.own.cpu_ns = clock_ns;
        cpu_calibrate(&watcher->calibration, &watched->cpu, process, end_ns, clock_ns);
        if (!process->threaded)
            process_correct_start(
                process, CLAMP(end_ns - clock_ns, watched->earliest_start_ns, process->start_ns));
    } else {
        end.unread_cpu_ns = estimate_unread_cpu_ns(watcher, process, end_ns);
    }
    /* A subshell may end in an exec. A fork that has done real work keeps its name regardless. */
    end.may_have_executed = !zombie && (process->flags & TASK_FORKED) && watcher->look.on_notice &&
                            account_cpu_clock_ns(process) < REAL_WORK_NS;
    end.estimated =
        watched->pidfd < 0 || known(process->peak_rss_bytes) || watcher->look.late_ns > 0;
    tree_end(watcher->tree, process, &end);
}

void watcher_end(struct watcher *watcher, pid_t pid, int64_t clock_ns)
{
    struct process *process = tree_find(watcher->tree, pid);
    struct proc_stat stat;

    if (!watched_of(process) || watched_of(process)->pidfd < 0)
        return;
    bool pid_in_use = known(clock_ns) && procfs_stat(tree_proc(watcher->tree), pid, &stat);
    bool is_there = pid_in_use && is_zombie(&stat) &&
                    stat.start_ticks == known_or(process->start_ticks, stat.start_ticks);
    if (is_there) {
        /* The first reading may have come before its last context switch. */
        clock_ns = known_or(process_cpu_ns(pid), clock_ns);
        watched_take_stat(watcher, process, &stat);
    }
    watched_end(watcher, process, is_there ? &stat : NULL,
                pid_in_use && !is_there ? UNKNOWN : clock_ns, watcher->look.began_ns);
}
