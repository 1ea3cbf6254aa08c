/*
 * The Chrome trace format, for Perfetto. Slices on one thread must nest, so each track's tasks are
 * packed into lanes, and each lane is a "thread". The real parents and totals travel in `args`.
 */
#include "analyze/series/track_label.h"
#include "export/formats/exporter.h"
#include "export/tables/tables.h"
#include "report/layout/lanes.h"
#include "report/layout/panels.h"
#include "report/wording/phrases.h"

/* The "process" of the charts, phases and marks. A track's is FIRST_TRACK_PID plus its id. */
#define RUN_PID 1
#define UNTRACKED_PID 2
#define FIRST_TRACK_PID 3

struct trace {
    const struct run *run;
    struct json_writer json;
    struct buffer name;
    struct map named_pids;
    int64_t shift_ns; /* viewers drop what has a negative time */
    int64_t next_tid;
    bool many_hosts;
};

static void begin_event(struct trace *trace, const char *phase, const char *name,
                        const char *category, int64_t pid, int64_t tid)
{
    json_begin_object(&trace->json, NULL);
    json_string(&trace->json, "ph", phase);
    json_string(&trace->json, "name", name);
    if (category)
        json_string(&trace->json, "cat", category);
    json_int(&trace->json, "pid", pid);
    json_int(&trace->json, "tid", tid);
}

static void put_time(struct trace *trace, const char *key, int64_t time_ns)
{
    json_decimal(&trace->json, key, time_ns + trace->shift_ns, 3);
}

static void end_with_args(struct trace *trace)
{
    json_end_object(&trace->json);
    json_end_object(&trace->json);
}

static void put_name(struct trace *trace, const char *kind, int64_t pid, int64_t tid,
                     const char *name)
{
    begin_event(trace, "M", kind, NULL, pid, tid);
    json_begin_object(&trace->json, "args");
    json_string(&trace->json, "name", name);
    end_with_args(trace);
}

static const char *label_of(struct trace *trace, uint32_t track)
{
    buffer_clear(&trace->name);
    track_append_label(&trace->name, trace->run, track, trace->many_hosts);
    return buffer_text(&trace->name);
}

static bool is_part_of_parent(const struct run *run, uint32_t id)
{
    const struct track *track = id == NO_ID ? NULL : &run->tracks.items[id];

    return track && track->parent != NO_ID &&
           (track->kind == TRACK_THREAD || track->kind == TRACK_GPU_STREAM);
}

/* Threads go under their process and streams under their GPU. Names it on first use. */
static int64_t pid_of(struct trace *trace, uint32_t track)
{
    uint32_t owner =
        is_part_of_parent(trace->run, track) ? trace->run->tracks.items[track].parent : track;
    int64_t pid = owner == NO_ID ? UNTRACKED_PID : FIRST_TRACK_PID + (int64_t)owner;

    if (!map_find(&trace->named_pids, owner)) {
        bool is_lone = owner == NO_ID || (trace->run->tree_outcomes.count == 0 &&
                                          (trace->run->tracks.items[owner].kind == TRACK_TREE ||
                                           trace->run->tracks.items[owner].kind == TRACK_HOST));
        put_name(trace, "process_name", pid, pid, is_lone ? "tasks" : label_of(trace, owner));
        trace->name.failed |= !map_put(&trace->named_pids, owner, 1);
    }
    return pid;
}

static void put_known(struct json_writer *json, const char *key, int64_t value)
{
    if (known(value))
        json_int(json, key, value);
}

static void put_number_of(struct trace *trace, const char *key, uint32_t track,
                          enum track_kind kind)
{
    uint32_t owner = run_enclosing_track(trace->run, track, kind);

    if (owner != NO_ID)
        put_known(&trace->json, key, trace->run->tracks.items[owner].number);
}

static void put_task(struct trace *trace, uint32_t id, int64_t pid, int64_t tid)
{
    const struct task *task = &trace->run->tasks.items[id];
    struct json_writer *json = &trace->json;

    begin_event(trace, "X", task->name, task->category, pid, tid);
    put_time(trace, "ts", task->start_ns);
    json_decimal(json, "dur", task_duration_ns(task), 3);
    json_begin_object(json, "args");
    json_int(json, "runchart_id", id);
    put_known(json, "runchart_parent", task->parent == NO_ID ? UNKNOWN : (int64_t)task->parent);
    json_string(json, "kind", task_kind_name(task->kind));
    put_known(json, "pid", task->pid);
    json_argv(json, "argv", task);
    if (task->group)
        json_string(json, "group", task->group);
    put_known(json, "cpu_ns", task->cpu_ns);
    put_known(json, "peak_rss_bytes", task->peak_rss_bytes);
    put_known(json, "read_bytes", task->read_bytes);
    put_known(json, "write_bytes", task->write_bytes);
    put_known(json, "exit_code", task->exit_code >= 0 ? task->exit_code : UNKNOWN);
    put_known(json, "signal", task->signal ? task->signal : UNKNOWN);
    json_int(json, "flags", task->flags);
    put_number_of(trace, "device", task->track, TRACK_GPU);
    put_number_of(trace, "stream", task->track, TRACK_GPU_STREAM);
    end_with_args(trace);
}

static int put_tasks(struct trace *trace)
{
    const struct run *run = trace->run;
    id_array order = {0}, lanes = {0};
    int64_t pid = 0, first_tid = 0;
    int rc = lanes_nest(run, &order, &lanes);

    for (size_t i = 0; rc == 0 && i < order.count && !ferror(trace->json.out); i++) {
        uint32_t id = order.items[i], track = run->tasks.items[id].track, lane = lanes.items[id];

        if (i == 0 || track != run->tasks.items[order.items[i - 1]].track) {
            pid = pid_of(trace, track);
            first_tid = trace->next_tid;
        }
        /* Lanes come into use in order. */
        if (first_tid + lane == trace->next_tid) {
            bool named = is_part_of_parent(run, track);
            label_of(trace, track);
            if (!named)
                buffer_clear(&trace->name);
            if (!named || lane > 0)
                buffer_printf(&trace->name, "%slane %u", named ? ", " : "", lane + 1);
            put_name(trace, "thread_name", pid, trace->next_tid++, buffer_text(&trace->name));
        }
        put_task(trace, id, pid, first_tid + lane);
    }
    ARRAY_FREE(&order);
    ARRAY_FREE(&lanes);
    return rc;
}

/* The format has no way to say "unknown", so a gap leaves the last value standing. */
static void put_counter(struct trace *trace, const struct panel *panel, const point_array *steps)
{
    char unit[32]; /* viewers show the key after the name */

    snprintf(unit, sizeof(unit), "%s%s",
             panel->unit == UNIT_NONE ? "value" : unit_name(panel->unit),
             panel->per_second ? "/s" : "");
    for (size_t i = 0; i < steps->count; i++) {
        const struct point *step = &steps->items[i];
        if (isnan(step->value) || step->time_ns + trace->shift_ns < 0 ||
            (i > 0 && i + 1 < steps->count && step->value == step[-1].value))
            continue;
        begin_event(trace, "C", buffer_text(&trace->name), "runchart.series", RUN_PID, RUN_PID);
        put_time(trace, "ts", step->time_ns);
        json_begin_object(&trace->json, "args");
        json_double(&trace->json, unit, step->value);
        end_with_args(trace);
    }
}

static void name_counter(struct buffer *name, const struct panel *panel,
                         const struct panel_line *line)
{
    buffer_clear(name);
    buffer_puts(name, panel->title);
    if (panel->lines.count > 1)
        buffer_printf(name, ": %s", line->label);
}

static int put_counters(struct trace *trace)
{
    struct panels panels;
    point_array steps = {0};
    int rc = panels_build(trace->run, &panels);

    ARRAY_EACH(panel, &panels.list) {
        for (size_t i = 0; i < panel->lines.count && rc == 0; i++) {
            name_counter(&trace->name, panel, &panel->lines.items[i]);
            rc = panel_line_steps(trace->run, &panel->lines.items[i], &steps);
            put_counter(trace, panel, &steps);
        }
    }
    ARRAY_FREE(&steps);
    panels_free(&panels);
    return rc;
}

/* Viewers give each id a row. `parent_id` is that of the row whose slice encloses this one. */
static void put_phase(struct trace *trace, const phase_array *phases, const struct phase *phase)
{
    begin_event(trace, "b", phase->name, "runchart.phase", RUN_PID, RUN_PID);
    put_time(trace, "ts", phase->start_ns);
    json_int(&trace->json, "id", phase->row);
    json_begin_object(&trace->json, "args");
    if (phase->thread)
        json_string(&trace->json, "thread", phase->thread);
    if (phase->parent != NO_ID)
        json_int(&trace->json, "parent_id", phases->items[phase->parent].row);
    json_end_object(&trace->json);
    json_end_object(&trace->json);

    begin_event(trace, "e", phase->name, "runchart.phase", RUN_PID, RUN_PID);
    put_time(trace, "ts", phase->end_ns);
    json_int(&trace->json, "id", phase->row);
    json_end_object(&trace->json);
}

static int put_phases_and_marks(struct trace *trace)
{

    phase_array phases = {0};
    int rc = phases_find(trace->run, &phases);

    ARRAY_EACH(phase, &phases)
        put_phase(trace, &phases, phase);
    ARRAY_EACH(mark, &trace->run->marks) {
        if (mark->kind != MARK_INSTANT)
            continue;
        begin_event(trace, "i", mark->name, "runchart.mark", RUN_PID, RUN_PID);
        put_time(trace, "ts", mark->time_ns);
        json_string(&trace->json, "s", "p");
        json_end_object(&trace->json);
    }
    ARRAY_FREE(&phases);

    return rc;
}

/* A process's waits never overlap, so each process has one asynchronous row of them. */
static void put_wait_end(struct trace *trace, const struct thread_wait *wait, bool begins)
{
    const struct task *task = &trace->run->tasks.items[wait->task];
    struct json_writer *json = &trace->json;
    int64_t pid = pid_of(trace, task->track);

    buffer_clear(&trace->name);
    buffer_printf(&trace->name, "%s: %s", task->name, wait_kind_name(wait->kind));
    begin_event(trace, begins ? "b" : "e", buffer_text(&trace->name), "runchart.wait", pid, pid);
    put_time(trace, "ts", begins ? wait->start_ns : wait->end_ns);
    json_int(json, "id", (int64_t)wait->task + 1);
    json_begin_object(json, "args");
    if (begins) {
        json_int(json, "task_id", wait->task);
        if (wait->on)
            json_string(json, "object", wait->on);
        if (wait->outsider)
            json_string(json, "outsider", wait->outsider);
        put_known(json, "other_task_id",
                  wait->other_task == NO_ID ? UNKNOWN : (int64_t)wait->other_task);
        put_known(json, "timeout_ns", wait->timeout_ns);
        put_known(json, "wakeups", wait->wakeups);
    }
    end_with_args(trace);
}

static void put_waits(struct trace *trace)
{
    ARRAY_EACH(wait, &trace->run->waits) {
        if (wait->flags & WAIT_OF_PROCESS) {
            put_wait_end(trace, wait, true);
            put_wait_end(trace, wait, false);
        }
    }
}

static void put_segment_end(struct trace *trace, const struct summary *summary,
                            const struct path_segment *segment, bool begins)
{
    struct json_writer *json = &trace->json;

    buffer_clear(&trace->name);
    if (segment->task != NO_ID) {
        labels_append(summary->labels, &trace->name, segment->task);
        buffer_puts(&trace->name, ": ");
    }
    buffer_puts(&trace->name, cause_name(segment->cause));
    begin_event(trace, begins ? "b" : "e", buffer_text(&trace->name), "runchart.path", RUN_PID,
                RUN_PID);
    put_time(trace, "ts", begins ? segment->start_ns : path_end_ns(&summary->path, segment));
    json_int(json, "id", 0);
    json_begin_object(json, "args");
    if (begins) {
        put_known(json, "task_id", segment->task == NO_ID ? UNKNOWN : (int64_t)segment->task);
        json_string(json, "cause", cause_name(segment->cause));
        buffer_clear(&trace->name);
        say_wait_object(&trace->name, summary, path_wait(&summary->path, segment));
        if (trace->name.size > 0)
            json_string(json, "object", buffer_text(&trace->name));
    }
    end_with_args(trace);
}

static int put_path(struct trace *trace)
{
    struct summary *summary = NULL;

    if (summary_build(trace->run, &summary, NULL) < 0)
        return -ENOMEM;
    ARRAY_EACH(segment, &summary->path.segments) {
        put_segment_end(trace, summary, segment, true);
        put_segment_end(trace, summary, segment, false);
    }
    summary_free(summary);
    return 0;
}

static void put_header(struct trace *trace)
{
    const struct run *run = trace->run;

    ARRAY_EACH(task, &run->tasks)
        trace->shift_ns = MAX(trace->shift_ns, -task->start_ns);
    ARRAY_EACH(mark, &run->marks)
        trace->shift_ns = MAX(trace->shift_ns, -mark->time_ns);
    json_string(&trace->json, "displayTimeUnit", "ms");
    json_begin_object(&trace->json, "otherData");
    json_int(&trace->json, "runchart", 1);
    json_string(&trace->json, "title", run_fact(run, NO_ID, FACT_TITLE));
    put_time(trace, "runchart_start", run->outcome.start_ns);
    put_time(trace, "runchart_end", run->outcome.end_ns);
    json_end_object(&trace->json);
}

static int write_trace(const struct run *run, const struct export_options *options UNUSED,
                       FILE *out, struct error *err)
{
    struct trace trace = {run,
                          {.out = out, .indent_depth = 2},
                          .next_tid = FIRST_TRACK_PID + (int64_t)run->tracks.count,
                          .many_hosts = run_has_many_hosts(run)};
    const char *title = run_fact(run, NO_ID, FACT_TITLE);

    if (run->tasks.count == 0 && run->series.count == 0 && run->stack_samples.count > 0)
        return error_set(
            err, -EINVAL,
            "a profile has no tasks or series to trace; use --as folded or --as pprof");
    json_begin_object(&trace.json, NULL);
    put_header(&trace);
    json_begin_array(&trace.json, "traceEvents");
    put_name(&trace, "process_name", RUN_PID, RUN_PID, title ? title : "run");
    put_waits(&trace);
    bool failed = put_tasks(&trace) < 0 || put_counters(&trace) < 0 ||
                  put_phases_and_marks(&trace) < 0 || put_path(&trace) < 0 || trace.name.failed;
    json_end_array(&trace.json);
    json_end_object(&trace.json);
    buffer_free(&trace.name);
    map_free(&trace.named_pids);
    return failed ? error_no_memory(err) : 0;
}

const struct exporter chrome_exporter = {"chrome", .write_stream = write_trace};
