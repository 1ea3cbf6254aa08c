/* The tables that hold a run's own records. */
#include <string.h>

#include "analyze/tasks/order.h"
#include "base/text.h"
#include "export/tables/tables.h"

const char *task_kind_name(enum task_kind kind)
{
    static const char *const names[TASK_KIND_COUNT] = {"process", "build_step", "span",
                                                       "gpu_kernel", "gpu_copy"};

    return names[kind];
}

void json_argv(struct json_writer *json, const char *key, const struct task *task)
{
    if (!task->argv)
        return;
    json_begin_array(json, key);
    for (const char *at = task->argv; at < task->argv + task->argv_size; at += strlen(at) + 1)
        json_string(json, NULL, at);
    json_end_array(json);
}

struct cell cell_host(const struct run *run, uint32_t track)
{
    uint32_t host = run_enclosing_track(run, track, TRACK_HOST);

    return cell_text(host != NO_ID && *run->tracks.items[host].name ? run->tracks.items[host].name
                                                                    : NULL);
}

static struct cell cell_number_of(const struct run *run, uint32_t track, enum track_kind kind)
{
    uint32_t owner = run_enclosing_track(run, track, kind);

    return cell_integer(owner == NO_ID ? UNKNOWN : run->tracks.items[owner].number);
}

struct cell cell_rank(const struct run *run, uint32_t track)
{
    return cell_number_of(run, track, TRACK_TREE);
}

/* The texts that are made for one task at a time. */
struct task_texts {
    struct labels *labels; /* NULL if none are wanted */
    struct buffer label, command;
    FILE *argv_stream;
    char *argv;
    size_t argv_size;
};

static int make_texts(struct task_texts *texts, const struct task *task, uint32_t id)
{
    buffer_clear(&texts->label);
    buffer_clear(&texts->command);
    labels_append(texts->labels, &texts->label, id);
    if (task->argv) {
        text_append_command(&texts->command, task->argv, task->argv_size);
        rewind(texts->argv_stream);
        json_argv(&(struct json_writer){.out = texts->argv_stream}, NULL, task);
        if (fflush(texts->argv_stream) != 0 || ferror(texts->argv_stream))
            return -ENOMEM;
        texts->argv[texts->argv_size - 1] = '\0'; /* for the newline */
    }
    return texts->label.failed || texts->command.failed ? -ENOMEM : 0;
}

static int put_task(const struct run *run, uint32_t id, struct task_texts *texts, struct sink *sink)
{
    const struct task *task = &run->tasks.items[id];
    bool has_argv = texts->labels && task->argv;

    if (texts->labels && make_texts(texts, task, id) < 0)
        return -ENOMEM;
    return SINK_PUT(
        sink, cell_id(id), cell_id(task->parent), cell_integer(task->pid), cell_text(task->name),
        cell_text(has_argv ? texts->argv : NULL), cell_seconds(task->start_ns),
        cell_seconds(task_duration_ns(task)), cell_seconds(task->cpu_ns),
        cell_integer(task->peak_rss_bytes), cell_integer(task->read_bytes),
        cell_integer(task->write_bytes),
        cell_integer(task->exit_code >= 0 ? task->exit_code : UNKNOWN),
        cell_integer(task->signal ? task->signal : UNKNOWN), cell_flag(task->flags & TASK_FINISHED),
        cell_flag(task_failed(task)), cell_flag(task->flags & TASK_ESTIMATED),
        cell_seconds(task->end_ns), cell_text(texts->labels ? buffer_text(&texts->label) : NULL),
        cell_text(has_argv ? buffer_text(&texts->command) : NULL),
        cell_text(task_kind_name(task->kind)), cell_text(task->category), cell_text(task->group),
        cell_host(run, task->track), cell_rank(run, task->track), cell_id(task->track),
        cell_seconds(task_short_children_cpu_ns(task)));
}

static int task_rows(const struct run_table_source *source, struct sink *sink)
{
    const struct run *run = source->run;
    struct task_texts texts = {source->without_texts ? NULL : labels_new(run)};
    uint32_t *order = source->by_id ? NULL : tasks_by_start(run);

    texts.argv_stream = open_memstream(&texts.argv, &texts.argv_size);
    bool ready = (order || source->by_id) && (texts.labels || source->without_texts);
    int rc = ready && texts.argv_stream ? 0 : -ENOMEM;
    for (uint32_t i = 0; i < run->tasks.count && rc == 0; i++)
        rc = put_task(run, order ? order[i] : i, &texts, sink);
    if (texts.argv_stream)
        fclose(texts.argv_stream);
    free(texts.argv);
    buffer_free(&texts.label);
    buffer_free(&texts.command);
    labels_free(texts.labels);
    free(order);
    return rc;
}

const struct run_table tasks_table = {
    "tasks",
    false,
    task_rows,
    {{"id", CELL_INTEGER},
     {"parent_id", CELL_INTEGER},
     {"pid", CELL_INTEGER},
     {"name", CELL_TEXT},
     {"argv", CELL_TEXT},
     {"start_s", CELL_SECONDS},
     {"duration_s", CELL_SECONDS},
     {"cpu_s", CELL_SECONDS},
     {"peak_rss_bytes", CELL_INTEGER},
     {"read_bytes", CELL_INTEGER},
     {"write_bytes", CELL_INTEGER},
     {"exit_code", CELL_INTEGER},
     {"signal", CELL_INTEGER},
     {"finished", CELL_INTEGER},
     {"failed", CELL_INTEGER},
     {"estimated", CELL_INTEGER},
     {"end_s", CELL_SECONDS},
     {"label", CELL_TEXT},
     {"command", CELL_TEXT},
     {"kind", CELL_TEXT},
     {"category", CELL_TEXT},
     {"group_name", CELL_TEXT},
     {"host", CELL_TEXT},
     {"rank", CELL_INTEGER},
     {"track_id", CELL_INTEGER},
     {"short_children_cpu_s", CELL_SECONDS}},
};

static int track_rows(const struct run_table_source *source, struct sink *sink)
{
    static const char *const kinds[TRACK_KIND_COUNT] = {"other",  "host", "tree", "process",
                                                        "thread", "disk", "gpu",  "gpu_stream"};
    int rc = 0;

    for (uint32_t id = 0; id < source->run->tracks.count && rc == 0; id++) {
        const struct track *track = &source->run->tracks.items[id];
        rc = SINK_PUT(sink, cell_id(id), cell_id(track->parent), cell_text(kinds[track->kind]),
                      cell_text(track->name), cell_integer(track->number), cell_id(track->task));
    }
    return rc;
}

const struct run_table tracks_table = {
    "tracks",
    false,
    track_rows,
    {{"id", CELL_INTEGER},
     {"parent_id", CELL_INTEGER},
     {"kind", CELL_TEXT},
     {"name", CELL_TEXT},
     {"number", CELL_INTEGER},
     {"task_id", CELL_INTEGER}},
};

static uint32_t task_of(const struct run *run, uint32_t track)
{
    return track == NO_ID ? NO_ID : run->tracks.items[track].task;
}

static int series_rows(const struct run_table_source *source, struct sink *sink)
{
    const struct run *run = source->run;
    int rc = 0;

    for (uint32_t id = 0; id < run->series.count && rc == 0; id++) {
        const struct series *about = &run->series.items[id].about;
        rc = SINK_PUT(sink, cell_id(id), cell_text(about->name),
                      cell_text(about->unit == UNIT_NONE ? NULL : unit_name(about->unit)),
                      cell_text(about->kind == METRIC_COUNTER ? "counter" : "gauge"),
                      cell_flag(about->flags & SERIES_ESTIMATED), cell_id(about->track),
                      cell_id(task_of(run, about->track)), cell_host(run, about->track),
                      cell_rank(run, about->track), cell_number_of(run, about->track, TRACK_GPU));
    }
    return rc;
}

const struct run_table series_table = {
    "series",
    false,
    series_rows,
    {{"id", CELL_INTEGER},
     {"metric", CELL_TEXT},
     {"unit", CELL_TEXT},
     {"kind", CELL_TEXT},
     {"estimated", CELL_INTEGER},
     {"track_id", CELL_INTEGER},
     {"task_id", CELL_INTEGER},
     {"host", CELL_TEXT},
     {"rank", CELL_INTEGER},
     {"gpu", CELL_INTEGER}},
};

static int put_readings(const struct run *run, uint32_t id, struct sink *sink)
{
    const struct series *about = &run->series.items[id].about;
    struct readings_cursor cursor = readings_begin(&run->series.items[id].readings);
    bool timed = !(about->flags & SERIES_UNTIMED);
    double per_ns = about->unit == UNIT_NANOSECONDS ? 1 : 1e9;
    struct point point, next = {0};
    int rc = 0;

    for (bool more = readings_next(&cursor, &point); more && rc == 0; point = next) {
        more = readings_next(&cursor, &next);
        int64_t duration_ns = more && timed ? next.time_ns - point.time_ns : UNKNOWN;
        bool has_rate =
            about->kind == METRIC_COUNTER && duration_ns > 0 && next.value >= point.value;
        rc = SINK_PUT(
            sink, cell_id(id), cell_text(about->name), cell_id(task_of(run, about->track)),
            cell_number_of(run, about->track, TRACK_GPU),
            cell_seconds(timed ? point.time_ns : UNKNOWN), cell_seconds(duration_ns),
            cell_real(point.value),
            cell_real(has_rate ? (next.value - point.value) * per_ns / (double)duration_ns : NAN));
    }
    return rc;
}

static int reading_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    for (uint32_t id = 0; id < source->run->series.count && rc == 0; id++)
        rc = put_readings(source->run, id, sink);
    return rc;
}

const struct run_table readings_table = {
    "readings",
    false,
    reading_rows,
    {{"series_id", CELL_INTEGER},
     {"metric", CELL_TEXT},
     {"task_id", CELL_INTEGER},
     {"gpu", CELL_INTEGER},
     {"time_s", CELL_SECONDS},
     {"duration_s", CELL_SECONDS},
     {"value", CELL_REAL},
     {"rate", CELL_REAL}},
};

static int mark_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    ARRAY_EACH(mark, &source->run->marks)
        if (rc == 0 && mark->kind == MARK_INSTANT)
            rc = SINK_PUT(sink, cell_text(mark->name), cell_seconds(mark->time_ns),
                          cell_id(mark->track));
    return rc;
}

const struct run_table marks_table = {
    "marks",
    false,
    mark_rows,
    {{"name", CELL_TEXT}, {"time_s", CELL_SECONDS}, {"track_id", CELL_INTEGER}},
};

static int gap_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    ARRAY_EACH(gap, &source->run->gaps)
        if (rc == 0)
            rc = SINK_PUT(sink, cell_text(gap->reason), cell_seconds(gap->start_ns),
                          cell_seconds(gap->end_ns), cell_integer(gap->lost_count),
                          cell_id(gap->track));
    return rc;
}

const struct run_table gaps_table = {
    "gaps",
    false,
    gap_rows,
    {{"reason", CELL_TEXT},
     {"start_s", CELL_SECONDS},
     {"end_s", CELL_SECONDS},
     {"lost_count", CELL_INTEGER},
     {"track_id", CELL_INTEGER}},
};

static int fact_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    ARRAY_EACH(fact, &source->run->facts)
        if (rc == 0)
            rc = SINK_PUT(sink, cell_text(fact->key), cell_text(fact->value), cell_id(fact->track));
    return rc;
}

const struct run_table facts_table = {
    "facts",
    false,
    fact_rows,
    {{"name", CELL_TEXT}, {"value", CELL_TEXT}, {"track_id", CELL_INTEGER}},
};
