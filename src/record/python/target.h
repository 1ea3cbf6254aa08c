/* One Python process that is being sampled. For the sampler's thread alone. */
#ifndef RUNCHART_RECORD_PYTHON_TARGET_H
#define RUNCHART_RECORD_PYTHON_TARGET_H

#include "record/python/thread.h"
#include "record/python/timeline.h"
#include "record/python/wait_query.h"

struct target {
    pid_t pid;
    uint32_t task;
    bool forked;
    struct reader reader;
    struct proc_files *files;
    struct wait_query *query;

    /* The rest starts at zero. */
    pid_t own_pid; /* as it knows itself */
    struct asyncio asyncio;
    ARRAY(struct sampled_thread *) threads;
    struct map thread_by_own_id;
    python_thread_array states;
    int memory_fd;
    int64_t sampled_ns, resident_bytes, cpu_ns;
    int idle_rounds;
};

/* Once its reader has been set up. The first sample will stand for the time from `from_ns`. */
void target_begin(struct target *target, int64_t from_ns);

/* Takes a sample of every thread. Returns whether any had run since the last. */
bool target_sample(struct target *target, int64_t now_ns, int64_t period_ns);

/* Writes what is left, and frees what target_begin and the reader hold. */
void target_end(struct target *target);

#endif
