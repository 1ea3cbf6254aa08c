#include "report/text/summary/python.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

/* Less than a few samples, or than a small part of the run, says nothing. */
#define LEAST_WALL_NS (30 * NS_PER_MS)
#define LEAST_BYTES (4 * MIB)

enum {
    LEAST_PART = 50,
    CALLEE_WIDTH = 32,
    OBJECT_WIDTH = 24,
};

static bool is_notable(const struct summary *summary, int64_t wall_ns)
{
    return wall_ns >= MAX(LEAST_WALL_NS, known_or(summary->totals.duration_ns, 0) / LEAST_PART);
}

static void append_cause(struct buffer *out, const struct python_line_total *total)
{
    buffer_puts(out, total->state == PYTHON_GIL ? "GIL" : cause_name(total->cause));
    if (total->on) {
        buffer_putc(out, ' ');
        text_append_fitted(out, total->on[0] == '/' ? text_base_name(total->on) : total->on,
                           OBJECT_WIDTH);
    }
}

static void line_cell(struct table *table, const struct python_line *line)
{
    python_append_place(&table->cells, line);
    if (strcmp(line->function, "<module>") != 0)
        buffer_printf(&table->cells, " %s", line->function);
    table_cell(table, "");
}

void summary_fill_python_lines(struct table *table, const struct summary *summary, size_t rows)
{
    const struct python_lines *time = &summary->python.time;
    struct buffer callee = {0};

    *table = (struct table){{"Python lines", "wall", "CPU", "mostly", "threads", "calls"}};
    for (size_t i = 0; i < MIN(rows, time->lines.count); i++) {
        const struct python_line_total *total = &time->lines.items[i];

        if (!is_notable(summary, total->wall_ns))
            break;
        line_cell(table, total->line);
        table_cell(table, units_duration(total->wall_ns).text);
        table_cell(table, known(total->cpu_ns) ? units_duration(total->cpu_ns).text : "");
        append_cause(&table->cells, total);
        table_cell(table, "");
        table_cell(table, total->thread_count > 1 ? units_count(total->thread_count).text : "");
        buffer_clear(&callee);
        python_append_callee(&callee, total, false);
        text_append_fitted(&table->cells, buffer_text(&callee), CALLEE_WIDTH);
        table_cell(table, "");
    }
    buffer_free(&callee);
}

void summary_fill_python_memory(struct table *table, const struct summary *summary, size_t rows)
{
    const python_memory_lines *memory = &summary->python.memory;
    int64_t least_bytes = MAX(LEAST_BYTES, known_or(summary->totals.peak_memory_bytes, 0) / 20);

    *table = (struct table){{"Python memory at its peak (an estimate)", "added"}};
    for (size_t i = 0; i < MIN(rows, memory->count) && memory->items[i].bytes >= least_bytes; i++) {
        line_cell(table, memory->items[i].line);
        table_cell(table, units_bytes((double)memory->items[i].bytes).text);
    }
}

static void begin_line(struct json_writer *json, const struct python_line *line)
{
    json_begin_object(json, NULL);
    json_string(json, "file", line->file);
    json_int(json, "line", line->number > 0 ? line->number : UNKNOWN);
    json_string(json, "function", line->function);
    json_string(json, "source", line->source);
}

static void write_line(struct json_writer *json, const struct python_line_total *total,
                       struct buffer *callee)
{
    buffer_clear(callee);
    python_append_callee(callee, total, true);
    begin_line(json, total->line);
    json_seconds(json, "wall_s", total->wall_ns);
    json_seconds(json, "cpu_s", total->cpu_ns);
    json_string(json, "cause", cause_name(total->cause));
    json_string(json, "state", python_state_name(total->state));
    json_string(json, "on", total->on);
    json_string(json, "calls", callee->size > 0 ? buffer_text(callee) : NULL);
    json_int(json, "threads", total->thread_count);
    json_int(json, "task_id", total->task);
    json_end_object(json);
}

bool summary_write_python(struct json_writer *json, const struct summary *summary)
{
    const struct python_figures *python = &summary->python;
    struct buffer callee = {0};

    if (!python->meanings) {
        json_null(json, "python");
        return true;
    }
    json_begin_object(json, "python");
    json_string(json, "version", run_fact(summary->run, NO_ID, FACT_PYTHON_VERSION));
    json_double(json, "rate_hz", run_fact_number(summary->run, NO_ID, FACT_PYTHON_RATE_HZ));
    json_seconds(json, "import_s", python->import_ns);
    json_seconds(json, "gil_wait_s", python->gil_wait_ns);
    json_begin_array(json, "top_lines");
    for (size_t i = 0; i < MIN(python->time.lines.count, TOP_COUNT); i++)
        write_line(json, &python->time.lines.items[i], &callee);
    json_end_array(json);
    json_begin_array(json, "top_memory_lines");
    for (size_t i = 0; i < MIN(python->memory.count, TOP_COUNT); i++) {
        begin_line(json, python->memory.items[i].line);
        json_int(json, "bytes", python->memory.items[i].bytes);
        json_bool(json, "estimated", true);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "top_imports");
    for (size_t i = 0; i < MIN(python->imports.count, TOP_COUNT); i++) {
        json_begin_object(json, NULL);
        json_string(json, "module", python->imports.items[i].module);
        json_seconds(json, "wall_s", python->imports.items[i].wall_ns);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    bool failed = callee.failed;
    buffer_free(&callee);
    return !failed;
}
