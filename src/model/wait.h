/* What threads were blocked on, and which tasks had to wait for which. See also model/records.h. */
#ifndef RUNCHART_MODEL_WAIT_H
#define RUNCHART_MODEL_WAIT_H

#include <stdint.h>

/* X(constant, name), each with what `on` names. Files store the values: only append. */
/* clang-format off */
#define WAIT_KIND_TABLE(X) \
    X(UNKNOWN, "unknown")         /* blocked, but the kernel would not say on what */ \
    X(OTHER, "other")             /* the name of the system call or device */ \
    X(CHILD, "child")             /* nothing; `other_task` if it is one child in particular */ \
    X(PIPE_READ, "pipe_read")     /* a FIFO's path; also a socket to a process of the run */ \
    X(PIPE_WRITE, "pipe_write")   /* likewise, when it is full */ \
    X(CONNECT, "connect")         /* the remote "address:port", as for the next two */ \
    X(RECEIVE, "receive") \
    X(SEND, "send") \
    X(ACCEPT, "accept")           /* its own address: a server that has no client */ \
    X(SERVICE, "service")         /* the path of a Unix socket to a process outside the run */ \
    X(FILE_SYNC, "file_sync")     /* the file, as for the next three */ \
    X(FILE_IO, "file_io") \
    X(PAGE_IN, "page_in") \
    X(FILE_LOCK, "file_lock") \
    X(THREAD_LOCK, "thread_lock") /* the address of a mutex that another thread holds */ \
    X(THREAD, "thread")           /* nothing: a join, a condition variable or an idle worker */ \
    X(TIMER, "timer")             /* nothing: a sleep, or an event loop with only a timeout */ \
    X(TERMINAL, "terminal")       /* the device */ \
    X(STOPPED, "stopped")         /* nothing: by a signal or a debugger */ \
    X(GPU, "gpu")                 /* the device */
/* clang-format on */

#define WAIT_KIND_CONSTANT(constant, name) WAIT_##constant,
enum wait_kind {
    WAIT_KIND_TABLE(WAIT_KIND_CONSTANT) WAIT_KIND_COUNT
};
#undef WAIT_KIND_CONSTANT

enum wait_flag {
    /* The process as a whole waited for this. One wait of a process has it at a time. */
    WAIT_OF_PROCESS = 1 << 0,
    /* An event loop watched several things, and this is the likeliest. */
    WAIT_GUESSED = 1 << 1,
    /* Only to a writer: a later record replaces it, or else the run was cut off while it lasted. */
    WAIT_OPEN = 1 << 2,
};

/*
 * A stretch in which every sample found one thread blocked on the same thing. Each sample stands
 * for the time since the one before. The thread may have run between them: its process's CPU
 * series say for how long.
 */
struct thread_wait {
    int64_t start_ns, end_ns;
    int64_t timeout_ns;   /* the length of a sleep, or the call's time limit; or UNKNOWN */
    int64_t wakeups;      /* how often the thread ran within the stretch, or UNKNOWN */
    const char *on;       /* see WAIT_KIND_TABLE; or NULL */
    const char *outsider; /* the other party's command, if it is outside the run; or NULL */
    int32_t outsider_pid; /* or 0 */
    int32_t tid;
    uint32_t task;
    uint32_t other_task; /* the child, the other end or the lock's holder; or NO_ID */
    uint8_t kind;        /* enum wait_kind */
    uint8_t flags;       /* enum wait_flag */
};

/*
 * The source says that the task `after` could not start until `before` had ended; or, of a kernel
 * or copy, that `before` is the call that launched it.
 */
struct edge {
    uint32_t before, after;
};

/* As exports spell it. */
const char *wait_kind_name(enum wait_kind kind);

#endif
