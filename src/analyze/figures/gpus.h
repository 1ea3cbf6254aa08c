/* What each GPU did. Integers may be UNKNOWN, and doubles NaN. */
#ifndef RUNCHART_ANALYZE_FIGURES_GPUS_H
#define RUNCHART_ANALYZE_FIGURES_GPUS_H

#include "analyze/figures/gpu_time.h"
#include "analyze/figures/totals.h"

enum {
    GPU_IDLE_BELOW_PCT = 10
};

struct kernel_total {
    const char *name;
    int64_t count, total_ns;
    const char *operator_name; /* that launched most of it, or NULL; see trace/training.h */
    int64_t operator_ns;
};

struct gpu_totals {
    uint32_t track;
    int64_t index;
    const char *name; /* or NULL */
    const char *host; /* or NULL */
    bool is_instance; /* a MIG instance, which is part of another GPU in the list */
    bool may_be_used; /* a whole GPU, unless the run's processes were seen only on others */
    bool is_in_use;   /* they were seen on it, or on one of its MIG instances */
    double mean_utilization_pct, max_utilization_pct;
    bool mean_is_plain; /* one reading, or no times, so the mean is not weighted */
    int64_t peak_memory_bytes, memory_bytes;
    double energy_j;
    bool energy_is_estimated; /* integrated from power readings */
    double mean_power_w, max_temperature_c;

    /* From a trace. */
    id_array work;   /* its kernels and copies, by start */
    int64_t busy_ns; /* the union of the kernels, without copies */
    struct gpu_time time;
    int64_t kernel_count;
    struct kernel_total top_kernels[TOP_COUNT];
    size_t top_kernel_count;
};

typedef ARRAY(struct gpu_totals) gpu_totals_array;

/* By host, then index. Zero or -ENOMEM; free it in either case. */
int gpus_compute(const struct run *run, gpu_totals_array *out);
void gpus_free(gpu_totals_array *gpus);

/* The next of its top kernels that is no collective, from the first if `after` is NULL. Or NULL. */
const struct kernel_total *gpu_top_compute_kernel(const struct gpu_totals *gpu,
                                                  const struct kernel_total *after);

/* The peaks of PyTorch's allocator, in the process or on the device with most. Or UNKNOWN. */
struct allocator_totals {
    int64_t allocated_bytes, reserved_bytes;
};

struct allocator_totals gpus_allocator(const struct run *run);

/* A GPU's utilization in percent: its readings, or else 100 while a kernel runs and 0 between. */
int gpu_activity(const struct run *run, const struct gpu_totals *gpu, struct curve *out);

/*
 * 1 while a GPU is known to be at work, and otherwise 0 or unknown. A card without utilization, as
 * under MIG, is at work only if the run's processes were seen on it, and while they hold memory.
 */
int gpu_at_work(const struct run *run, const struct gpu_totals *gpu, struct curve *out);

#endif
