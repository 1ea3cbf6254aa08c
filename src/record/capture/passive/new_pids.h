/*
 * The pids that the kernel has given out since the last look, to processes or threads, of anybody.
 * It gives them out in order and publishes the last, so a look at which nothing started is one
 * read.
 */
#ifndef RUNCHART_RECORD_CAPTURE_PASSIVE_NEW_PIDS_H
#define RUNCHART_RECORD_CAPTURE_PASSIVE_NEW_PIDS_H

#include "base/error.h"
#include "record/os/procfs.h"

enum {
    NEW_PIDS_RETRIED = 16
};

struct new_pid {
    pid_t pid;
    int64_t after_ns, before_ns; /* when it was given out */
};

struct new_pids {
    int proc, last_fd;
    pid_t last;
    int64_t looked_ns;
    struct new_pid absent[NEW_PIDS_RETRIED];
    size_t absent_count;
};

/* Fails where the last pid is not kept up, as in gVisor. It must be closed even then. */
int new_pids_open(struct new_pids *pids, int proc, struct error *err);
void new_pids_close(struct new_pids *pids);

/*
 * Calls `visit` for each, oldest first. That returns false if there is no such process. A pid is
 * given out before its process appears, so the latest of those are offered again for a while.
 */
typedef bool new_pid_visitor(void *context, const struct new_pid *pid);
void new_pids_look(struct new_pids *pids, new_pid_visitor *visit, void *context);

#endif
