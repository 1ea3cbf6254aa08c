/* Everything that the views say about a run, worked out once. */
#ifndef RUNCHART_ANALYZE_SUMMARY_SUMMARY_H
#define RUNCHART_ANALYZE_SUMMARY_SUMMARY_H

#include "analyze/figures/gpu_processes.h"
#include "analyze/figures/hottest.h"
#include "analyze/figures/phase_groups.h"
#include "analyze/findings/findings.h"
#include "analyze/path/parts.h"
#include "analyze/summary/sizing.h"
#include "analyze/tasks/label.h"

/* One recording of a merged run. Integers may be UNKNOWN. */
struct rank_totals {
    struct outcome outcome; /* its track is the tree */
    const char *host;       /* or NULL */
    const char *source;     /* the name of an imported input, or NULL */
    int64_t rank;
    int64_t task_count, failed_count;
};

static inline int64_t rank_wall_ns(const struct rank_totals *rank)
{
    return rank->outcome.flags & OUTCOME_UNTIMED ? UNKNOWN
                                                 : rank->outcome.end_ns - rank->outcome.start_ns;
}

struct summary {
    const struct run *run;
    const char *input_name; /* which the caller may set, to head a run without a title */
    struct labels *labels;
    struct timeline timeline;
    struct totals totals;
    struct host_totals host;
    struct top_tasks top_cpu, top_memory, top_duration;
    struct top_tasks slowest; /* as top_duration, less processes that only waited for children */
    struct top_tasks failed;  /* the first whose failure reached the top, or else the first */
    task_total_array by_name, by_group, by_category;
    ARRAY(const char *) hosts;       /* their names */
    ARRAY(struct rank_totals) ranks; /* by host, then rank; empty unless the run is a merge */
    bool has_ranks;                  /* whether a launcher numbered any of them */
    gpu_totals_array gpus;
    struct gpu_processes gpu_processes;
    struct allocator_totals allocator;
    phase_array phases;
    phase_group_array phase_groups;
    struct profile profile; /* of the first event */
    struct hottest hottest;
    struct steps steps;
    struct training training;
    struct compiles compiles;
    struct path path;
    path_part_array waited_for;
    scaling_array scaling;
    struct sizing sizing;
    int64_t work_ns; /* the CPU time, or in a build log without one the steps' time; or UNKNOWN */
    struct python_figures python;
    uint32_t failure; /* the task that failed the run, or NO_ID */
    finding_array findings;
    ARRAY(const char *) warnings; /* the run's own, then those of the analysis */
    struct pool texts;
};

/* The run must outlive the summary. */
int summary_build(const struct run *run, struct summary **out, struct error *err);
void summary_free(struct summary *summary);

#endif
