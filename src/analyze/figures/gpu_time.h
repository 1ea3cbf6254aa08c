/* What a GPU's time went to, by the kernels and copies of a trace. */
#ifndef RUNCHART_ANALYZE_FIGURES_GPU_TIME_H
#define RUNCHART_ANALYZE_FIGURES_GPU_TIME_H

#include "model/run.h"

/* Each is a union, since streams overlap. All are UNKNOWN where there is no GPU to tell of. */
struct gpu_time {
    int64_t compute_ns, communication_ns;
    int64_t exposed_ns; /* of the communication, while no compute kernel ran */
    int64_t copy_ns;    /* copies and fills */
    int64_t idle_ns;    /* with neither a kernel nor a copy */
};

#define GPU_TIME_UNKNOWN ((struct gpu_time){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN})

struct gpu_window {
    int64_t start_ns, end_ns;
    uint32_t task; /* the span that it stands for, or NO_ID */
    struct gpu_time time;
};

static inline int64_t gpu_window_ns(const struct gpu_window *window)
{
    return window->end_ns - window->start_ns;
}

/* A kernel that exchanges data with other GPUs, and waits for them to do so. */
bool kernel_name_communicates(const char *name);

static inline bool kernel_communicates(const struct task *task)
{
    return task->kind == TASK_GPU_KERNEL && kernel_name_communicates(task->name);
}

/* Fills in the time of windows that are in order and apart, from work that is by start. */
void gpu_time_split(const struct run *run, const id_array *work, struct gpu_window *windows,
                    size_t count);

#endif
