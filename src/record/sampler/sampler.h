/* Samples the tree's processes at each tick, and finds those that no tier reports. */
#ifndef RUNCHART_RECORD_SAMPLER_H
#define RUNCHART_RECORD_SAMPLER_H

#include "record/memory/memory.h"
#include "record/os/procfs.h"
#include "record/sampler/process_series.h"
#include "record/tree/account.h"

extern const struct source sampler_source;

struct sampled {
    int64_t clock_ns;     /* its CPU clock when it was last read in full */
    int64_t own_cpu_ns;   /* its use in the run at that reading */
    int64_t refresh_ns;   /* when to read it again even if that has not moved */
    int64_t active_ns;    /* the latest tick at which it had used CPU; 0 before the first */
    int64_t looked_at_ns; /* the latest tick that saw it alive */
    int64_t threads;
    char state;
    struct process_series series;
};

extern const struct process_state_type sampled_state;

/* NULL until a sample has seen the process. */
static inline struct sampled *sampled_of(const struct process *process)
{
    return process_state(process, &sampled_state);
}

#endif
