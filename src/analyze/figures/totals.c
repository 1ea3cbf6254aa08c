#include "analyze/figures/totals.h"

#include "analyze/figures/peak_bounds.h"

#include <string.h>

enum {
    NESTING_SEARCHED = 64
};

/* The rise of a counter during the run, over all tracks of a kind. */
static int64_t total_rise(const struct run *run, enum track_kind kind, enum metric metric)
{
    int64_t total = UNKNOWN;

    ARRAY_EACH(series, &run->series)
        if (series->about.metric == metric && run->tracks.items[series->about.track].kind == kind)
            total = known_sum(total,
                              known_from_double(counter_rise(run, series, INT64_MIN, INT64_MAX)));
    return total;
}

static void add_tasks(const struct run *run, struct totals *out)
{
    size_t by_kind[TASK_KIND_COUNT] = {0};

    ARRAY_EACH(task, &run->tasks) {
        by_kind[task_is_on_gpu(task) ? TASK_SPAN : task->kind]++;
        out->failed_count += task_failed(task);
        out->unfinished_count += !(task->flags & TASK_FINISHED);
        out->estimated_count += !!(task->flags & TASK_ESTIMATED);
        if (task->kind == TASK_PROCESS && (task->flags & TASK_FINISHED)) {
            out->without_arguments_count += !task->argv;
            out->without_status_count += task->exit_code < 0 && task->signal == 0;
        }
        if (task->flags & TASK_NOT_WORK)
            continue;
        out->short_children_cpu_ns =
            known_sum(out->short_children_cpu_ns, task_short_children_cpu_ns(task));
        out->attributed_cpu_ns = known_sum(
            out->attributed_cpu_ns, task_cpu_in_run(run, (uint32_t)(task - run->tasks.items)));
        out->read_bytes = known_sum(out->read_bytes, task->read_bytes);
        out->write_bytes = known_sum(out->write_bytes, task->write_bytes);
    }
    for (enum task_kind kind = 0; kind < TASK_KIND_COUNT; kind++)
        if (by_kind[kind] > by_kind[out->main_kind])
            out->main_kind = kind;
}

static int64_t best_total(const struct run *run, int64_t stated, enum metric metric,
                          int64_t of_tasks)
{
    return known(stated) ? stated : known_or(total_rise(run, TRACK_TREE, metric), of_tasks);
}

void totals_compute(const struct run *run, const struct timeline *timeline, struct totals *out)
{
    const struct outcome *outcome = &run->outcome;

    *out = (struct totals){.duration_ns = run_duration_ns(run),
                           .attributed_cpu_ns = UNKNOWN,
                           .short_children_cpu_ns = UNKNOWN,
                           .read_bytes = UNKNOWN,
                           .write_bytes = UNKNOWN,
                           .peak_memory_bytes = outcome->peak_memory_bytes,
                           .peak_memory_time_ns = outcome->peak_memory_time_ns,
                           .peak_is_estimated = outcome->flags & OUTCOME_PEAK_ESTIMATED,
                           .task_count = (int64_t)run->tasks.count};
    add_tasks(run, out);
    out->cpu_ns = best_total(run, outcome->cpu_ns, METRIC_CPU_TIME, out->attributed_cpu_ns);
    out->read_bytes = best_total(run, outcome->read_bytes, METRIC_READ_BYTES, out->read_bytes);
    out->write_bytes = best_total(run, outcome->write_bytes, METRIC_WRITE_BYTES, out->write_bytes);
    if (!known(out->peak_memory_bytes) && timeline->memory_source == TIMELINE_TREE) {
        struct curve_stats memory = curve_whole_stats(&timeline->memory);
        out->peak_memory_bytes = known_from_double(memory.max);
        out->peak_memory_time_ns = memory.max_time_ns;
    }
    peak_bounds_find(run, timeline, out);
}

/* The mean of a percentage over the hosts, each weighted by its CPUs. */
static int mean_share(const struct run *run, enum metric metric, double *mean)
{
    struct curve curve = {0};
    double sum = 0, weights = 0;
    int rc = 0;

    for (uint32_t id = 0; rc == 0 && (id = run_find_track(run, TRACK_HOST, id)) != NO_ID; id++) {
        rc = curve_outline(run, run_series(run, id, metric), OUTLINE_POINTS, &curve);
        double share = curve_whole_stats(&curve).mean;
        double weight = fmax(run_fact_number(run, id, FACT_CPUS), 1);
        sum += isnan(share) ? 0 : share * weight;
        weights += isnan(share) ? 0 : weight;
    }
    *mean = weights > 0 ? sum / weights : NAN;
    curve_free(&curve);
    return rc;
}

int host_totals_compute(const struct run *run, struct host_totals *out)
{
    struct curve memory = {0};

    *out = (struct host_totals){.cpus = UNKNOWN,
                                .memory_bytes = UNKNOWN,
                                .disk_read_bytes = total_rise(run, TRACK_DISK, METRIC_DISK_READ),
                                .disk_write_bytes = total_rise(run, TRACK_DISK, METRIC_DISK_WRITE)};
    for (uint32_t id = 0; (id = run_find_track(run, TRACK_HOST, id)) != NO_ID; id++) {
        out->cpus = known_sum(out->cpus, known_from_double(run_fact_number(run, id, FACT_CPUS)));
        out->memory_bytes = known_sum(
            out->memory_bytes, known_from_double(run_fact_number(run, id, FACT_MEMORY_BYTES)));
    }
    int rc = curve_from_tracks(run, TRACK_HOST, METRIC_HOST_MEMORY_USED, &memory);
    out->peak_memory_bytes = known_from_double(curve_whole_stats(&memory).max);
    curve_free(&memory);
    if (rc == 0)
        rc = mean_share(run, METRIC_HOST_CPU_BUSY, &out->cpu_busy_pct);
    if (rc == 0)
        rc = mean_share(run, METRIC_HOST_CPU_IOWAIT, &out->cpu_iowait_pct);
    return rc < 0 ? rc : mean_share(run, METRIC_HOST_CPU_STEAL, &out->cpu_steal_pct);
}

void top_tasks_offer(struct top_tasks *top, uint32_t id, int64_t value)
{
    if (!known(value) || (top->count == TOP_COUNT && value <= top->values[TOP_COUNT - 1]))
        return;
    size_t place = MIN(top->count, TOP_COUNT - 1);
    for (; place > 0 && top->values[place - 1] < value; place--) {
        top->ids[place] = top->ids[place - 1];
        top->values[place] = top->values[place - 1];
    }
    top->ids[place] = id;
    top->values[place] = value;
    top->count = MIN(top->count + 1, TOP_COUNT);
}

static const char *key_of(const struct task *task, enum task_key key)
{
    if (task_is_on_gpu(task) || (task->flags & TASK_NOT_WORK))
        return NULL;
    return key == TASK_KEY_NAME ? task->name : key == TASK_KEY_GROUP ? task->group : task->category;
}

void task_total_add(struct task_total *sum, const struct task_total *part)
{
    sum->count += part->count;
    sum->failed_count += part->failed_count;
    sum->duration_ns = known_sum(sum->duration_ns, part->duration_ns);
    sum->self_ns = known_sum(sum->self_ns, part->self_ns);
    sum->cpu_ns = known_sum(sum->cpu_ns, part->cpu_ns);
    sum->short_children_cpu_ns = known_sum(sum->short_children_cpu_ns, part->short_children_cpu_ns);
    sum->read_bytes = known_sum(sum->read_bytes, part->read_bytes);
    sum->write_bytes = known_sum(sum->write_bytes, part->write_bytes);
    sum->peak_rss_bytes = MAX(sum->peak_rss_bytes, part->peak_rss_bytes);
}

/* Whether the time of a span is already part of an outer one with the same key. */
static bool is_repeated_inside(const struct run *run, const struct task *task, enum task_key key)
{
    const char *name = key_of(task, key);

    for (int depth = 0;
         depth < NESTING_SEARCHED && task->kind == TASK_SPAN && task->parent != NO_ID; depth++) {
        task = &run->tasks.items[task->parent];
        if (task->kind == TASK_SPAN && key_of(task, key) == name)
            return true;
    }
    return false;
}

static void add_to_total(struct task_total *total, const struct run *run, const struct task *task,
                         bool is_repeated)
{
    int64_t cpu_ns = task_cpu_in_run(run, (uint32_t)(task - run->tasks.items));
    int64_t duration_ns = task_duration_ns(task);

    task_total_add(total,
                   &(struct task_total){NULL, 1, task_failed(task), is_repeated ? 0 : duration_ns,
                                        duration_ns, cpu_ns, task->read_bytes, task->write_bytes,
                                        task->peak_rss_bytes, task_short_children_cpu_ns(task)});
}

static int by_cost(const void *a, const void *b)
{
    const struct task_total *left = a, *right = b;
    int64_t left_ns = task_total_placed_cpu_ns(left), right_ns = task_total_placed_cpu_ns(right);

    if (left_ns != right_ns)
        return COMPARE(right_ns, left_ns);
    if (left->self_ns != right->self_ns)
        return COMPARE(right->self_ns, left->self_ns);
    return strcmp(left->name, right->name);
}

static void subtract_inner_spans(const struct run *run, enum task_key key,
                                 const struct map *indices, struct task_total *totals)
{
    ARRAY_EACH(task, &run->tasks) {
        if (task->kind != TASK_SPAN || task->parent == NO_ID)
            continue;
        const struct task *parent = &run->tasks.items[task->parent];
        const char *name = parent->kind == TASK_SPAN ? key_of(parent, key) : NULL;
        if (!name)
            continue;
        struct task_total *total = &totals[map_get(indices, map_pointer_key(name), 0)];
        total->self_ns -=
            MIN(total->self_ns, task_overlap_ns(task, parent->start_ns, parent->end_ns));
    }
}

int totals_by(const struct run *run, enum task_key key, task_total_array *out)
{
    struct map indices = {0};

    out->count = 0;
    ARRAY_EACH(task, &run->tasks) {
        const char *name = key_of(task, key);
        if (!name)
            continue;
        const uint64_t *index = map_ensure(&indices, map_pointer_key(name), out->count);
        if (!index || (*index == out->count && !ARRAY_PUSH(out, task_total_blank(name)))) {
            map_free(&indices);
            return -ENOMEM;
        }
        add_to_total(&out->items[*index], run, task, is_repeated_inside(run, task, key));
    }
    if (out->count > 0)
        subtract_inner_spans(run, key, &indices, out->items);
    map_free(&indices);
    ARRAY_SORT(out, by_cost);
    return 0;
}
