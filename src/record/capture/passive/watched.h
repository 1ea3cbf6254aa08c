/* One watched process, for the files that make up the watcher. */
#ifndef RUNCHART_RECORD_CAPTURE_PASSIVE_WATCHED_H
#define RUNCHART_RECORD_CAPTURE_PASSIVE_WATCHED_H

#include "record/capture/passive/watcher.h"

struct watched {
    struct watcher *watcher;
    int pidfd; /* or -1 */
    bool active, ended;
    int64_t due_ns; /* its next reading, while it is active */
    int64_t earliest_start_ns;
    struct cpu_history cpu;
};

/* NULL if the process is NULL, or is not watched. */
struct watched *watched_of(const struct process *process);

/* -1 if the process is gone, or no descriptor can be spared. */
int watched_open_pidfd(const struct watcher *watcher, pid_t pid);
void watched_close_pidfd(void *state);

/* Takes the pidfd. Without one, the process's end is found by reading it, or by the sampler. */
struct watched *watched_begin(struct watcher *watcher, struct process *process, int pidfd,
                              int64_t clock_ns);

void watched_activate(struct watcher *watcher, const struct process *process,
                      struct watched *watched);

/* False if it has been reaped, and its pid is free or another's. */
bool watched_read_stat(const struct watcher *watcher, const struct process *process,
                       struct proc_stat *stat);

/* Follows its parent, name and arguments. */
void watched_take_stat(struct watcher *watcher, struct process *process,
                       const struct proc_stat *stat);

/* Follows its CPU time, and plans the next reading. */
void watched_take_reading(struct watcher *watcher, struct process *process,
                          const struct proc_stat *stat, int64_t clock_ns);

/* `zombie` is NULL if it has been reaped, and `clock_ns` UNKNOWN if that came before a reading. */
void watched_end(struct watcher *watcher, struct process *process, const struct proc_stat *zombie,
                 int64_t clock_ns, int64_t end_ns);

static inline bool is_zombie(const struct proc_stat *stat)
{
    return (stat->state == 'Z' || stat->state == 'X') && stat->threads <= 1;
}

#endif
