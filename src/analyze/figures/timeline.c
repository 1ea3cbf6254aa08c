#include "analyze/figures/timeline.h"

#include "analyze/figures/totals.h"
#include "base/clock.h"

/* A process that starts others mostly waits for them, and a span holds the spans inside it. */
static bool counts_as_work(const struct run *run, const struct task *task, bool has_children)
{
    if ((task->flags & TASK_NOT_WORK) || task_is_on_gpu(task))
        return false;
    if (task->kind == TASK_SPAN)
        return task->parent == NO_ID || run->tasks.items[task->parent].kind != TASK_SPAN;
    return !has_children;
}

int timeline_concurrency(const struct run *run, struct curve *out)
{
    bool *has_children = calloc(run->tasks.count + 1, sizeof(bool));
    interval_array work = {0};
    bool ok = has_children != NULL;

    for (size_t id = run->tasks.count; ok && id-- > 0;) {
        const struct task *task = &run->tasks.items[id];
        if (task->parent != NO_ID)
            has_children[task->parent] = true;
        if (counts_as_work(run, task, has_children[id]))
            ok = ARRAY_PUSH(&work, (struct interval){task->start_ns, task->end_ns, 1});
    }
    int rc = ok ? curve_from_tasks(run, &work, out) : -ENOMEM;
    ARRAY_FREE(&work);
    free(has_children);
    return rc;
}

static int host_cores(const struct run *run, struct curve *out)
{
    ARRAY(struct curve) parts = {0};
    int rc = 0;

    for (uint32_t id = 0; rc == 0 && (id = run_find_track(run, TRACK_HOST, id)) != NO_ID; id++) {
        double cpus = run_fact_number(run, id, FACT_CPUS);
        if (!(cpus > 0))
            continue;
        if (!ARRAY_PUSH(&parts, (struct curve){0})) {
            rc = -ENOMEM;
            break;
        }
        struct curve *part = &parts.items[parts.count - 1];
        rc = curve_outline(run, run_series(run, id, METRIC_HOST_CPU_BUSY), OUTLINE_POINTS, part);
        curve_scale(part, cpus / 100);
    }
    int summed = curve_sum(parts.items, parts.count, out);
    ARRAY_FREE(&parts);
    return rc < 0 ? rc : summed;
}

static int find_cores(const struct run *run, struct timeline *out)
{
    struct curve *cores = &out->cores;
    int rc = curve_from_tracks(run, TRACK_TREE, METRIC_CPU_TIME, cores);

    out->cores_source = TIMELINE_TREE;
    if (rc == 0 && cores->points.count < 2) {
        out->cores_source = TIMELINE_HOST;
        rc = host_cores(run, cores);
    }
    if (rc == 0 && cores->points.count < 2) {
        out->cores_source = TIMELINE_TASKS;
        rc = timeline_concurrency(run, cores);
    }
    if (cores->points.count < 2)
        out->cores_source = TIMELINE_NONE;
    return rc;
}

static int find_memory(const struct run *run, struct timeline *out)
{
    int rc = curve_from_tracks(run, TRACK_TREE, METRIC_MEMORY, &out->memory);

    out->memory_source = TIMELINE_TREE;
    if (rc == 0 && out->memory.points.count == 0) {
        out->memory_source = TIMELINE_HOST;
        rc = curve_from_tracks(run, TRACK_HOST, METRIC_HOST_MEMORY_USED, &out->memory);
    }
    if (out->memory.points.count == 0)
        out->memory_source = TIMELINE_NONE;
    return rc;
}

/* The sum of a fact over the tracks of a kind; NaN unless every one has it. */
static double fact_sum(const struct run *run, enum track_kind kind, const char *key)
{
    double sum = 0;

    for (uint32_t id = 0; (id = run_find_track(run, kind, id)) != NO_ID; id++)
        sum += run_fact_number(run, id, key);
    return sum > 0 ? sum : NAN;
}

int timeline_build(const struct run *run, struct timeline *out)
{
    double cgroup_bytes = fact_sum(run, TRACK_TREE, FACT_MEMORY_LIMIT_BYTES);

    *out = (struct timeline){
        .core_limit =
            fmin(fact_sum(run, TRACK_TREE, FACT_CPU_LIMIT), fact_sum(run, TRACK_HOST, FACT_CPUS)),
        .memory_limit = fmin(cgroup_bytes, fact_sum(run, TRACK_HOST, FACT_MEMORY_BYTES)),
    };
    out->memory_limit_is_cgroup = out->memory_limit == cgroup_bytes;
    int rc = find_cores(run, out);
    out->is_machine = out->cores_source == TIMELINE_HOST || run_fact(run, NO_ID, FACT_WHOLE_SYSTEM);
    if (rc == 0)
        rc = find_memory(run, out);
    if (rc < 0)
        timeline_free(out);
    return rc;
}

void timeline_free(struct timeline *timeline)
{
    curve_free(&timeline->cores);
    curve_free(&timeline->memory);
}

int64_t task_cpu_in_run(const struct run *run, uint32_t id)
{
    const struct task *task = &run->tasks.items[id];

    /* A recorder counts from when it attached, but a boot's log holds totals since the start. */
    if (task->start_ns > run->outcome.start_ns || run_fact(run, NO_ID, FACT_CAPTURE))
        return task->cpu_ns;
    const struct run_series *series = run_series(run, run_task_track(run, id), METRIC_CPU_TIME);

    if (!series || !(task->flags & TASK_ESTIMATED) ||
        series->readings.first_ns > run->outcome.start_ns)
        return task->cpu_ns;
    double rise_ns = counter_rise(run, series, run->outcome.start_ns, INT64_MAX);
    return MIN(task->cpu_ns, known_from_double(fmax(rise_ns, 0)));
}

double task_cpu_between(const struct run *run, uint32_t id, int64_t from_ns, int64_t to_ns)
{
    const struct task *task = &run->tasks.items[id];

    if (task->end_ns < from_ns || task->start_ns > to_ns)
        return known(task->cpu_ns) ? 0 : NAN;
    if (task->start_ns >= from_ns && task->end_ns <= to_ns && known(task->cpu_ns))
        return (double)task_cpu_in_run(run, id);
    const struct run_series *series = run_series(run, run_task_track(run, id), METRIC_CPU_TIME);
    double cpu_ns = counter_rise(run, series, from_ns, to_ns);
    if (!isnan(cpu_ns))
        return cpu_ns;
    return known_to_double(task->cpu_ns) * (double)task_overlap_ns(task, from_ns, to_ns) /
           (double)MAX(task_duration_ns(task), 1);
}

int64_t run_interval_ns(const struct run *run)
{
    double interval_ns = run_fact_number(run, NO_ID, FACT_INTERVAL_NS);

    return interval_ns >= 1 ? (int64_t)fmin(interval_ns, 3600e9) : 100 * NS_PER_MS;
}
