/* What each Python stack means to the user: whose line it is, and what kind of work. */
#ifndef RUNCHART_ANALYZE_PYTHON_STACKS_H
#define RUNCHART_ANALYZE_PYTHON_STACKS_H

#include "base/buffer.h"
#include "model/run.h"

/* A stack has an activity if any of its frames does. */
enum python_activity {
    ACTIVITY_IMPORT = 1 << 0,
    ACTIVITY_WORKER = 1 << 1,       /* anything in a process that multiprocessing started */
    ACTIVITY_WORKER_START = 1 << 2, /* starting such processes, or ending them */
    ACTIVITY_LOADER_WAIT = 1 << 3,  /* asking a DataLoader's workers for a batch */
    ACTIVITY_LOADER_FETCH = 1 << 4, /* making a batch */
    ACTIVITY_LOADER_WORKER = 1 << 5,
    ACTIVITY_CHECKPOINT = 1 << 6,
    ACTIVITY_COLLECTIVE = 1 << 7,   /* an exchange with other ranks */
    ACTIVITY_STANDBY = 1 << 8,      /* on a condition, an event or a queue, or joining a thread */
    ACTIVITY_WORKER_SETUP = 1 << 9, /* a spawned worker loading the program and its job */
    ACTIVITY_BACKWARD = 1 << 10,    /* where DistributedDataParallel exchanges its gradients */
    ACTIVITY_COROUTINE = 1 << 11,   /* a step of an event loop's task, which holds up the others */
};

/* The first four are ids of the run's python_lines, or NO_ID. */
struct python_stack_meaning {
    uint32_t own;    /* the user's innermost line */
    uint32_t callee; /* the library's frame that it called */
    uint32_t
        module; /* in an import, the outermost library that is loaded, or else the user's file */
    uint32_t shown; /* `own`, or without that the innermost line that is in a file */
    unsigned activities;
};

/* By the id of the stack; for the caller to free. NULL if memory ran out. */
struct python_stack_meaning *python_stack_meanings(const struct run *run);

/* "train.py:12" */
void python_append_place(struct buffer *out, const struct python_line *line);

/* The name by which a file is imported, such as "torch.utils.data.dataloader", or its first part.
 */
void python_append_module(struct buffer *out, const struct python_line *line, bool whole);

#endif
