/* CPU time and I/O: of each process, and of the whole tree with everything counted once. */
#ifndef RUNCHART_RECORD_TREE_ACCOUNT_H
#define RUNCHART_RECORD_TREE_ACCOUNT_H

#include "record/os/procfs.h"
#include "record/tree/tree.h"

/* Reads the process's counters, beside a `stat` just read. `clock_ns` is its CPU clock, or UNKNOWN.
 */
void account_read(struct tree *tree, struct process *process, const struct proc_stat *stat,
                  int64_t clock_ns);

/* Takes a reading of the process's CPU clock alone. */
void account_note_cpu(struct tree *tree, struct process *process, int64_t clock_ns);

/* Takes a reading of the CPU time of the children that it has reaped. */
void account_note_reaped_cpu(struct tree *tree, struct process *process, int64_t reaped_cpu_ns);

/* The latest reading of its CPU clock, by anybody; 0 before the first. */
int64_t account_cpu_clock_ns(const struct process *process);

/* What the kernel counts for its reaped children beyond what their tasks have; or UNKNOWN. */
int64_t account_short_children_cpu_ns(const struct process *process);

/* The process has been reaped: its share passes to its parent, as in the kernel's counters. */
void account_pass_on(struct tree *tree, struct process *process);

/* What the process itself has used since the recording began. */
struct usage account_own_usage(const struct process *process);

/* What the tree has used so far. */
struct usage account_total(const struct tree *tree);

/* The CPU time that the live processes have used since they were last read, so is not in that. */
int64_t account_unread_cpu_ns(const struct tree *tree);

/* The part of the total which is in the counters of the live processes. */
struct usage account_live_total(const struct tree *tree);

/* The sum of the own use of every process, live or ended. */
struct usage account_attributed(const struct tree *tree);

/* The part of that CPU time which is an estimate. */
int64_t account_estimated_cpu_ns(const struct tree *tree);

/* `total` without its I/O, if any of that is hidden from the recorder. */
struct usage account_known_part(const struct tree *tree, struct usage total);

#endif
