/* The counters that explain time in the kernel. They are written about once a second. */
#ifndef RUNCHART_RECORD_SAMPLER_KERNEL_COUNTERS_H
#define RUNCHART_RECORD_SAMPLER_KERNEL_COUNTERS_H

#include "record/os/procfs.h"
#include "record/tree/tree.h"

enum {
    TREE_COUNTERS = 2
};

/* Those of the whole tree, short children included. A zeroed one is ready. */
struct kernel_counters {
    int64_t sum[TREE_COUNTERS], written[TREE_COUNTERS];
    uint32_t series[TREE_COUNTERS];
    int64_t written_ns;
};

void kernel_counters_read(struct kernel_counters *counters, struct tree *tree,
                          struct process *process, const struct proc_stat *stat, int64_t now_ns);

/* The process has ended, or the recording has: writes its last reading. */
void kernel_counters_end(struct kernel_counters *counters, struct tree *tree,
                         struct process *process);

void kernel_counters_write_tree(struct kernel_counters *counters, struct tree *tree,
                                int64_t now_ns);

#endif
