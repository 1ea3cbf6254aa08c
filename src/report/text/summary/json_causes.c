/* The keys of `summary --json` that say why a run took its time. */
#include "report/text/sizing.h"
#include "report/text/summary/parts.h"
#include "report/wording/finding.h"
#include "report/wording/opening.h"
#include "report/wording/phrases.h"

struct writing {
    struct json_writer *json;
    const struct summary *summary;
    struct buffer text;
};

/* Writes the text that was gathered, or null, and starts anew. */
static void write_text(struct writing *writing, const char *key)
{
    json_string(writing->json, key, writing->text.size ? buffer_text(&writing->text) : NULL);
    buffer_clear(&writing->text);
}

static void write_task_ids(struct json_writer *json, const struct top_tasks *tasks)
{
    json_begin_array(json, "task_ids");
    for (size_t i = 0; i < tasks->count; i++)
        json_int(json, NULL, tasks->ids[i]);
    json_end_array(json);
}

static void write_cause(struct writing *writing, enum cause cause, const struct thread_wait *wait)
{
    json_string(writing->json, "cause", cause_name(cause));
    say_wait_object(&writing->text, writing->summary, wait);
    write_text(writing, "on");
}

static void write_findings(struct writing *writing)
{
    struct json_writer *json = writing->json;
    struct finding_words words = {0};

    json_begin_array(json, "findings");
    ARRAY_EACH(finding, &writing->summary->findings) {
        finding_words_make(&words, writing->summary, finding);
        json_begin_object(json, NULL);
        json_string(json, "kind", finding_kind_name(finding->kind));
        json_string(json, "topic", finding_topic(finding->kind));
        json_string(json, "text", buffer_text(&words.text));
        json_string(json, "advice", finding_words_advice(&words));
        json_seconds(json, "start_s", finding->start_ns);
        json_seconds(json, "end_s", finding->end_ns);
        json_seconds(json, "cost_s", finding->cost_ns);
        json_seconds(json, "saving_s", finding->saving_ns);
        write_task_ids(json, &finding->tasks);
        json_end_object(json);
    }
    json_end_array(json);
    writing->text.failed |= words.text.failed || words.advice.failed;
    finding_words_free(&words);
}

static void write_failure(struct writing *writing)
{
    if (writing->summary->failure == NO_ID) {
        json_null(writing->json, "failure");
        return;
    }
    json_begin_object(writing->json, "failure");
    json_int(writing->json, "task_id", writing->summary->failure);
    opening_say_failure(&writing->text, writing->summary);
    write_text(writing, "text");
    json_end_object(writing->json);
}

static void write_wall_by_cause(struct json_writer *json, const struct path *path)
{
    if (path->segments.count == 0) {
        json_null(json, "wall_by_cause");
        json_null(json, "critical_path_inferred");
        return;
    }
    json_begin_object(json, "wall_by_cause");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        json_seconds(json, cause_name(cause), path->by_cause_ns[cause]);
    json_end_object(json);
    json_bool(json, "critical_path_inferred", path->is_inferred);
}

static void write_waited_for(struct writing *writing)
{
    struct json_writer *json = writing->json;

    json_begin_array(json, "waited_for");
    ARRAY_EACH(part, &writing->summary->waited_for) {
        json_begin_object(json, NULL);
        say_part_name(&writing->text, writing->summary, part);
        write_text(writing, "name");
        json_int(json, "count", part->step_count);
        json_seconds(json, "duration_s", part->duration_ns);
        write_cause(writing, part->cause, part->wait);
        write_task_ids(json, &part->tasks);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_scaling(struct json_writer *json, const scaling_array *scaling)
{
    json_begin_array(json, "scaling");
    ARRAY_EACH(row, scaling) {
        json_begin_object(json, NULL);
        json_int(json, "cores", row->cores);
        json_seconds(json, "min_s", row->min_ns);
        json_seconds(json, "max_s", row->max_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_path(struct writing *writing)
{
    const struct path *path = &writing->summary->path;
    struct json_writer *json = writing->json;

    json_begin_array(json, "critical_path");
    ARRAY_EACH(segment, &path->segments) {
        json_begin_object(json, NULL);
        json_int(json, "task_id", segment->task == NO_ID ? UNKNOWN : (int64_t)segment->task);
        json_seconds(json, "start_s", segment->start_ns);
        json_seconds(json, "duration_s", path_length_ns(path, segment));
        write_cause(writing, segment->cause, path_wait(path, segment));
        json_end_object(json);
    }
    json_end_array(json);
}

int summary_write_causes(struct json_writer *json, const struct summary *summary, bool with_path)
{
    struct writing writing = {json, summary};

    write_findings(&writing);
    write_failure(&writing);
    write_wall_by_cause(json, &summary->path);
    write_waited_for(&writing);
    write_scaling(json, &summary->scaling);
    writing.text.failed |= sizing_write_json(json, &summary->sizing) < 0;
    if (with_path)
        write_path(&writing);
    bool failed = writing.text.failed;
    buffer_free(&writing.text);
    return failed ? -ENOMEM : 0;
}
