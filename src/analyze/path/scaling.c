#include "analyze/path/scaling.h"

/* Cores share caches and clocks, so the same work takes more or less CPU time on more or fewer. */
#define CPU_TIME_MARGIN 0.15

enum {
    LEAST_LISTED_CORES = 16,
    MOST_LISTED_CORES = 1 << 16,
};

static bool has_threads_at_work(const struct task *task)
{
    return task->cpu_ns > task_duration_ns(task) + task_duration_ns(task) / 10;
}

/* Children that overlapped may be independent. Those that a script ran in turn stay in turn. */
static int64_t least_of_children(const struct path_sources *sources, const int64_t *least_ns,
                                 uint32_t parent)
{
    const struct task *tasks = sources->run->tasks.items;
    bool may_reorder =
        parent == NO_ID || steps_program(sources->steps, parent)->role == ROLE_JOB_RUNNER;
    size_t count;
    const uint32_t *children = family_children(sources->family, parent, &count);
    int64_t sum_ns = 0, group_ns = 0, group_start_ns = INT64_MAX;

    while (count-- > 0) {
        const struct task *child = &tasks[children[count]];
        if (!may_reorder && child->end_ns <= group_start_ns) {
            sum_ns = known_sum(sum_ns, group_ns);
            group_ns = 0;
        }
        group_ns = MAX(group_ns, least_ns[children[count]]);
        group_start_ns = MIN(group_start_ns, child->start_ns);
    }
    return known_sum(sum_ns, group_ns);
}

/* The longest chain of known edges. A step starts after those that it needs have ended. */
static int lengthen_by_edges(const struct path_sources *sources, struct subtrees *out)
{
    const struct run *run = sources->run;
    struct map last_needed = {0};
    uint32_t *earlier = malloc((run->edges.count + 1) * sizeof(*earlier));
    size_t count;
    const uint32_t *roots = family_children(sources->family, NO_ID, &count);
    bool ok = earlier != NULL;

    for (uint32_t i = 0; ok && i < run->edges.count; i++) {
        earlier[i] = (uint32_t)map_get(&last_needed, run->edges.items[i].after, NO_ID);
        ok = map_put(&last_needed, run->edges.items[i].after, i);
    }
    for (size_t i = 0; ok && run->edges.count > 0 && i < count; i++) {
        const struct task *task = &run->tasks.items[roots[i]];
        int64_t before_ns = 0;
        for (uint64_t e = map_get(&last_needed, roots[i], NO_ID); e != NO_ID; e = earlier[e]) {
            uint32_t needed = run->edges.items[e].before;
            int64_t overlap_ns = MAX(run->tasks.items[needed].end_ns - task->start_ns, 0);
            before_ns = MAX(before_ns, out->least_ns[needed] - overlap_ns);
        }
        out->least_ns[roots[i]] = known_sum(out->least_ns[roots[i]], before_ns);
    }
    free(earlier);
    map_free(&last_needed);
    return ok ? 0 : -ENOMEM;
}

static void add_task(const struct path_sources *sources, struct subtrees *out, uint32_t id)
{
    const struct task *task = &sources->run->tasks.items[id];
    int64_t own_ns = task->kind == TASK_PROCESS ? known_or(task->cpu_ns, 0)
                                                : known_or(task->cpu_ns, task_duration_ns(task));

    out->least_ns[id] = known_sum(out->least_ns[id], least_of_children(sources, out->least_ns, id));
    if (!has_threads_at_work(task) && (task->flags & TASK_FINISHED) && !task->signal)
        out->least_ns[id] = MAX(out->least_ns[id], MIN(own_ns, task_duration_ns(task)));
    out->work_ns[id] = known_sum(out->work_ns[id], own_ns);
    if (task->parent == NO_ID) {
        out->all_work_ns = known_sum(out->all_work_ns, out->work_ns[id]);
        return;
    }
    out->work_ns[task->parent] = known_sum(out->work_ns[task->parent], out->work_ns[id]);
    out->path_ns[task->parent] += out->path_ns[id];
}

int subtrees_add_up(const struct path_sources *sources, const struct path *path,
                    struct subtrees *out)
{
    const struct run *run = sources->run;

    *out = (struct subtrees){0};
    if (path->segments.count == 0 || sources->totals->main_kind == TASK_SPAN)
        return 0;
    out->path_ns = calloc(run->tasks.count, sizeof(int64_t));
    out->work_ns = calloc(run->tasks.count, sizeof(int64_t));
    out->least_ns = calloc(run->tasks.count, sizeof(int64_t));
    if (!out->path_ns || !out->work_ns || !out->least_ns)
        return -ENOMEM;
    ARRAY_EACH(segment, &path->segments) {
        if (segment->task == NO_ID)
            continue;
        bool shrinks =
            segment->cause == CAUSE_CPU_WAIT ||
            (segment->cause == CAUSE_CPU && has_threads_at_work(&run->tasks.items[segment->task]));
        out->path_ns[segment->task] += path_length_ns(path, segment);
        out->least_ns[segment->task] += shrinks ? 0 : path_length_ns(path, segment);
    }
    for (uint32_t id = (uint32_t)run->tasks.count; id-- > 0;)
        add_task(sources, out, id);
    int rc = lengthen_by_edges(sources, out);
    out->all_least_ns =
        MIN(least_of_children(sources, out->least_ns, NO_ID), sources->totals->duration_ns);
    out->all_work_ns = MAX(out->all_work_ns, sources->totals->cpu_ns);
    return rc;
}

void subtrees_free(struct subtrees *subtrees)
{
    free(subtrees->path_ns);
    free(subtrees->work_ns);
    free(subtrees->least_ns);
    *subtrees = (struct subtrees){0};
}

double scaling_own_cores(const struct timeline *timeline)
{
    if (!isnan(timeline->core_limit) || timeline->cores_source != TIMELINE_TASKS)
        return timeline->core_limit;
    return curve_whole_stats(&timeline->cores).max;
}

/* At least the work shared evenly, and the longest chain; at most the path with the rest shared. */
static struct scaling_row predict(const struct path_sources *sources, const struct path *path,
                                  const struct subtrees *subtrees, int64_t cores, double own_cores)
{
    double duration_ns = (double)sources->totals->duration_ns,
           work_ns = (double)subtrees->all_work_ns;
    double path_ns = duration_ns - (double)path->by_cause_ns[CAUSE_CPU_WAIT];
    double path_work_ns = fmin(
        known(sources->totals->cpu_ns) ? (double)path->by_cause_ns[CAUSE_CPU] : path_ns, work_ns);
    double margin = CPU_TIME_MARGIN * path_work_ns / fmax(path_ns, 1);
    double min_ns = fmax(work_ns / (double)cores * (1 - CPU_TIME_MARGIN),
                         (double)subtrees->all_least_ns * (1 - margin));
    double max_ns = path_ns + path_work_ns * CPU_TIME_MARGIN +
                    (work_ns - path_work_ns) / (double)cores * (1 + CPU_TIME_MARGIN);

    /* On the cores that it had, it took what it took, and more cores do not slow it much. */
    if ((double)cores >= own_cores) {
        min_ns = fmin(min_ns, duration_ns);
        max_ns = fmin(max_ns, duration_ns * (1 + margin));
    }
    if ((double)cores <= ceil(own_cores))
        max_ns = fmax(max_ns, duration_ns);
    return (struct scaling_row){cores, known_from_double(min_ns),
                                known_from_double(fmax(min_ns, max_ns))};
}

int scaling_predict(const struct path_sources *sources, const struct path *path,
                    const struct subtrees *subtrees, scaling_array *out)
{
    double own_cores = fmin(fmax(scaling_own_cores(sources->timeline), 0), MOST_LISTED_CORES);
    int64_t own = (int64_t)ceil(own_cores);

    if (!subtrees->work_ns)
        return 0;
    for (int64_t cores = 1; cores <= MAX(LEAST_LISTED_CORES, 4 * own); cores *= 2) {
        if (own > cores / 2 && own < cores &&
            !ARRAY_PUSH(out, predict(sources, path, subtrees, own, own_cores)))
            return -ENOMEM;
        if (!ARRAY_PUSH(out, predict(sources, path, subtrees, cores, own_cores)))
            return -ENOMEM;
    }
    return 0;
}
