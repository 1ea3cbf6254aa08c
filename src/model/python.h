/*
 * Where Python threads were. These samples are apart from a profile's: they cover all of a thread's
 * time, whether it ran or not. See also model/records.h.
 */
#ifndef RUNCHART_MODEL_PYTHON_H
#define RUNCHART_MODEL_PYTHON_H

#include <stdint.h>

/* The names by which these samples are chosen, as if they were a profile's. */
#define PYTHON_WALL_EVENT "python-wall"
#define PYTHON_CPU_EVENT "python-cpu"

enum python_line_flag {
    /* Of the standard library, an installed package or generated code: not the user's own. */
    PYTHON_LINE_LIBRARY = 1 << 0,
};

/* One line of one function: a frame of a Python stack. */
struct python_line {
    const char *file;     /* never NULL in a run, like the next */
    const char *function; /* "<module>" at the top of a file */
    const char *source;   /* its text, with what is in quotes left out; or NULL */
    int32_t number;       /* from 1; 0 for code that has no line */
    int32_t first_number; /* where the function begins */
    uint8_t flags;        /* enum python_line_flag */
};

enum python_sample_flag {
    PYTHON_SAMPLE_RUNNING = 1 << 0, /* on a core, or ready for one; `wait` means nothing */
    PYTHON_SAMPLE_GIL = 1 << 1,     /* blocked on the interpreter's lock */
    PYTHON_SAMPLE_MAIN = 1 << 2,    /* of the process's first thread */
    PYTHON_SAMPLE_AWAIT = 1 << 3,   /* the stack ends in a task that the event loop waited for */
};

/* A stretch in which every sample found one thread at the same stack and in the same state. */
struct python_sample {
    int64_t start_ns, end_ns;
    int64_t cpu_ns;       /* of this thread, or UNKNOWN */
    int64_t memory_bytes; /* the process's growth that was put down to it; below 0 if it shrank */
    const char *on;       /* as in struct thread_wait */
    uint32_t task;
    uint32_t stack; /* of the run's python_stacks, whose frames are python_lines */
    int32_t tid;
    uint8_t wait;  /* enum wait_kind */
    uint8_t flags; /* enum python_sample_flag */
};

#endif
