/* The threads of one process, and which of them have run. */
#ifndef RUNCHART_RECORD_WAITS_THREADS_H
#define RUNCHART_RECORD_WAITS_THREADS_H

#include "record/os/procfs.h"
#include "record/waits/stretch.h"

struct scheduling {
    int64_t cpu_ns, queued_ns, wakeups;
};

struct thread {
    struct thread_handle handle;
    int scheduling_fd;
    unsigned runs; /* readings that found that it had run */
    bool ran;      /* since `found` was read */
    bool counted_once, predates;
    bool is_new;               /* has not been sampled yet */
    int64_t ran_ns;            /* the latest of those readings */
    struct scheduling counted; /* as last read */
    struct scheduling sampled; /* at the last sample */
    struct blocked found;
    struct stretch stretch;
};

struct threads {
    ARRAY(struct thread) list; /* by id; one that has ended stays until threads_drop_ended */
    struct scheduling total;   /* of all that were ever read */
    int64_t unseen_cpu_ns;     /* of the process's CPU time, what no living thread explains */
    size_t next_busy, next_idle, idle_read;
    size_t uncounted; /* new threads that are yet to be read */
    bool list_stale;
    bool predate; /* the process is older than the recording, and has not been listed yet */
};

/* What all processes' threads share. */
struct thread_files {
    int proc;
    bool has_scheduling; /* the kernel has schedstat files */
    size_t spare;        /* how many more threads may keep their files open */
    pid_array tids;
};

/*
 * Reads the counters of the threads that may have run, and adds new ones. Returns false if there
 * were too many to read at once. `cpu_ns` is the process's CPU clock, read just before.
 */
bool threads_count(struct threads *threads, struct thread_files *files, pid_t pid, int64_t cpu_ns,
                   int64_t now_ns);

/* Reads the main thread's counters once more, when the process has ended. */
void threads_count_last(struct threads *threads, struct thread_files *files, pid_t pid);

struct thread *threads_find(const struct threads *threads, pid_t tid);
void threads_drop_ended(struct threads *threads, struct thread_files *files, pid_t pid);
void threads_close_files(struct threads *threads, struct thread_files *files);
void threads_free(struct threads *threads, struct thread_files *files);

#endif
