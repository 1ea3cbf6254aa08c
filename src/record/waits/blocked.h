/*
 * What one thread is blocked on now. Any source may ask, with a reader of its own, on the main
 * thread. Nothing here stops the thread or changes it.
 */
#ifndef RUNCHART_RECORD_WAITS_BLOCKED_H
#define RUNCHART_RECORD_WAITS_BLOCKED_H

#include "record/tree/tree.h"

enum thread_state {
    THREAD_GONE,
    THREAD_RUNNING, /* or ready to */
    THREAD_BLOCKED
};

struct blocked {
    enum thread_state state;

    /* As in struct thread_wait. The texts are masked, and freed by blocked_clear. */
    enum wait_kind kind;
    char *on, *outsider;
    pid_t outsider_pid;
    uint32_t other_task;
    bool guessed;

    int64_t timeout_ns;  /* a time limit given as a length, or UNKNOWN */
    int64_t deadline_ns; /* one given as a moment, on the clock of clock_now_ns; or UNKNOWN */
    pid_t other_pid;     /* of other_task */
    pid_t awaited_tid;   /* the thread that it joins, or that holds its mutex; or 0 */
    uint64_t object;     /* tells one pipe, socket or locked file from another; or 0 */
    bool in_event_loop;
    bool child_may_wake; /* it waits for a signal or the like, such as a child sends */
    bool ask_again;      /* the other party may be named better in a moment */
};

#define BLOCKED_NOTHING \
    ((struct blocked){.other_task = NO_ID, .timeout_ns = UNKNOWN, .deadline_ns = UNKNOWN})

/* What the asker keeps for each thread from one question to the next. */
struct thread_handle {
    pid_t tid;
    int call_fd;           /* its `syscall` file, if the asker keeps that open; or -1 */
    long last_number;      /* of its latest call, or -1 */
    unsigned short_sleeps; /* in a row, that it was found in */
    bool refused;          /* the kernel hides its calls; to be cleared after an exec */
};

static inline struct thread_handle thread_handle_of(pid_t tid)
{
    return (struct thread_handle){tid, -1, -1, 0, false};
}

struct blocked_reader;

/* NULL if memory ran out. */
struct blocked_reader *blocked_reader_new(struct tree *tree);
void blocked_reader_free(struct blocked_reader *reader);

/*
 * Replaces *out, which starts as BLOCKED_NOTHING. A running thread or a sleep costs a few
 * microseconds, and a descriptor some tens. The answer holds until the thread next runs. A thread
 * that a signal stopped shows the call that was interrupted.
 */
void blocked_read(struct blocked_reader *reader, struct process *process,
                  struct thread_handle *thread, struct blocked *out);

void blocked_clear(struct blocked *blocked);

/* Why this machine shows no process's calls, as a clause; or NULL if it does. */
const char *blocked_why_hidden(void);

/* Likewise, why it does not show what some calls wait for. */
const char *blocked_why_limited(void);

#endif
