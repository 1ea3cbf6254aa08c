/* Pieces of the sentences about GPUs in a trace. As in phrases.h, names stand between backticks. */
#ifndef RUNCHART_REPORT_WORDING_TRAINING_H
#define RUNCHART_REPORT_WORDING_TRAINING_H

#include "report/wording/phrases.h"

/* A kernel's name without its return type and parameters, which would crowd it out. */
void say_kernel_name(struct buffer *text, const char *name);

/* The same without the arguments of its template either, and between backticks. */
void say_kernel(struct buffer *text, const char *name);

/* "`gemm` (41%, from `aten::mm`)" */
void say_top_kernel(struct buffer *text, const struct gpu_totals *gpu,
                    const struct kernel_total *kernel);

/* "GPU 0", "GPU 0 on rank 3", or without a GPU "rank 3" or "process 4711". */
void say_loop(struct buffer *text, const struct summary *summary, const struct training_loop *loop);

/* "420 ms (40% of its 6 steps)" */
void say_share_of_loop(struct buffer *text, const struct training_loop *loop, int64_t length_ns);

#endif
