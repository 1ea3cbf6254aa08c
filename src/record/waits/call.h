/* The system call that a thread is blocked in, and the memory that its arguments point to. */
#ifndef RUNCHART_RECORD_WAITS_CALL_H
#define RUNCHART_RECORD_WAITS_CALL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum call_type {
    CALL_RUNNING,  /* on a CPU, or ready for one */
    CALL_NONE,     /* blocked outside any call, as in a page fault */
    CALL_UNLISTED, /* not in the table, or of a 32-bit program, whose numbers differ */
    CALL_RESTART,  /* an earlier call that goes on after a stop */
    CALL_READ,     /* on the descriptor `object`, as are the next five */
    CALL_WRITE,
    CALL_SYNC,
    CALL_CONTROL,
    CALL_FLOCK,
    CALL_FCNTL,
    CALL_COPY, /* from `object` to the descriptor in the argument `detail` */
    CALL_CONNECT,
    CALL_SYNC_ALL,
    CALL_OPEN, /* on the path `object`, as is the next */
    CALL_PATH,
    CALL_POLL,
    CALL_SELECT,
    CALL_EPOLL,
    CALL_SLEEP,
    CALL_CLOCK_SLEEP,
    CALL_FUTEX,
    CALL_WAIT_PID,
    CALL_WAIT_ID,
    CALL_FORK,
    CALL_SIGNAL,
    CALL_OTHER,
};

enum time_format {
    TIME_NONE,
    TIME_MILLISECONDS,
    TIME_TIMESPEC,
    TIME_TIMEVAL
};

struct call_layout {
    long number;
    const char *name;
    enum call_type type;
    int object, detail; /* indexes of arguments */
    enum time_format time_format;
    int time;
};

struct call {
    pid_t pid, tid;
    long number;
    const struct call_layout *layout; /* never NULL */
    uint64_t arguments[6];
};

/* From the text of /proc/PID/task/TID/syscall. Leaves pid and tid alone. */
bool call_parse(const char *text, struct call *call);

const struct call_layout *call_layout(long number);

static inline int call_descriptor(const struct call *call)
{
    return (int)call->arguments[call->layout->object];
}

/* Copies from the caller's memory, which may hold anything. False unless all of it was there. */
bool call_copy(const struct call *call, uint64_t address, void *bytes, size_t size);
bool call_copy_text(const struct call *call, uint64_t address, char *text, size_t capacity);

/* The call's time argument, be that a length or a moment. UNKNOWN if there is none. */
int64_t call_time_ns(const struct call *call);

#endif
