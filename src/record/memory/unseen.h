/*
 * What programs used after they were last read, or without ever being seen. The kernel adds a
 * child's page faults to its parent's count when it is reaped, and no page comes without a fault.
 */
#ifndef RUNCHART_RECORD_MEMORY_UNSEEN_H
#define RUNCHART_RECORD_MEMORY_UNSEEN_H

#include "record/memory/footprint.h"

/* All but the first three are of the time since the last tick. */
struct unseen {
    struct tree *tree;
    int64_t page_bytes;
    int64_t reaped_faults;   /* of the recorder's own children; UNKNOWN if the tree is not those */
    int64_t recorder_faults; /* those, less what was seen of them */
    bool recorder_may_reap;
    int64_t faults;
    bool has_large_parent;    /* among those that reaped them */
    int64_t high_water_bytes; /* how far reported high-water marks lay above the last readings */

    /* Large forks that ended without running a program. */
    int64_t worker_count, concurrent_count, first_end_ns, copyable_bytes;
};

void unseen_init(struct unseen *unseen, struct tree *tree);

/* Takes in a process's counts. Returns the bytes of one page for each of its new faults. */
int64_t unseen_count_faults(struct unseen *unseen, const struct process *process,
                            struct process_memory *state, const struct proc_stat *stat);

/* What was seen of a process that has ended will come again in its parent's count. */
void unseen_credit_parent(struct unseen *unseen, const struct process *process);

/* A fork that could copy this much has ended. */
void unseen_note_worker(struct unseen *unseen, const struct process *process,
                        int64_t copyable_bytes);

/* At a tick: call it for each live process, and then unseen_take. */
void unseen_collect(struct unseen *unseen, struct process_memory *state);

struct unseen_bytes {
    int64_t most;    /* that the programs which ended can have added */
    int64_t workers; /* that forks among them held at once, if each of the faults was a copy */
    bool may_be_workers;
};
struct unseen_bytes unseen_take(struct unseen *unseen);

#endif
