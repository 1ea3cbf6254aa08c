/* The keys of `summary --json` that only a trace fills. */
#include "report/text/summary/parts.h"

void summary_write_gpu_time(struct json_writer *json, const struct gpu_time *time)
{
    json_seconds(json, "compute_s", time->compute_ns);
    json_seconds(json, "communication_s", time->communication_ns);
    json_seconds(json, "exposed_communication_s", time->exposed_ns);
    json_seconds(json, "copy_s", time->copy_ns);
}

static void write_step(struct json_writer *json, const struct run *run,
                       const struct training_step *step)
{
    uint32_t tree = run_enclosing_track(run, step->loop->thread, TRACK_TREE);

    json_begin_object(json, NULL);
    json_string(json, "name", run->tasks.items[step->window->task].name);
    json_seconds(json, "start_s", step->window->start_ns);
    json_seconds(json, "duration_s", gpu_window_ns(step->window));
    summary_write_gpu_time(json, &step->window->time);
    json_seconds(json, "idle_s", step->window->time.idle_ns);
    json_int(json, "task_id", step->window->task);
    json_int(json, "gpu", step->loop->gpu ? step->loop->gpu->index : UNKNOWN);
    json_int(json, "rank", tree == NO_ID ? UNKNOWN : run->tracks.items[tree].number);
    json_end_object(json);
}

static void write_compiled(struct json_writer *json, const char *key, const struct run *run,
                           const compiled_array *list)
{
    json_begin_array(json, key);
    ARRAY_EACH(entry, list) {
        json_begin_object(json, NULL);
        json_string(json, "name", entry->name);
        json_seconds(json, "total_s", entry->total_ns);
        json_int(json, "count", entry->count);
        json_int(json, "compile_count", entry->compile_count);
        json_string(json, "longest", run->tasks.items[entry->task].group);
        json_int(json, "task_id", entry->task);
        json_end_object(json);
    }
    json_end_array(json);
}

void summary_write_traces(struct json_writer *json, const struct summary *summary)
{
    const struct compiles *compiles = &summary->compiles;

    json_begin_array(json, "steps");
    ARRAY_EACH(step, &summary->training.steps)
        write_step(json, summary->run, step);
    json_end_array(json);
    if (compiles->count == 0) {
        json_null(json, "compiles");
        return;
    }
    json_begin_object(json, "compiles");
    json_int(json, "count", compiles->count);
    json_seconds(json, "total_s", compiles->total_ns);
    json_seconds(json, "front_end_s", compiles->front_end_ns);
    json_seconds(json, "back_end_s", compiles->back_end_ns);
    json_seconds(json, "headers_s", compiles->headers_ns);
    json_seconds(json, "templates_s", compiles->templates_ns);
    write_compiled(json, "sources", summary->run, &compiles->costliest[COMPILED_SOURCE]);
    write_compiled(json, "headers", summary->run, &compiles->costliest[COMPILED_HEADER]);
    write_compiled(json, "templates", summary->run, &compiles->costliest[COMPILED_TEMPLATE]);
    json_end_object(json);
}
