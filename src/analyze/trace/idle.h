/* Goes through a GPU's time, and says for each moment without a kernel what it was waiting for. */
#ifndef RUNCHART_ANALYZE_TRACE_IDLE_H
#define RUNCHART_ANALYZE_TRACE_IDLE_H

#include "analyze/trace/training.h"

enum idle_cause {
    IDLE_LOADER,
    IDLE_SYNC,         /* a call that waited for the GPU, and so let its queue run empty */
    IDLE_COPY,         /* between the host and the GPU */
    IDLE_TINY_KERNELS, /* which end sooner than the next can be launched */
    IDLE_LONG_CALL,    /* of CUDA, such as an allocation */
    IDLE_HOST,         /* any other work of the CPU, or nothing that the trace shows */
    IDLE_CAUSE_COUNT,
    IDLE_NOT = IDLE_CAUSE_COUNT,
};

struct gpu_moment {
    int64_t start_ns, end_ns;
    enum idle_cause cause;
    uint32_t task;   /* the GPU's kernel or copy, or else the CPU's innermost span; or NO_ID */
    uint32_t blamed; /* the loader, call, copy or kernel that the cause names; or NO_ID */
};

typedef void gpu_moment_visitor(void *context, const struct gpu_moment *moment);

/* The moments come in order, and cover the window. Without a GPU, they are those of the thread. */
void idle_walk(const struct training *training, const struct training_loop *loop,
               const struct gpu_window *window, gpu_moment_visitor *visit, void *context);

void idle_add_up(const struct training *training, const struct training_loop *loop,
                 int64_t by_cause_ns[IDLE_CAUSE_COUNT]);

#endif
