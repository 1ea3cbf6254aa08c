#include "record/capture/passive/watcher.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "base/file.h"
#include "record/os/helper.h"
#include "record/os/pidfd.h"
#include "record/tree/account.h"
#include "record/tree/discovery.h"

/* A process is read again when its age has grown by half, within these bounds. */
#define SHORTEST_PAUSE_NS (400 * NS_PER_US)
#define LONGEST_PAUSE_NS (50 * NS_PER_MS)

/* From this age the samples look for its execs, and it is not read at all while it is idle. */
#define YOUTH_NS (200 * NS_PER_MS)

/* An estimate above this is checked against the parent's counters, which are about as coarse. */
#define LARGE_ESTIMATE_NS (20 * NS_PER_MS)

enum {
    MOST_ACTIVE = 512,
    EXEC_SEARCH_DEPTH = 32,
    EXEC_SEARCH_READS = 6
};

struct watched {
    struct watcher *watcher;
    int pidfd; /* or -1 */
    bool active, ended;
    int64_t due_ns;
    int64_t earliest_start_ns;
    struct cpu_history cpu;
};

static void close_pidfd(void *state)
{
    struct watched *watched = state;

    if (watched->pidfd < 0)
        return;
    /* A helper that was forked meanwhile may have a copy, which would keep it in the set. */
    epoll_ctl(watched->watcher->epoll_fd, EPOLL_CTL_DEL, watched->pidfd, NULL);
    watched->watcher->pidfd_count--;
    file_close(&watched->pidfd);
}

static const struct process_state_type watched_state = {sizeof(struct watched), close_pidfd};

static struct watched *watched_of(const struct process *process)
{
    return process ? process_state(process, &watched_state) : NULL;
}

static void activate(struct watcher *watcher, const struct process *process,
                     struct watched *watched)
{
    if (!watched->active && watcher->active.count < MOST_ACTIVE)
        watched->active = ARRAY_PUSH(&watcher->active, process->pid);
}

static int open_pidfd(const struct watcher *watcher, pid_t pid)
{
    return watcher->pidfd_count < watcher->pidfd_limit ? pidfd_of(pid) : -1;
}

/* Takes the pidfd. Without one, the process's end is found by reading it, or by the sampler. */
static struct watched *watch(struct watcher *watcher, struct process *process, int pidfd,
                             int64_t clock_ns)
{
    struct watched *watched = process_ensure_state(process, &watched_state);
    struct epoll_event event = {.events = EPOLLIN, .data.fd = process->pid};

    if (!watched || (pidfd >= 0 && epoll_ctl(watcher->epoll_fd, EPOLL_CTL_ADD, pidfd, &event) < 0))
        file_close(&pidfd);
    if (!watched)
        return NULL;
    *watched = (struct watched){.watcher = watcher,
                                .pidfd = pidfd,
                                .earliest_start_ns = process->start_ns,
                                .cpu = cpu_history_start(clock_ns, clock_now_ns())};
    watcher->pidfd_count += pidfd >= 0;
    process->followed = pidfd >= 0;
    activate(watcher, process, watched);
    return watched;
}

static bool is_zombie(const struct proc_stat *stat)
{
    return (stat->state == 'Z' || stat->state == 'X') && stat->threads <= 1;
}

/* False if it has been reaped, and its pid is free or another's. */
static bool read_stat(const struct watcher *watcher, const struct process *process,
                      struct proc_stat *stat)
{
    return procfs_stat(tree_proc(watcher->tree), process->pid, stat) &&
           stat->start_ticks == known_or(process->start_ticks, stat->start_ticks);
}

static void take_stat(struct watcher *watcher, struct process *process,
                      const struct proc_stat *stat)
{
    process->start_ticks = stat->start_ticks;
    process->threaded |= stat->threads > 1;
    tree_reparent(watcher->tree, process, stat->parent);
    watcher->look.execs += discovery_check_exec(watcher->tree, process, stat);
}

static void take_reading(struct watcher *watcher, struct process *process,
                         const struct proc_stat *stat, int64_t clock_ns)
{
    struct watched *watched = watched_of(process);
    int64_t now_ns = clock_now_ns(), pause_ns = (now_ns - process->start_ns) / 2;
    bool awaits_exec = (process->flags & TASK_FORKED) || !process->invocation ||
                       process->invocation->argv_size == 0;

    account_note_cpu(watcher->tree, process, clock_ns);
    account_note_reaped_cpu(watcher->tree, process, stat->reaped_cpu_ns);
    cpu_history_add(&watched->cpu, clock_ns, stat->state == 'R', now_ns);
    watched->due_ns = now_ns + (awaits_exec ? MIN(pause_ns / 2, LONGEST_PAUSE_NS)
                                            : CLAMP(pause_ns, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS));
}

static int64_t estimate_unread_cpu_ns(struct watcher *watcher, struct process *process,
                                      int64_t end_ns)
{
    const struct cpu_history *history = &watched_of(process)->cpu;
    int64_t unread_ns = cpu_estimate_unread_ns(&watcher->calibration, history, process, end_ns);
    int64_t read_ns = known_or(account_own_usage(process).cpu_ns, 0);
    struct proc_stat stat;

    if (unread_ns > LARGE_ESTIMATE_NS && process->parent &&
        read_stat(watcher, process->parent, &stat)) {
        account_note_reaped_cpu(watcher->tree, process->parent, stat.reaped_cpu_ns);
        int64_t room_ns = known_or(account_short_children_cpu_ns(process->parent), 0) - read_ns;
        unread_ns = MIN(unread_ns, MAX(room_ns, 0) + LARGE_ESTIMATE_NS / 2);
    }
    /* The sampler may have read it later than this tier did. */
    return MAX(unread_ns - MAX(account_cpu_clock_ns(process) - history->clock_ns, 0), 0);
}

/* `zombie` is NULL if it has been reaped, and `clock_ns` UNKNOWN if that came before the reading.
 */
static void finish(struct watcher *watcher, struct process *process, const struct proc_stat *zombie,
                   int64_t clock_ns, int64_t end_ns)
{
    struct watched *watched = watched_of(process);
    struct process_end end = PROCESS_END_UNKNOWN;
    int proc = tree_proc(watcher->tree);

    watcher->look.ends++;
    watched->ended = true;
    /* The recorder reaps its own children, and learns more from that. */
    if (zombie && zombie->parent == getpid()) {
        close_pidfd(watched);
        return;
    }
    end.time_ns = end_ns;
    end.wait_status = zombie ? zombie->wait_status : UNKNOWN;
    if (!known(end.wait_status))
        end.wait_status = pidfd_wait_status(watched->pidfd);
    if (zombie && !process->threaded)
        procfs_io(proc, process->pid, true, &end.own);
    if (zombie)
        account_note_reaped_cpu(watcher->tree, process, zombie->reaped_cpu_ns);

    /* Until its last context switch, the clock of a process that ran only once is still 0. */
    if (clock_ns > 0) {
        end.own.cpu_ns = clock_ns;
        cpu_calibrate(&watcher->calibration, &watched->cpu, process, end_ns, clock_ns);
        if (!process->threaded)
            process->start_ns =
                CLAMP(end_ns - clock_ns, watched->earliest_start_ns, process->start_ns);
    } else {
        end.unread_cpu_ns = estimate_unread_cpu_ns(watcher, process, end_ns);
    }
    end.estimated = watched->pidfd < 0 || known(process->peak_rss_bytes);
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
        take_stat(watcher, process, &stat);
    }
    finish(watcher, process, is_there ? &stat : NULL, pid_in_use && !is_there ? UNKNOWN : clock_ns,
           watcher->look.began_ns);
}

/* May end the process. */
static void read_again(struct watcher *watcher, struct process *process)
{
    struct watched *watched = watched_of(process);
    int64_t clock_ns = process_cpu_ns(process->pid), now_ns = clock_now_ns();
    struct proc_stat stat;

    if (!known(clock_ns) || !read_stat(watcher, process, &stat)) {
        /* With a pidfd its end is about to be reported; and /proc may hide one that lives. */
        if (watched->pidfd < 0 && !process->followed && !known(clock_ns))
            finish(watcher, process, NULL, UNKNOWN, now_ns - (now_ns - watched->cpu.read_ns) / 2);
        else
            watched->due_ns = now_ns + LONGEST_PAUSE_NS;
        return;
    }
    take_stat(watcher, process, &stat);
    if (is_zombie(&stat) && (watched->pidfd >= 0 || !process->followed))
        finish(watcher, process, &stat, known_or(process_cpu_ns(process->pid), clock_ns), now_ns);
    else
        take_reading(watcher, process, &stat, clock_ns);
}

/* Returns whether it is still active. */
static bool read_if_due(struct watcher *watcher, pid_t pid, int64_t now_ns)
{
    struct process *process = tree_find(watcher->tree, pid);
    struct watched *watched = watched_of(process);

    if (!watched || !watched->active || watched->ended)
        return false;
    if (now_ns < watched->due_ns && (watched->pidfd >= 0 || known(process_cpu_ns(pid))))
        return true;
    int64_t clock_ns = process_cpu_ns(pid), age_ns = now_ns - process->start_ns;
    bool moved = clock_ns != watched->cpu.clock_ns, young = age_ns < YOUTH_NS;

    if (!known(clock_ns) || (young && (moved || watched->cpu.running))) {
        read_again(watcher, process);
        return tree_find(watcher->tree, pid) != NULL;
    }
    /* The clock is enough for one that has slept on, or is old enough for the samples to read. */
    account_note_cpu(watcher->tree, process, clock_ns);
    cpu_history_add(&watched->cpu, clock_ns, moved, now_ns);
    watched->due_ns = now_ns + CLAMP(age_ns / 2, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS);
    return watched->active = young || moved;
}

void watcher_read_active(struct watcher *watcher)
{
    int64_t now_ns = clock_now_ns();
    size_t kept = 0;

    ARRAY_EACH(pid, &watcher->active)
        if (read_if_due(watcher, *pid, now_ns))
            watcher->active.items[kept++] = *pid;
    watcher->active.count = kept;
}

void watcher_find_exec(struct watcher *watcher)
{
    struct process *process = tree_previous(watcher->tree, NULL);
    struct proc_stat stat;

    for (int depth = 0, reads = 0; process && watcher->look.execs == 0 &&
                                   depth < EXEC_SEARCH_DEPTH && reads < EXEC_SEARCH_READS;
         depth++, process = tree_previous(watcher->tree, process)) {
        if (!watched_of(process) || watched_of(process)->ended || process->first_child)
            continue;
        reads++;
        if (read_stat(watcher, process, &stat))
            take_stat(watcher, process, &stat);
    }
}

static void take_from_sampler(struct watcher *watcher, struct process *process)
{
    if (watched_of(process) || process->followed || watcher->pidfd_count >= watcher->pidfd_limit)
        return;
    struct watched *watched =
        watch(watcher, process, open_pidfd(watcher, process->pid), account_cpu_clock_ns(process));
    if (watched)
        watched->cpu.running = true;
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
    bool just_now = watcher->look.on_notice || watcher->look.ends > 0;

    return before_ns - MIN((before_ns - after_ns) / 2, just_now ? 200 * NS_PER_US : INT64_MAX);
}

bool watcher_meet(void *context, const struct new_pid *pid)
{
    struct watcher *watcher = context;
    struct tree *tree = watcher->tree;
    int64_t clock_ns = process_cpu_ns(pid->pid); /* which a thread does not have */
    struct proc_stat stat;

    if (!known(clock_ns) || !procfs_stat(tree_proc(tree), pid->pid, &stat))
        return false;
    struct process *holder = tree_find(tree, pid->pid);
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

    int pidfd = open_pidfd(watcher, pid->pid);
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
    struct watched *watched = watch(watcher, process, pidfd, clock_ns);
    watcher->look.starts++;
    watcher->look.execs += !(process->flags & TASK_FORKED);
    if (!watched)
        return true;
    watched->earliest_start_ns = after_ns;
    if (is_zombie(&stat))
        finish(watcher, process, &stat, clock_ns, MAX(watcher->look.began_ns, process->start_ns));
    else
        take_reading(watcher, process, &stat, clock_ns);
    return true;
}

void watcher_follow_sampler(struct watcher *watcher)
{
    TREE_EACH(process, watcher->tree) {
        take_from_sampler(watcher, process);
        struct watched *watched = watched_of(process);
        if (watched && account_cpu_clock_ns(process) > watched->cpu.clock_ns + NS_PER_MS)
            activate(watcher, process, watched);
    }
}

void watcher_let_go(struct watcher *watcher)
{
    TREE_EACH(process, watcher->tree) {
        if (watched_of(process))
            process->followed = false;
        process_drop_state(process, &watched_state);
    }
    ARRAY_FREE(&watcher->active);
}
