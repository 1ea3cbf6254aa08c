/* What the kernel says of one thread: whether it runs, for how long it has, and what blocks it. */
#ifndef RUNCHART_RECORD_PYTHON_THREAD_H
#define RUNCHART_RECORD_PYTHON_THREAD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "record/waits/call.h"

/* What the threads of all processes have in common. */
struct proc_files {
    int proc;
    int kept_count; /* of open descriptors, which the rest of the recorder needs too */
};

struct thread_clock {
    int64_t cpu_ns, queued_ns; /* UNKNOWN where the kernel does not count them */
    int64_t runs;
};

struct os_thread {
    pid_t pid, tid;
    int clock_fd, call_fd; /* or -1 */
    bool running;
    struct call call; /* that it is blocked in; without a layout if the kernel hides that */
};

/* False, with nothing to close, if the process has no such thread. */
bool os_thread_open(struct proc_files *files, pid_t pid, pid_t tid, struct os_thread *out);
void os_thread_close(struct proc_files *files, struct os_thread *thread);

struct thread_clock os_thread_clock(struct proc_files *files, struct os_thread *thread);

/* Updates `running` and `call`. False if the thread has ended. */
bool os_thread_read_state(struct proc_files *files, struct os_thread *thread);

/* The pages that it has touched for the first time, or 0. */
int64_t os_thread_faults(struct proc_files *files, const struct os_thread *thread);

/* The id by which a thread knows itself, which in a container is another. */
pid_t os_thread_own_id(int proc, pid_t pid, pid_t tid);

/* The other way around; 0 if there is none. */
pid_t os_thread_find(int proc, pid_t pid, pid_t own_id);

#endif
