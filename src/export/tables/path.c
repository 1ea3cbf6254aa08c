/* The tables of the critical path, and of what follows from it. */
#include "export/tables/tables.h"
#include "report/wording/phrases.h"

/* The cell lasts until the buffer changes. */
static struct cell cell_object(struct buffer *text, const struct summary *summary,
                               const struct thread_wait *wait)
{
    buffer_clear(text);
    say_wait_object(text, summary, wait);
    return cell_text(text->size > 0 ? buffer_text(text) : NULL);
}

static int segment_rows(const struct run_table_source *source, struct sink *sink)
{
    const struct path *path = &source->summary->path;
    struct buffer object = {0};
    int rc = 0;

    ARRAY_EACH(segment, &path->segments)
        if (rc == 0)
            rc = SINK_PUT(sink, cell_id(segment->task), cell_seconds(segment->start_ns),
                          cell_seconds(path_length_ns(path, segment)),
                          cell_seconds(path_end_ns(path, segment)),
                          cell_text(cause_name(segment->cause)),
                          cell_object(&object, source->summary, path_wait(path, segment)));
    rc = object.failed ? -ENOMEM : rc;
    buffer_free(&object);
    return rc;
}

const struct run_table critical_path_table = {
    "critical_path",
    true,
    segment_rows,
    {{"task_id", CELL_INTEGER},
     {"start_s", CELL_SECONDS},
     {"duration_s", CELL_SECONDS},
     {"end_s", CELL_SECONDS},
     {"cause", CELL_TEXT},
     {"object", CELL_TEXT}},
};

static int cause_rows(const struct run_table_source *source, struct sink *sink)
{
    const struct path *path = &source->summary->path;
    int rc = 0;

    for (enum cause cause = 0; rc == 0 && path->segments.count > 0 && cause < CAUSE_COUNT; cause++)
        rc = SINK_PUT(sink, cell_text(cause_name(cause)), cell_seconds(path->by_cause_ns[cause]));
    return rc;
}

const struct run_table wall_by_cause_table = {
    "wall_by_cause", true, cause_rows, {{"cause", CELL_TEXT}, {"duration_s", CELL_SECONDS}}};

static int part_rows(const struct run_table_source *source, struct sink *sink)
{
    struct buffer name = {0}, object = {0};
    int rc = 0;

    ARRAY_EACH(part, &source->summary->waited_for) {
        buffer_clear(&name);
        say_part_name(&name, source->summary, part);
        if (rc == 0)
            rc = SINK_PUT(sink, cell_text(buffer_text(&name)), cell_integer(part->step_count),
                          cell_seconds(part->duration_ns), cell_text(cause_name(part->cause)),
                          cell_object(&object, source->summary, part->wait),
                          cell_id(part->tasks.count > 0 ? part->tasks.ids[0] : NO_ID));
    }
    rc = name.failed || object.failed ? -ENOMEM : rc;
    buffer_free(&name);
    buffer_free(&object);
    return rc;
}

const struct run_table waited_for_table = {
    "waited_for",
    true,
    part_rows,
    {{"name", CELL_TEXT},
     {"count", CELL_INTEGER},
     {"duration_s", CELL_SECONDS},
     {"cause", CELL_TEXT},
     {"object", CELL_TEXT},
     {"task_id", CELL_INTEGER}},
};

static int scaling_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    ARRAY_EACH(row, &source->summary->scaling)
        if (rc == 0)
            rc = SINK_PUT(sink, cell_integer(row->cores), cell_seconds(row->min_ns),
                          cell_seconds(row->max_ns));
    return rc;
}

const struct run_table scaling_table = {
    "scaling",
    true,
    scaling_rows,
    {{"cores", CELL_INTEGER}, {"min_s", CELL_SECONDS}, {"max_s", CELL_SECONDS}}};

static int sizing_rows(const struct run_table_source *source, struct sink *sink)
{
    const struct sizing *sizing = &source->summary->sizing;
    bool is_lower_bound = false;

    if (!sizing_is_known(sizing))
        return 0;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        is_lower_bound |= sizing->of[resource].shortfall != SHORTFALL_NONE;
    return SINK_PUT(sink, cell_integer(sizing->of[RESOURCE_CPUS].amount),
                    cell_integer(sizing->of[RESOURCE_MEMORY].amount),
                    cell_seconds(sizing->of[RESOURCE_TIME].amount),
                    cell_integer(sizing->of[RESOURCE_GPU_MEMORY].amount),
                    cell_flag(is_lower_bound));
}

const struct run_table sizing_table = {
    "sizing",
    true,
    sizing_rows,
    {{"cpus", CELL_INTEGER},
     {"memory_bytes", CELL_INTEGER},
     {"time_s", CELL_SECONDS},
     {"gpu_memory_bytes", CELL_INTEGER},
     {"lower_bound", CELL_INTEGER}},
};
