/* A trace of training or inference: its steps, and which thread fed which GPU. */
#ifndef RUNCHART_ANALYZE_TRACE_TRAINING_H
#define RUNCHART_ANALYZE_TRACE_TRAINING_H

#include "analyze/figures/gpus.h"
#include "analyze/trace/spans.h"

/*
 * A GPU and the thread that drives it, either of which may be missing. Where one thread drives
 * several GPUs, each has a loop, and that of the busiest has the steps.
 */
struct training_loop {
    const struct gpu_totals *gpu; /* or NULL */
    uint32_t thread;              /* a track, or NO_ID */
    /* From the first step to the last, so without any warm-up; or else over all the GPU's work. */
    struct gpu_window whole;
    ARRAY(struct gpu_window) steps;
    const struct gpu_window *usual_step; /* of median length, or NULL */
};

struct training_step {
    const struct training_loop *loop;
    const struct gpu_window *window;
};

/* All empty for a run with neither steps nor kernels. */
struct training {
    struct trace_spans spans;
    uint32_t *launches; /* by task: the call that launched a kernel or copy, or NO_ID */
    ARRAY(struct training_loop) loops;
    ARRAY(struct training_step) steps; /* of all loops, by start */
};

/* Also names the operators of the GPUs' top kernels. Zero or -ENOMEM; free it in either case. */
int training_build(const struct run *run, gpu_totals_array *gpus, struct training *out);
void training_free(struct training *training);

static inline uint32_t training_launch(const struct training *training, uint32_t work)
{
    return work == NO_ID || !training->launches ? NO_ID : training->launches[work];
}

/*
 * The loop that the run's length depends on, or NULL. Of those with a GPU, it is the one that waits
 * least in collectives, or else the last to end.
 */
const struct training_loop *training_critical_loop(const struct training *training);

#endif
