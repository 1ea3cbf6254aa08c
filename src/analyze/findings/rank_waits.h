/* Tells a rank that waits for the others from one that works, where CPU time cannot. */
#ifndef RUNCHART_ANALYZE_FINDINGS_RANK_WAITS_H
#define RUNCHART_ANALYZE_FINDINGS_RANK_WAITS_H

#include "analyze/findings/findings.h"

/* For each stack of the profile, whether it is in MPI or Gloo; for the caller to free. Or NULL. */
bool *stacks_in_communication(const struct run *run);

/* The share of a stretch that a Python process spent in exchanges; NaN if it has too few samples.
 */
double python_communication_share(const struct evidence *evidence, uint32_t task, int64_t from_ns,
                                  int64_t to_ns);

/* Flags the run's equal cells in which the task slept, or waited for a disk or the like. */
void flag_own_waits(const struct run *run, uint32_t task, bool *flags, size_t count);

#endif
