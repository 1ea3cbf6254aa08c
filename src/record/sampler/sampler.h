/* Samples the tree's processes at each tick, and finds those that no tier reports. */
#ifndef RUNCHART_RECORD_SAMPLER_H
#define RUNCHART_RECORD_SAMPLER_H

#include "record/os/procfs.h"
#include "record/sampler/memory.h"
#include "record/sampler/process_series.h"
#include "record/tree/state.h"

extern const struct source sampler_source;

struct sampled {
    int64_t clock_ns;     /* its CPU clock when it was last read in full */
    int64_t refresh_ns;   /* when to read it again even if that has not moved */
    int64_t active_ns;    /* the latest tick at which it had used CPU; 0 before the first */
    int64_t looked_at_ns; /* the latest tick that saw it alive */
    int64_t stack_start;
    int64_t threads;
    char state;
    bool exec_checked;
    struct footprint memory;
    struct traces traces;
};

struct discovery {
    pid_array pids;
    bool has_children_files; /* otherwise all of /proc has to be searched */
    int64_t previous_ns;     /* the last search, before which no new process began */
};

void discovery_init(struct discovery *discovery, const struct tree *tree);

/* Adds the processes that run already, for --pid or --system, and notes what they used so far. */
int discovery_add_running(struct discovery *discovery, struct tree *tree, struct error *err);

/* The same again at the first tick, since a tier can take a tenth of a second to open. */
void discovery_begin(struct discovery *discovery, struct tree *tree);

/* Adds the children of one process. */
void discovery_add_children(struct discovery *discovery, struct tree *tree, struct process *parent);

/* Adds what no parent lists: orphans, and for --system everything. */
void discovery_add_others(struct discovery *discovery, struct tree *tree);

/* Adds one process, zombie or not. NULL if it is gone, or one of the recorder's own. */
struct process *discovery_add(struct tree *tree, pid_t pid, int64_t not_before_ns);

/* Reads the process's counters into its account. `clock_ns` is its CPU clock, or UNKNOWN. */
void sampler_read_account(const struct tree *tree, struct process *process,
                          const struct proc_stat *stat, int64_t clock_ns);

#endif
