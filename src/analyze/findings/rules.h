/* The rules behind findings, and what they share. Each rule returns zero or -ENOMEM. */
#ifndef RUNCHART_ANALYZE_FINDINGS_RULES_H
#define RUNCHART_ANALYZE_FINDINGS_RULES_H

#include "analyze/findings/findings.h"
#include "base/clock.h"
#include "base/units.h"

enum {
    MOST_GPU_FINDINGS = 8,
};

int find_killed(const struct evidence *evidence, finding_array *out);
int find_serial_and_idle(const struct evidence *evidence, finding_array *out);
int find_memory_peak(const struct evidence *evidence, finding_array *out);
int find_memory_growth(const struct evidence *evidence, finding_array *out);
int find_cpu_throttling(const struct evidence *evidence, finding_array *out);
int find_contention(const struct evidence *evidence, finding_array *out);
int find_gpu_throttling(const struct evidence *evidence, finding_array *out);
int find_gpu_idle(const struct evidence *evidence, finding_array *out);

/* Whether a stretch of this length matters in this run. */
bool worth_naming(const struct evidence *evidence, int64_t length_ns);

/* "12.4 s (31% of the run)" */
void say_length(struct buffer *text, const struct evidence *evidence, int64_t length_ns);

/* "`cc1 src/parser.c`", and in a merged run its rank. */
void say_task(struct buffer *text, const struct evidence *evidence, uint32_t task);

/* " on rank 3" for a track of a merged run, and otherwise nothing. */
void say_rank(struct buffer *text, const struct run *run, uint32_t track);

/* "GPU 0", and in a run on several hosts, which. */
void say_gpu(struct buffer *text, const struct evidence *evidence, const struct gpu_totals *gpu);

/* Offers each task with the CPU time that it used in the finding's range. */
void involve_busiest(const struct run *run, struct finding *finding);

/* Takes a later stretch into a finding whose start_ns begins as UNKNOWN, at a share of its cost. */
void finding_extend(struct finding *finding, int64_t start_ns, int64_t end_ns, double share);

/* Cuts the run into `count` equal cells, and gives the curve's mean in each, or NaN. */
void cell_means(const struct run *run, const struct curve *curve, double *means, size_t count);
int series_cell_means(const struct run *run, uint32_t track, enum metric metric, double *means,
                      size_t count);
int64_t cell_start_ns(const struct run *run, size_t cell, size_t count);

/* Of the findings from `first` on, keeps the `most` that cost most, in that order. */
int keep_costliest(finding_array *findings, size_t first, size_t most);

#endif
