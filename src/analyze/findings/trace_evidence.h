/* The evidence of the findings that only a trace can give. */
#ifndef RUNCHART_ANALYZE_FINDINGS_TRACE_EVIDENCE_H
#define RUNCHART_ANALYZE_FINDINGS_TRACE_EVIDENCE_H

#include "analyze/trace/compiles.h"
#include "analyze/trace/excess.h"

/* Of the kinds from GPU_LOADER to COMMUNICATION, and of TOP_KERNELS. The task, if any, is what is
 * to blame. */
struct loop_evidence {
    const struct training_loop *loop;
    size_t other_count; /* of GPUs with the same trouble */
    int64_t task_ns;    /* the part of the cost that is due to the task and its like */
    int64_t count;      /* of tiny kernels, or of blocking calls */
    int64_t kernel_ns;  /* the tiny kernels' mean */
    uint32_t call;      /* a blocking call that the task or its like made, or NO_ID */
};

/* Of SLOW_STEP and LATE_RANK. */
struct excess_evidence {
    struct excess excess;
    size_t other_count; /* of other slow steps, or of the ranks that waited */
};

#endif
