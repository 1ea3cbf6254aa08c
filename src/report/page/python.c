/* The page's tables of Python's lines. A row with a frame picks it out in the flame graph. */
#include "base/units.h"
#include "report/page/table.h"
#include "report/wording/phrases.h"

enum {
    MOST_ROWS = 200
};

static void put_line(struct page *page, const struct python_line *line, struct table_row row)
{
    const struct python_profile *profile = &page->profile;
    uint32_t frame = profile->line_frames[line - page->run->python_lines.items];

    row.name = profile->run.frames.items[frame].function;
    row.track = NO_ID;
    row.texts[0] = line->source;
    page_table_begin_row(page, &row);
    json_int(&page->meta, "frame", frame);
    json_end_object(&page->meta);
}

static void put_time(struct page *page, const struct python_figures *python)
{
    static const struct table_column columns[] = {
        {"Source", .is_text = true},    {"Calls", .is_text = true},
        {"Mostly", .is_text = true},    {"Wall time", UNIT_NANOSECONDS},
        {"CPU time", UNIT_NANOSECONDS},
    };
    struct buffer note = {0}, callee = {0}, cause = {0};

    buffer_puts(&note, "summed over threads, each with the libraries that it called");
    if (python->gil_wait_ns > 0)
        buffer_printf(&note, "; threads waited %s for the GIL",
                      units_duration(python->gil_wait_ns).text);
    page_table_begin(page, "lines", "Python's time by line", buffer_text(&note), columns,
                     COUNT_OF(columns));
    for (size_t i = 0; i < MIN(python->time.lines.count, MOST_ROWS); i++) {
        const struct python_line_total *total = &python->time.lines.items[i];

        buffer_clear(&callee);
        buffer_clear(&cause);
        python_append_callee(&callee, total, false);
        buffer_puts(&cause, total->state == PYTHON_GIL ? "waiting for the GIL"
                                                       : cause_activity(total->cause));
        if (total->on)
            buffer_printf(&cause, ", %s", total->on);
        put_line(
            page, total->line,
            (struct table_row){.texts = {[1] = buffer_text(&callee), buffer_text(&cause)},
                               .values = {(double)total->wall_ns, known_to_double(total->cpu_ns)}});
    }
    page_end_list(page);
    page->failed |= note.failed || callee.failed || cause.failed;
    buffer_free(&note);
    buffer_free(&callee);
    buffer_free(&cause);
}

static void put_memory(struct page *page, const python_memory_lines *lines)
{
    static const struct table_column columns[] = {{"Source", .is_text = true},
                                                  {"Added", UNIT_BYTES}};

    page_table_begin(page, "memory-lines", "Python's memory by line", "at the peak, estimated",
                     columns, COUNT_OF(columns));
    for (size_t i = 0; i < MIN(lines->count, MOST_ROWS); i++)
        put_line(page, lines->items[i].line,
                 (struct table_row){.values = {(double)lines->items[i].bytes}});
    page_end_list(page);
}

static void put_imports(struct page *page, const struct python_figures *python)
{
    static const struct table_column columns[] = {{"Wall time", UNIT_NANOSECONDS}};
    char note[64];

    snprintf(note, sizeof(note), "%s in all", units_duration(python->import_ns).text);
    page_table_begin(page, "imports", "Python's imports", note, columns, COUNT_OF(columns));
    for (size_t i = 0; i < MIN(python->imports.count, MOST_ROWS); i++) {
        const struct python_import *import = &python->imports.items[i];

        page_table_put_row(
            page, &(struct table_row){import->module, NO_ID, .values = {(double)import->wall_ns}});
    }
    page_end_list(page);
}

void page_put_python_tables(struct page *page)
{
    const struct python_figures *python = &page->summary->python;

    if (!python->meanings)
        return;
    put_time(page, python);
    put_memory(page, &python->memory);
    put_imports(page, python);
}
