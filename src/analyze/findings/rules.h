/* The rules behind findings, and what they share. Each rule returns zero or -ENOMEM. */
#ifndef RUNCHART_ANALYZE_FINDINGS_RULES_H
#define RUNCHART_ANALYZE_FINDINGS_RULES_H

#include "analyze/findings/findings.h"
#include "analyze/path/parts.h"
#include "base/clock.h"
#include "base/units.h"

#define SERIAL_CORES 1.3 /* up to which a run counts as being on one core */

enum {
    MOST_GPU_FINDINGS = 8,
};

typedef int finding_rule(const struct evidence *evidence, finding_array *out);

finding_rule find_timeouts, find_killed, find_straggler, find_lock_queues, find_waits,
    find_cpu_throttling, find_contention, find_oversubscription, find_serial_configure,
    find_tiny_processes, find_repeated_commands, find_serial_runners, find_kernel_time, find_loops,
    find_serial_compressors, find_slowest_stage, find_serial_and_idle, find_gpu_idle,
    find_gpu_throttling, find_memory_growth, find_memory_peak;
finding_rule find_worker_restarts, find_loader_waits, find_checkpoints, find_gil_queues,
    find_native_threads, find_slow_imports, excuse_imports, excuse_growth_in_imports,
    find_copied_pages, name_python_lines;

finding_rule find_long_step;

/* Those that only a trace can answer. */
finding_rule find_communication, find_gpu_starved, find_slow_loader, find_slow_step,
    find_top_kernels, find_compile_costs, find_bazel_delays;

/* Whether a stretch of this length matters in this run. */
bool worth_naming(const struct evidence *evidence, int64_t length_ns);

/* Whether the finding's stretch is worth naming, and its saving meaningful. */
bool worth_advising(const struct evidence *evidence, const struct finding *finding);

/* Whether the run is a recording that is long enough for the rules about its commands. */
static inline bool has_path_of_processes(const struct evidence *evidence)
{
    return evidence->subtrees->path_ns && evidence->totals->main_kind == TASK_PROCESS &&
           worth_naming(evidence, evidence->totals->duration_ns);
}

/* Adds one to the key's count, and gives the new count. False if memory ran out. */
static inline bool count_one(struct map *counts, uint64_t key, uint64_t *count)
{
    uint64_t *sum = map_ensure(counts, key, 0);

    *count = sum ? ++*sum : 0;
    return sum != NULL;
}

/* Adds the finding. Its saving is held to its cost. */
int findings_add(finding_array *findings, struct finding finding);

/* A finding with the time and tasks of a part of the path, all of which could be saved. */
struct finding finding_of_part(enum finding_kind kind, const struct path_part *part);

/* Makes the task the finding's first. */
void finding_put_first(struct finding *finding, uint32_t id);

static inline bool segment_is_open(const struct evidence *evidence,
                                   const struct path_segment *segment)
{
    return !evidence->is_explained[segment - evidence->path->segments.items];
}

/* A segment in which a task computed or was ready to, and which no rule has explained yet. */
static inline bool segment_is_open_work(const struct evidence *evidence,
                                        const struct path_segment *segment)
{
    return segment->task != NO_ID && segment->cause <= CAUSE_CPU_WAIT &&
           segment_is_open(evidence, segment);
}

/* Marks as explained the segments that have the key, or that lie between two times. */
void explain_part(const struct evidence *evidence, path_key *key_of, const void *context,
                  uint64_t key);
void explain_between(const struct evidence *evidence, int64_t from_ns, int64_t to_ns);

/* The share of a stretch that earlier rules have explained. */
double explained_share(const struct evidence *evidence, int64_t from_ns, int64_t to_ns);

/* The mean of the cores that the run used while the path was in the segments with the key. */
double cores_during(const struct evidence *evidence, path_key *key_of, const void *context,
                    uint64_t key);

/* What work on one core could save on all that are free, where the run uses `cores` in all. */
int64_t saving_on_free_cores(const struct evidence *evidence, int64_t length_ns, double cores);

/* The stage of a pipeline that waited longest for the finding's task, if it did much; or NO_ID. */
uint32_t find_waiting_stage(const struct evidence *evidence, const struct finding *finding);

/* The rise of a counter over the whole lives of the finding's tasks, or NaN. */
double tasks_counter_total(const struct run *run, const struct finding *finding,
                           enum metric metric);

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
