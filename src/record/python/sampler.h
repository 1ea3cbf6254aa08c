/* The thread that samples Python processes. These calls are for the main thread, and never wait. */
#ifndef RUNCHART_RECORD_PYTHON_SAMPLER_H
#define RUNCHART_RECORD_PYTHON_SAMPLER_H

#include "record/session/session.h"

struct python_sampler;

/* A process that may be a Python interpreter. */
struct python_candidate {
    pid_t pid;
    uint32_t task;
    int64_t start_ns;  /* from which its time may be put down to a line */
    bool named_python; /* so it is looked at again while it loads, and a refusal is worth a word */
    bool forked, runs_argument;
};

/* NULL if there is no thread or memory for it. `proc` is the open /proc. */
struct python_sampler *python_sampler_start(struct session *session, int proc);

/* Has the process sampled if it is an interpreter. Nothing happens if it is known to be one. */
void python_sampler_offer(struct python_sampler *sampler, const struct python_candidate *candidate);

/* The process has ended, or runs another program. */
void python_sampler_drop(struct python_sampler *sampler, pid_t pid);

/* Writes what is left, and frees it. It is left behind if a read hangs. Accepts NULL. */
void python_sampler_stop(struct python_sampler *sampler);

#endif
