/*
 * The processes that the passive tier watches. Nothing holds them still, so each detail is read in
 * a race with the process itself, and is left unknown if that is lost.
 */
#ifndef RUNCHART_RECORD_CAPTURE_PASSIVE_WATCHER_H
#define RUNCHART_RECORD_CAPTURE_PASSIVE_WATCHER_H

#include "record/capture/passive/new_pids.h"
#include "record/capture/passive/pace.h"
#include "record/capture/passive/unread_cpu.h"

struct watcher {
    struct tree *tree;
    int epoll_fd;        /* has each pidfd, with the pid as its data */
    pid_t first_session; /* that the run began in; -1 for the whole machine */
    size_t pidfd_count, pidfd_limit;
    pid_array active; /* young or busy, and so read again from time to time */
    struct cpu_calibration calibration;
    struct look_result look; /* what the present look has found so far */
};

/* Adds the process to the tree if it belongs to the run. It is a new_pid_visitor. */
bool watcher_meet(void *context, const struct new_pid *pid);

/* The process's pidfd is readable. `clock_ns` is its CPU clock as read since, or UNKNOWN. */
void watcher_end(struct watcher *watcher, pid_t pid, int64_t clock_ns);

/* Reads the active processes whose turn has come. */
void watcher_read_active(struct watcher *watcher);

/* Looks for an exec among the processes that are likeliest to have made one. */
void watcher_find_exec(struct watcher *watcher);

/* Takes up what the sampler has found: other processes, and idle ones that are busy again. */
void watcher_follow_sampler(struct watcher *watcher);

/* Leaves every process to the sampler. */
void watcher_let_go(struct watcher *watcher);

#endif
