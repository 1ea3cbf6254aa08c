/* The tables of Python's lines, stacks and samples. */
#include "export/tables/tables.h"

static struct cell cell_line_number(const struct python_line *line)
{
    return cell_integer(line->number > 0 ? line->number : UNKNOWN);
}

static int put_line(const struct python_line_total *total, int64_t bytes, struct sink *sink)
{
    const struct python_line *line = total->line;
    struct buffer callee = {0};

    python_append_callee(&callee, total, true);
    int rc =
        SINK_PUT(sink, cell_text(line->file), cell_line_number(line), cell_text(line->function),
                 cell_text(line->source), cell_seconds(total->wall_ns), cell_seconds(total->cpu_ns),
                 cell_text(cause_name(total->cause)), cell_text(total->on),
                 cell_text(callee.size > 0 ? buffer_text(&callee) : NULL),
                 cell_integer(total->thread_count), cell_integer(bytes));
    buffer_free(&callee);
    return rc;
}

static int line_rows(const struct run_table_source *source, struct sink *sink)
{
    const struct python_figures *python = &source->summary->python;
    const struct python_line *first = source->run->python_lines.items;
    int64_t *bytes = calloc(source->run->python_lines.count + 1, sizeof(*bytes));
    int rc = 0;

    if (!bytes)
        return -ENOMEM;
    ARRAY_EACH(memory, &python->memory)
        bytes[memory->line - first] = memory->bytes;
    ARRAY_EACH(total, &python->time.lines)
        if (rc == 0)
            rc = put_line(total, bytes[total->line - first], sink);
    free(bytes);
    return rc;
}

const struct run_table python_lines_table = {
    "python_lines",
    true,
    line_rows,
    {{"file", CELL_TEXT},
     {"line", CELL_INTEGER},
     {"function", CELL_TEXT},
     {"source", CELL_TEXT},
     {"wall_s", CELL_SECONDS},
     {"cpu_s", CELL_SECONDS},
     {"cause", CELL_TEXT},
     {"waited_on", CELL_TEXT},
     {"calls", CELL_TEXT},
     {"threads", CELL_INTEGER},
     {"peak_bytes", CELL_INTEGER}},
};

static int stack_rows(const struct run_table_source *source, struct sink *sink)
{
    const struct run *run = source->run;
    int rc = 0;

    for (uint32_t id = 0; id < run->python_stacks.count && rc == 0; id++) {
        struct stack stack = run->python_stacks.items[id];
        const struct python_line *line = &run->python_lines.items[stack.frame];

        rc = SINK_PUT(sink, cell_id(id), cell_id(stack.caller), cell_text(line->file),
                      cell_line_number(line), cell_text(line->function),
                      cell_flag(line->flags & PYTHON_LINE_LIBRARY));
    }
    return rc;
}

const struct run_table python_stacks_table = {
    "python_stacks",
    false,
    stack_rows,
    {{"id", CELL_INTEGER},
     {"caller_id", CELL_INTEGER},
     {"file", CELL_TEXT},
     {"line", CELL_INTEGER},
     {"function", CELL_TEXT},
     {"library", CELL_INTEGER}},
};

static int sample_rows(const struct run_table_source *source, struct sink *sink)
{
    static const struct python_line none = {0};
    const struct run *run = source->run;
    struct python_stack_meaning *meanings = python_stack_meanings(run);
    int rc = meanings ? 0 : -ENOMEM;

    for (size_t i = 0; i < run->python_samples.count && rc == 0; i++) {
        const struct python_sample *sample = &run->python_samples.items[i];
        uint32_t id = python_sample_line(meanings, sample);
        const struct python_line *line = id == NO_ID ? &none : &run->python_lines.items[id];

        rc = SINK_PUT(
            sink, cell_id(sample->task), cell_integer(sample->tid), cell_seconds(sample->start_ns),
            cell_seconds(sample->end_ns - sample->start_ns), cell_seconds(sample->cpu_ns),
            cell_text(python_state_name(python_sample_state(sample))), cell_text(sample->on),
            cell_integer(sample->memory_bytes), cell_text(line->file), cell_line_number(line),
            cell_text(line->function), cell_id(sample->stack));
    }
    free(meanings);
    return rc;
}

const struct run_table python_samples_table = {
    "python_samples",
    false,
    sample_rows,
    {{"task_id", CELL_INTEGER},
     {"tid", CELL_INTEGER},
     {"start_s", CELL_SECONDS},
     {"duration_s", CELL_SECONDS},
     {"cpu_s", CELL_SECONDS},
     {"state", CELL_TEXT},
     {"waited_on", CELL_TEXT},
     {"growth_bytes", CELL_INTEGER},
     {"file", CELL_TEXT},
     {"line", CELL_INTEGER},
     {"function", CELL_TEXT},
     {"stack_id", CELL_INTEGER}},
};
