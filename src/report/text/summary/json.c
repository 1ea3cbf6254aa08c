/* The object of `summary --json`. docs/json.md describes its keys. */
#include "report/text/summary/summary.h"

#include <string.h>

#include "analyze/tasks/order.h"
#include "report/text/summary/parts.h"
#include "report/text/summary/python.h"

enum {
    SCHEMA = 1,
    MOST_TOTALS = 100,
};

struct writing {
    struct json_writer *json;
    const struct summary *summary;
    struct buffer label;
};

static void write_id(struct json_writer *json, const char *key, uint32_t id)
{
    json_int(json, key, id == NO_ID ? UNKNOWN : (int64_t)id);
}

static void write_status(struct json_writer *json, int64_t exit_code, int64_t signal)
{
    json_int(json, "exit_code", exit_code >= 0 ? exit_code : UNKNOWN);
    json_int(json, "signal", signal > 0 ? signal : UNKNOWN);
}

static void write_place(struct json_writer *json, const struct run *run, uint32_t track)
{
    uint32_t tree = run_enclosing_track(run, track, TRACK_TREE);
    uint32_t host = run_enclosing_track(run, track, TRACK_HOST);

    if (run->tree_outcomes.count == 0)
        return;
    json_string(json, "host", host == NO_ID ? NULL : run->tracks.items[host].name);
    json_int(json, "rank", tree == NO_ID ? UNKNOWN : run->tracks.items[tree].number);
}

static void write_argv(struct json_writer *json, const struct task *task)
{
    if (!task->argv) {
        json_null(json, "argv");
        return;
    }
    json_begin_array(json, "argv");
    for (size_t at = 0; at < task->argv_size; at += strlen(task->argv + at) + 1)
        json_string(json, NULL, task->argv + at);
    json_end_array(json);
}

static void write_task(struct writing *writing, uint32_t id)
{
    const struct run *run = writing->summary->run;
    const struct task *task = &run->tasks.items[id];
    struct json_writer *json = writing->json;
    bool is_timed = known(writing->summary->totals.duration_ns);

    buffer_clear(&writing->label);
    labels_append(writing->summary->labels, &writing->label, id);
    json_begin_object(json, NULL);
    write_id(json, "id", id);
    write_id(json, "parent_id", task->parent);
    json_int(json, "pid", task->pid);
    json_string(json, "name", task->name);
    json_string(json, "label", buffer_text(&writing->label));
    write_argv(json, task);
    json_string(json, "group", task->group);
    json_string(json, "category", task->category);
    json_seconds(json, "start_s", is_timed ? task->start_ns : UNKNOWN);
    json_seconds(json, "duration_s", is_timed ? task_duration_ns(task) : UNKNOWN);
    json_seconds(json, "cpu_s", task->cpu_ns);
    json_seconds(json, "short_children_cpu_s", task_short_children_cpu_ns(task));
    json_int(json, "peak_rss_bytes", task->peak_rss_bytes);
    json_int(json, "read_bytes", task->read_bytes);
    json_int(json, "write_bytes", task->write_bytes);
    write_status(json, task->exit_code, task->signal);
    json_bool(json, "finished", task->flags & TASK_FINISHED);
    json_bool(json, "failed", task_failed(task));
    json_bool(json, "estimated", task->flags & TASK_ESTIMATED);
    write_place(json, run, task->track);
    json_end_object(json);
}

static void write_top(struct writing *writing, const char *key, const struct top_tasks *top)
{
    json_begin_array(writing->json, key);
    for (size_t i = 0; i < top->count; i++)
        write_task(writing, top->ids[i]);
    json_end_array(writing->json);
}

static int write_all_tasks(struct writing *writing)
{
    const struct run *run = writing->summary->run;
    uint32_t *ids = tasks_by_start(run);

    if (!ids)
        return -ENOMEM;
    json_begin_array(writing->json, "tasks");
    for (size_t i = 0; i < run->tasks.count; i++)
        write_task(writing, ids[i]);
    json_end_array(writing->json);
    free(ids);
    return 0;
}

static void write_run(struct json_writer *json, const struct summary *summary)
{
    const struct run *run = summary->run;

    json_int(json, "schema", SCHEMA);
    json_string(json, "format", run_fact(run, NO_ID, FACT_FORMAT));
    json_string(json, "title", run_fact(run, NO_ID, FACT_TITLE));
    json_bool(json, "complete", !(run->outcome.flags & OUTCOME_INCOMPLETE));
    json_begin_array(json, "warnings");
    ARRAY_EACH(sentence, &summary->warnings)
        json_string(json, NULL, *sentence);
    json_end_array(json);
    json_string(json, "capture", run_fact(run, NO_ID, FACT_CAPTURE));
    json_string(json, "commit", run_fact(run, NO_ID, FACT_COMMIT));
    write_status(json, run->outcome.exit_code, run->outcome.signal);
    if (!run_is_cropped(run)) {
        json_null(json, "window");
        return;
    }
    json_begin_object(json, "window");
    json_seconds(json, "from_s", run->outcome.start_ns);
    json_seconds(json, "to_s", run->outcome.end_ns);
    json_end_object(json);
}

static void write_totals(struct json_writer *json, const struct summary *summary)
{
    const struct totals *totals = &summary->totals;

    json_seconds(json, "duration_s", totals->duration_ns);
    json_seconds(json, "cpu_s", totals->cpu_ns);
    json_seconds(json, "attributed_cpu_s", totals->attributed_cpu_ns);
    json_seconds(json, "short_children_cpu_s", totals->short_children_cpu_ns);
    json_seconds(json, "recorder_cpu_s", summary->run->outcome.recorder_cpu_ns);
    json_double(json, "mean_cores", totals_mean_cores(totals));
    json_int(json, "read_bytes", totals->read_bytes);
    json_int(json, "write_bytes", totals->write_bytes);
    json_int(json, "peak_memory_bytes", totals->peak_memory_bytes);
    json_seconds(json, "peak_memory_time_s", totals->peak_memory_time_ns);
    json_bool(json, "peak_memory_estimated", totals->peak_is_estimated);
    json_int(json, "peak_memory_min_bytes", totals->peak_memory_min_bytes);
    json_int(json, "peak_memory_max_bytes", totals->peak_memory_max_bytes);
    json_int(json, "peak_allocated_bytes", summary->allocator.allocated_bytes);
    json_int(json, "peak_reserved_bytes", summary->allocator.reserved_bytes);
    json_int(json, "task_count", totals->task_count);
    json_int(json, "failed_count", totals->failed_count);
    json_int(json, "unfinished_count", totals->unfinished_count);
}

static void write_task_totals(struct json_writer *json, const char *key,
                              const task_total_array *totals)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < MIN(totals->count, MOST_TOTALS); i++) {
        const struct task_total *total = &totals->items[i];
        json_begin_object(json, NULL);
        json_string(json, "name", total->name);
        json_int(json, "count", total->count);
        json_int(json, "failed_count", total->failed_count);
        json_seconds(json, "duration_s", total->duration_ns);
        json_seconds(json, "self_s", total->self_ns);
        json_seconds(json, "cpu_s", total->cpu_ns);
        json_seconds(json, "short_children_cpu_s", total->short_children_cpu_ns);
        json_int(json, "peak_rss_bytes", total->peak_rss_bytes);
        json_int(json, "read_bytes", total->read_bytes);
        json_int(json, "write_bytes", total->write_bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_hosts(struct json_writer *json, const struct summary *summary)
{
    const struct host_totals *host = &summary->host;

    json_begin_object(json, "host");
    json_int(json, "cpus", host->cpus);
    json_double(json, "cpu_busy_pct", host->cpu_busy_pct);
    json_double(json, "cpu_iowait_pct", host->cpu_iowait_pct);
    json_double(json, "cpu_steal_pct", host->cpu_steal_pct);
    json_int(json, "memory_bytes", host->memory_bytes);
    json_int(json, "peak_memory_bytes", host->peak_memory_bytes);
    json_int(json, "disk_read_bytes", host->disk_read_bytes);
    json_int(json, "disk_write_bytes", host->disk_write_bytes);
    json_end_object(json);
    json_begin_array(json, "hosts");
    ARRAY_EACH(name, &summary->hosts)
        json_string(json, NULL, *name);
    json_end_array(json);
}

static void write_rank(struct json_writer *json, const struct rank_totals *rank)
{
    const struct outcome *outcome = &rank->outcome;

    json_begin_object(json, NULL);
    json_string(json, "host", rank->host);
    json_int(json, "rank", rank->rank);
    json_string(json, "source", rank->source);
    json_bool(json, "complete", !(outcome->flags & OUTCOME_INCOMPLETE));
    write_status(json, outcome->exit_code, outcome->signal);
    json_seconds(json, "start_s", outcome->start_ns);
    json_seconds(json, "duration_s", rank_wall_ns(rank));
    json_seconds(json, "cpu_s", outcome->cpu_ns);
    json_int(json, "peak_memory_bytes", outcome->peak_memory_bytes);
    json_int(json, "read_bytes", outcome->read_bytes);
    json_int(json, "write_bytes", outcome->write_bytes);
    json_int(json, "task_count", rank->task_count);
    json_int(json, "failed_count", rank->failed_count);
    json_end_object(json);
}

static void write_gpu(struct json_writer *json, const struct gpu_totals *gpu)
{
    json_begin_object(json, NULL);
    json_int(json, "index", gpu->index);
    json_string(json, "name", gpu->name);
    json_string(json, "host", gpu->host);
    json_bool(json, "instance", gpu->is_instance);
    json_double(json, "mean_utilization_pct", gpu->mean_utilization_pct);
    json_double(json, "max_utilization_pct", gpu->max_utilization_pct);
    json_int(json, "peak_memory_bytes", gpu->peak_memory_bytes);
    json_int(json, "memory_bytes", gpu->memory_bytes);
    json_double(json, "energy_j", gpu->energy_j);
    json_bool(json, "energy_estimated", gpu->energy_is_estimated);
    json_double(json, "mean_power_w", gpu->mean_power_w);
    json_double(json, "max_temperature_c", gpu->max_temperature_c);
    json_seconds(json, "busy_s", gpu->busy_ns);
    summary_write_gpu_time(json, &gpu->time);
    json_int(json, "kernel_count", gpu->kernel_count);
    json_begin_array(json, "top_kernels");
    for (size_t i = 0; i < gpu->top_kernel_count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", gpu->top_kernels[i].name);
        json_seconds(json, "total_s", gpu->top_kernels[i].total_ns);
        json_int(json, "count", gpu->top_kernels[i].count);
        json_string(json, "operator", gpu->top_kernels[i].operator_name);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_phase(struct json_writer *json, const struct run *run, const struct phase *phase)
{
    json_begin_object(json, NULL);
    json_string(json, "name", phase->name);
    json_seconds(json, "start_s", phase->start_ns);
    json_seconds(json, "duration_s", phase->end_ns - phase->start_ns);
    json_seconds(json, "cpu_s", phase->cpu_ns);
    json_int(json, "peak_memory_bytes", phase->peak_memory_bytes);
    json_int(json, "parent", phase->parent == NO_ID ? UNKNOWN : phase->parent);
    json_string(json, "thread", phase->thread);
    write_place(json, run, phase->track);
    json_end_object(json);
}

static void write_like_phases(struct json_writer *json, const struct phase_group *group)
{
    json_begin_object(json, NULL);
    json_string(json, "name", group->name);
    json_int(json, "count", group->count);
    json_int(json, "first", group->first);
    json_int(json, "last", group->last);
    json_seconds(json, "duration_s", group->wall_ns);
    json_seconds(json, "median_s", group->median_ns);
    json_seconds(json, "cpu_s", group->cpu_ns);
    json_int(json, "peak_memory_bytes", group->peak_memory_bytes);
    json_int(json, "slow_count", group->slow_count);
    json_begin_array(json, "slowest");
    for (int64_t i = 0; i < MIN(group->slow_count, PHASE_GROUP_MOST_SLOW); i++)
        json_int(json, NULL, group->slowest[i]);
    json_end_array(json);
    json_end_object(json);
}

static void write_lists(struct json_writer *json, const struct summary *summary)
{
    json_begin_array(json, "ranks");
    ARRAY_EACH(rank, &summary->ranks)
        write_rank(json, rank);
    json_end_array(json);
    json_begin_array(json, "gpus");
    ARRAY_EACH(gpu, &summary->gpus)
        write_gpu(json, gpu);
    json_end_array(json);
    summary_write_gpu_processes(json, summary);
    json_begin_array(json, "like_phases");
    ARRAY_EACH(group, &summary->phase_groups)
        if (group->count > 1)
            write_like_phases(json, group);
    json_end_array(json);
    json_begin_array(json, "phases");
    ARRAY_EACH(phase, &summary->phases)
        write_phase(json, summary->run, phase);
    json_end_array(json);
    write_task_totals(json, "by_name", &summary->by_name);
    write_task_totals(json, "by_group", &summary->by_group);
    write_task_totals(json, "by_category", &summary->by_category);
}

int summary_write_json(struct json_writer *json, const char *key, const struct summary *summary,
                       bool with_tasks, struct error *err)
{
    struct writing writing = {json, summary};

    json_begin_object(json, key);
    write_run(json, summary);
    write_totals(json, summary);
    write_hosts(json, summary);
    write_lists(json, summary);
    summary_write_traces(json, summary);
    bool failed = summary_write_causes(json, summary, with_tasks) < 0;
    summary_write_profile(json, summary);
    failed |= !summary_write_python(json, summary);
    json_begin_object(json, "top");
    write_top(&writing, "cpu", &summary->top_cpu);
    write_top(&writing, "memory", &summary->top_memory);
    write_top(&writing, "duration", &summary->top_duration);
    json_end_object(json);
    failed |= with_tasks && write_all_tasks(&writing) < 0;
    json_end_object(json);
    failed |= writing.label.failed;
    buffer_free(&writing.label);
    return failed ? error_no_memory(err) : 0;
}
