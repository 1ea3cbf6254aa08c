/* Keeps reading the processes that are young or busy, for their execs and their CPU clocks. */
#include "record/capture/passive/watched.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "base/file.h"
#include "record/os/pidfd.h"
#include "record/tree/account.h"
#include "record/tree/discovery.h"

/* A process is read again when its age has grown by half, within these bounds. */
#define SHORTEST_PAUSE_NS (400 * NS_PER_US)
#define LONGEST_PAUSE_NS (50 * NS_PER_MS)

/* From this age the samples look for its execs, and it is not read at all while it is idle. */
#define YOUTH_NS (200 * NS_PER_MS)

enum {
    MOST_ACTIVE = 512,
    EXEC_SEARCH_DEPTH = 32,
    EXEC_SEARCH_READS = 6
};

void watched_close_pidfd(void *state)
{
    struct watched *watched = state;

    if (watched->pidfd < 0)
        return;
    /* A helper that was forked meanwhile may have a copy, which would keep it in the set. */
    epoll_ctl(watched->watcher->epoll_fd, EPOLL_CTL_DEL, watched->pidfd, NULL);
    watched->watcher->pidfd_count--;
    file_close(&watched->pidfd);
}

static const struct process_state_type watched_state = {sizeof(struct watched),
                                                        watched_close_pidfd};

struct watched *watched_of(const struct process *process)
{
    return process ? process_state(process, &watched_state) : NULL;
}

void watched_activate(struct watcher *watcher, const struct process *process,
                      struct watched *watched)
{
    if (!watched->active && watcher->active.count < MOST_ACTIVE)
        watched->active = ARRAY_PUSH(&watcher->active, process->pid);
}

int watched_open_pidfd(const struct watcher *watcher, pid_t pid)
{
    return watcher->pidfd_count < watcher->pidfd_limit ? pidfd_of(pid) : -1;
}

struct watched *watched_begin(struct watcher *watcher, struct process *process, int pidfd,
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
    process_follow(process, pidfd >= 0 ? FOLLOW_ITSELF : FOLLOW_NOTHING);
    watched_activate(watcher, process, watched);
    return watched;
}

bool watched_read_stat(const struct watcher *watcher, const struct process *process,
                       struct proc_stat *stat)
{
    return procfs_stat(tree_proc(watcher->tree), process->pid, stat) &&
           stat->start_ticks == known_or(process->start_ticks, stat->start_ticks);
}

void watched_take_stat(struct watcher *watcher, struct process *process,
                       const struct proc_stat *stat)
{
    watcher->look.execs += discovery_take_stat(watcher->tree, process, stat);
}

void watched_take_reading(struct watcher *watcher, struct process *process,
                          const struct proc_stat *stat, int64_t clock_ns)
{
    struct watched *watched = watched_of(process);
    int64_t now_ns = clock_now_ns(), pause_ns = (now_ns - process->start_ns) / 2;
    bool awaits_exec = (process->flags & TASK_FORKED) || !process->invocation ||
                       process->invocation->argv_size == 0;

    account_note_cpu(watcher->tree, process, clock_ns);
    account_note_reaped_cpu(watcher->tree, process, stat->reaped_cpu_ns);
    cpu_history_add(&watched->cpu, clock_ns, stat->state == 'R', now_ns);
    watched->due_ns =
        now_ns + CLAMP(pause_ns, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS) / (awaits_exec ? 2 : 1);
}

/* May end the process. */
static void read_again(struct watcher *watcher, struct process *process)
{
    struct watched *watched = watched_of(process);
    int64_t clock_ns = process_cpu_ns(process->pid), now_ns = clock_now_ns();
    struct proc_stat stat;

    if (!known(clock_ns) || !watched_read_stat(watcher, process, &stat)) {
        /* With a pidfd its end is about to be reported; and /proc may hide one that lives. */
        if (watched->pidfd < 0 && !process->followed && !known(clock_ns))
            watched_end(watcher, process, NULL, UNKNOWN,
                        now_ns - (now_ns - watched->cpu.read_ns) / 2);
        else
            watched->due_ns = now_ns + LONGEST_PAUSE_NS;
        return;
    }
    watched_take_stat(watcher, process, &stat);
    if (is_zombie(&stat) && (watched->pidfd >= 0 || !process->followed))
        watched_end(watcher, process, &stat, known_or(process_cpu_ns(process->pid), clock_ns),
                    now_ns);
    else
        watched_take_reading(watcher, process, &stat, clock_ns);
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
        if (watched_read_stat(watcher, process, &stat))
            watched_take_stat(watcher, process, &stat);
    }
}

void watcher_let_go(struct watcher *watcher)
{
    TREE_EACH(process, watcher->tree) {
        if (watched_of(process))
            process_follow(process, FOLLOW_NOTHING);
        process_drop_state(process, &watched_state);
    }
    ARRAY_FREE(&watcher->active);
}
