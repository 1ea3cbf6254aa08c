/* What a run cost in all, and which tasks cost most. Integers may be UNKNOWN, and doubles NaN. */
#ifndef RUNCHART_ANALYZE_FIGURES_TOTALS_H
#define RUNCHART_ANALYZE_FIGURES_TOTALS_H

#include "analyze/figures/timeline.h"

struct totals {
    int64_t duration_ns;
    int64_t cpu_ns;
    int64_t attributed_cpu_ns; /* the sum of the tasks' own */
    int64_t short_children_cpu_ns;
    int64_t read_bytes, write_bytes;
    int64_t peak_memory_bytes, peak_memory_time_ns;
    bool peak_is_estimated;
    int64_t peak_memory_min_bytes, peak_memory_max_bytes; /* only of an estimate */
    int64_t task_count, failed_count, unfinished_count, estimated_count;
    int64_t without_arguments_count, without_status_count; /* of processes that finished */
    enum task_kind main_kind; /* the kind that most tasks have; GPU work counts as spans */
};

/* The outcome's figures, and where it has none, those of the trees' series or of the tasks. */
void totals_compute(const struct run *run, const struct timeline *timeline, struct totals *out);

static inline double totals_mean_cores(const struct totals *totals)
{
    return totals->duration_ns > 0 ? known_to_double(totals->cpu_ns) / (double)totals->duration_ns
                                   : NAN;
}

/* Over all the hosts of a run. */
struct host_totals {
    int64_t cpus;
    int64_t memory_bytes;
    double cpu_busy_pct, cpu_iowait_pct, cpu_steal_pct;
    int64_t peak_memory_bytes;
    int64_t disk_read_bytes, disk_write_bytes;
};

int host_totals_compute(const struct run *run, struct host_totals *out); /* zero or -ENOMEM */

enum {
    TOP_COUNT = 10
};

/* The tasks with the largest values, largest first; of equals, the one offered first. */
struct top_tasks {
    uint32_t ids[TOP_COUNT];
    int64_t values[TOP_COUNT];
    size_t count;
};

/* Ignores an UNKNOWN value. */
void top_tasks_offer(struct top_tasks *top, uint32_t id, int64_t value);

/* The tasks that share a name, a group or a category. */
struct task_total {
    const char *name;
    int64_t count, failed_count;
    int64_t duration_ns; /* summed; a span inside another of the same key counts once */
    int64_t self_ns;     /* summed, each span without the spans inside it */
    int64_t cpu_ns, read_bytes, write_bytes;
    int64_t peak_rss_bytes; /* of the largest */
    int64_t short_children_cpu_ns;
};

typedef ARRAY(struct task_total) task_total_array;

static inline struct task_total task_total_blank(const char *name)
{
    return (struct task_total){name, 0, 0, 0, 0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}

static inline int64_t task_total_placed_cpu_ns(const struct task_total *total)
{
    return known_sum(total->cpu_ns, total->short_children_cpu_ns);
}

void task_total_add(struct task_total *sum, const struct task_total *part);

enum task_key {
    TASK_KEY_NAME,
    TASK_KEY_GROUP,
    TASK_KEY_CATEGORY,
};

/*
 * Sorted by CPU time with that of short children, or else by self_ns. Leaves out GPU work, waits,
 * and tasks that lack the key. The caller frees the array, whatever is returned: zero or -ENOMEM.
 */
int totals_by(const struct run *run, enum task_key key, task_total_array *out);

static inline bool task_is_on_gpu(const struct task *task)
{
    return task->kind == TASK_GPU_KERNEL || task->kind == TASK_GPU_COPY;
}

#endif
