/* The figures of all the GPUs of a run together, which head the page and the pictures. */
#ifndef RUNCHART_REPORT_LAYOUT_ALL_GPUS_H
#define RUNCHART_REPORT_LAYOUT_ALL_GPUS_H

#include "analyze/figures/gpus.h"

/* Integers may be UNKNOWN, and doubles NaN. */
struct all_gpus {
    size_t measured_count; /* those whose utilization is known */
    double mean_utilization_pct;
    int64_t peak_memory_bytes; /* of the fullest */
    int64_t busy_ns;
    double energy_j;
    bool energy_is_estimated;
};

/* MIG instances are left out, since their GPUs count them. */
struct all_gpus gpus_add_up(const gpu_totals_array *gpus);

/* A trace has no readings of utilization, but its kernels say when each GPU was busy. */
static inline bool gpu_is_known_by_kernels(const struct run *run, const struct gpu_totals *gpu)
{
    return gpu->kernel_count > 0 && !run_series(run, gpu->track, METRIC_GPU_UTILIZATION);
}

#endif
