/*
 * Reads a process's files. `proc` is the open /proc, or a folder like it. Each returns false if the
 * process is gone or the file cannot be read or understood.
 */
#ifndef RUNCHART_RECORD_OS_PROCFS_H
#define RUNCHART_RECORD_OS_PROCFS_H

#include <sys/types.h>

#include "base/buffer.h"
#include "record/os/usage.h"

enum {
    PROC_NAME_BYTES = 64
};
enum {
    PROC_FLAG_EXITING = 0x4,
    PROC_FLAG_FORKED = 0x40,
    PROC_FLAG_KERNEL_THREAD = 0x200000
};

typedef ARRAY(pid_t) pid_array;

struct proc_stat {
    char name[PROC_NAME_BYTES];
    char state;
    pid_t parent;
    int64_t flags;
    int64_t threads;
    int64_t start_ticks;
    int64_t cpu_ns, reaped_cpu_ns; /* in whole clock ticks */
    int64_t system_ns, reaped_system_ns;
    int64_t faults, reaped_faults; /* minor and major */
    bool has_reaped;
    int64_t virtual_bytes, rss_bytes;
    int64_t stack_start;                        /* changes at an exec; 0 without permission */
    int64_t environment_start, environment_end; /* addresses; 0 without permission */
    int64_t wait_status;                        /* of a zombie; UNKNOWN without permission */
};

/* Sizes are UNKNOWN for a process without memory: a zombie, or a kernel thread. */
struct proc_status {
    char name[PROC_NAME_BYTES];
    pid_t group, parent; /* the thread group, that is the process */
    int64_t peak_rss_bytes;
    int64_t anonymous_bytes;
    int64_t file_bytes; /* shared memory included */
};

struct proc_rollup {
    int64_t anonymous_bytes, file_bytes; /* resident; shared memory counts as a file */
    int64_t anonymous_pss_bytes, file_pss_bytes;
    int64_t private_bytes;
};

/* After `unshare --pid`, /proc may still show another namespace's processes. */
bool procfs_shows_own_namespace(void);

ssize_t procfs_read(int proc, pid_t pid, const char *file, char *text, size_t capacity);

bool procfs_parse_stat(const char *text, struct proc_stat *out);
bool procfs_stat(int proc, pid_t pid, struct proc_stat *out);
bool procfs_status(int proc, pid_t pid, struct proc_status *out);
bool procfs_name(int proc, pid_t pid, char name[PROC_NAME_BYTES]);

/* Whether a process in state D only waits for its child of vfork to exec or end. */
bool procfs_waits_for_vfork(int proc, pid_t pid);

/* Walks the page tables: about 9 ms a gigabyte. */
bool procfs_rollup(int proc, pid_t pid, struct proc_rollup *out);

/* Sets the two I/O fields: of the main thread alone, or of all threads and reaped children. */
bool procfs_io(int proc, pid_t pid, bool main_thread, struct usage *out);

/* The same for the threads that live now. */
bool procfs_living_io(int proc, pid_t pid, struct usage *out);

/* Replaces `out` with at most `limit` bytes of the arguments. False if there are none. */
bool procfs_arguments(int proc, pid_t pid, size_t limit, struct buffer *out);

/* Appends the numbers in a folder: with "." every process, with "PID/task" its threads. */
bool procfs_list(int proc, const char *folder, pid_array *out);

/* Appends the children that any thread of the process started. */
bool procfs_children(int proc, pid_t pid, bool threaded, pid_array *out);

/* The CPU time of all threads, living and dead, without children; also of a zombie. Or UNKNOWN. */
int64_t process_cpu_ns(pid_t pid);

int64_t procfs_ticks_to_ns(int64_t ticks);

#endif
