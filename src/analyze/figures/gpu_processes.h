/* Which processes used the GPUs most. */
#ifndef RUNCHART_ANALYZE_FIGURES_GPU_PROCESSES_H
#define RUNCHART_ANALYZE_FIGURES_GPU_PROCESSES_H

#include "analyze/figures/totals.h"

struct gpu_process_totals {
    uint32_t task;
    int64_t peak_memory_bytes;   /* on all GPUs together, or UNKNOWN */
    double mean_utilization_pct; /* while it was listed, or NaN */
};

struct gpu_processes {
    struct gpu_process_totals top[TOP_COUNT]; /* by memory, then by utilization */
    size_t count;
};

/* Zero or -ENOMEM. */
int gpu_processes_compute(const struct run *run, struct gpu_processes *out);

#endif
