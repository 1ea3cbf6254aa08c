/* An interpreter's threads, and the stack of each. */
#ifndef RUNCHART_RECORD_PYTHON_STACK_H
#define RUNCHART_RECORD_PYTHON_STACK_H

#include "record/python/code.h"

/* A PyThreadState, as it was copied. */
struct python_thread {
    uint64_t address;
    uint64_t gil;      /* of its interpreter */
    uint64_t frame_at; /* where the address of its innermost frame is kept */
    uint64_t chunk, chunk_top;
    uint64_t pthread;
    int32_t tid; /* as the process itself knows it; 0 before 3.11 */
};

typedef ARRAY(struct python_thread) python_thread_array;

/* Replaces `out` with the threads of all interpreters. Those that begin or end may be missed. */
void python_threads_read(struct reader *reader, python_thread_array *out);

/* The state's thread id in any version, or 0. `own_pid` is that of the process, as it knows it. */
int32_t python_thread_tid(struct reader *reader, const struct python_thread *state, pid_t own_pid);

struct stack_level {
    struct raw_frame frame;
    struct place place;
    uint32_t stack; /* in the recording, up to this level */
};

/* One thread's stack, kept so that only what has changed is read again. A zeroed one is empty. */
struct python_stack {
    ARRAY(struct stack_level) levels, next; /* the outermost first */
    uint32_t id;                            /* in the recording, if there are levels */
};

/* False, leaving the stack as it was, if no attempt gave a sound one. It may have no levels. */
bool stack_read(struct reader *reader, const struct python_thread *state,
                struct python_stack *stack);
void stack_free(struct python_stack *stack);

#endif
