/* The kernels and copies that a trace has for each GPU. Private to the figures. */
#ifndef RUNCHART_ANALYZE_FIGURES_GPU_WORK_H
#define RUNCHART_ANALYZE_FIGURES_GPU_WORK_H

#include "analyze/figures/gpus.h"

/* Fills in `work` and what follows it, for the GPUs that have any. Zero or -ENOMEM. */
int gpu_work_add_up(const struct run *run, gpu_totals_array *gpus);

/* 100 while a kernel runs, and 0 between. Zero or -ENOMEM. */
int gpu_work_activity(const struct run *run, const struct gpu_totals *gpu, struct curve *out);

#endif
