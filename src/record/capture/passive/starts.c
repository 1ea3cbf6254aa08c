/* Tells the new processes of the run from strangers, and begins to watch them. */
#include <unistd.h>

#include "base/file.h"
#include "record/capture/passive/watched.h"
#include "record/os/helper.h"
#include "record/tree/account.h"
#include "record/tree/discovery.h"

/* From a fork until its program's loader runs, or a parent's wait returns and it forks again. */
#define JUST_NOW_NS (200 * NS_PER_US)

static void take_from_sampler(struct watcher *watcher, struct process *process)
{
    if (watched_of(process) || process->followed || watcher->pidfd_count >= watcher->pidfd_limit)
        return;
    struct watched *watched = watched_begin(
        watcher, process, watched_open_pidfd(watcher, process->pid), account_cpu_clock_ns(process));
    if (watched)
        watched->cpu.running = true;
}

/* Most strangers are in a session that a stranger leads, which is cheaper to learn than a parent.
 */
static bool is_in_foreign_session(const struct watcher *watcher, pid_t pid)
{
    pid_t leader = watcher->first_session >= 0 ? getsid(pid) : -1;

    return leader > 0 && leader != pid && leader != watcher->first_session &&
           !tree_find(watcher->tree, leader) && known(process_cpu_ns(leader));
}

static bool belongs_to_run(const struct watcher *watcher, pid_t pid, const struct proc_stat *stat)
{
    const struct process *parent = tree_find(watcher->tree, stat->parent);
    enum record_target target = tree_session(watcher->tree)->options->target;

    if (parent)
        return !parent->children_followed;
    return (target == RECORD_SYSTEM || (target == RECORD_COMMAND && stat->parent == getpid())) &&
           pid != getpid() && !helper_owns(pid);
}

/* The middle of the time in which it can have started, unless a sign says that it was just now. */
static int64_t likely_start_ns(const struct watcher *watcher, int64_t after_ns, int64_t before_ns)
{
    bool just_now =
        watcher->look.late_ns == 0 && (watcher->look.on_notice || watcher->look.ends > 0);

    return before_ns - MIN((before_ns - after_ns) / 2, just_now ? JUST_NOW_NS : INT64_MAX);
}

/* Of a process that it found first, the sampler knows only the tick in which it started. */
static void narrow_start(struct process *process, const struct new_pid *pid)
{
    if (process && process->start_ns < pid->after_ns &&
        pid->after_ns < process->start_ns + procfs_ticks_to_ns(1))
        process_correct_start(process, pid->after_ns);
}

bool watcher_meet(void *context, const struct new_pid *pid)
{
    struct watcher *watcher = context;
    struct tree *tree = watcher->tree;
    int64_t clock_ns = process_cpu_ns(pid->pid); /* which a thread does not have */
    struct process *holder = tree_find(tree, pid->pid);
    struct proc_stat stat;

    narrow_start(holder, pid);
    if (known(clock_ns) && is_in_foreign_session(watcher, pid->pid))
        return true;
    if (!known(clock_ns) || !procfs_stat(tree_proc(tree), pid->pid, &stat))
        return false;
    /* The end of one that had the pid before is reported first. */
    if (holder && stat.start_ticks != known_or(holder->start_ticks, stat.start_ticks))
        return false;
    if (holder) {
        take_from_sampler(watcher, holder);
        return true;
    }
    int64_t tick_ns = discovery_start_ns(&stat), next_tick_ns = tick_ns + procfs_ticks_to_ns(1);
    if (!belongs_to_run(watcher, pid->pid, &stat) ||
        (is_zombie(&stat) && (next_tick_ns < pid->after_ns || tree_ended_lately(tree, pid->pid))))
        return true;

    int pidfd = watched_open_pidfd(watcher, pid->pid);
    const struct process *parent = tree_find(tree, stat.parent);
    int64_t after_ns = MAX(MAX(pid->after_ns, tick_ns), tree_session(tree)->start_ns);
    after_ns = MAX(after_ns, parent ? parent->start_ns : after_ns);
    int64_t before_ns = MIN(pid->before_ns - (stat.threads > 1 ? 0 : clock_ns), next_tick_ns);
    struct process *process = discovery_add_seen(
        tree, pid->pid, &stat, likely_start_ns(watcher, after_ns, MAX(before_ns, after_ns)));
    if (!process) {
        file_close(&pidfd);
        return true;
    }
    struct watched *watched = watched_begin(watcher, process, pidfd, clock_ns);
    watcher->look.starts++;
    watcher->look.execs += !(process->flags & TASK_FORKED);
    if (!watched)
        return true;
    watched->earliest_start_ns = after_ns;
    if (is_zombie(&stat))
        watched_end(watcher, process, &stat, clock_ns,
                    MAX(watcher->look.began_ns, process->start_ns));
    else
        watched_take_reading(watcher, process, &stat, clock_ns);
    return true;
}

void watcher_follow_sampler(struct watcher *watcher)
{
    TREE_EACH(process, watcher->tree) {
        take_from_sampler(watcher, process);
        struct watched *watched = watched_of(process);
        if (watched && account_cpu_clock_ns(process) > watched->cpu.clock_ns + NS_PER_MS)
            watched_activate(watcher, process, watched);
    }
}
