/*
 * Python's lines as contributors. An edit moves lines, so one is known by its text within its
 * function, failing that by that text without its numbers, and failing that by its function alone.
 */
#include <string.h>

#include "analyze/compare/parts.h"
#include "base/text.h"

enum {
    MOST_LINES = 1000
};

enum likeness {
    SAME_FUNCTION,
    SAME_SHAPE,
    SAME_TEXT,
    SAME_OCCURRENCE, /* among the function's lines of that text */
    LIKENESS_COUNT
};

static bool has_same_text(const struct python_line *a, const struct python_line *b)
{
    return a->source == b->source && a->function == b->function && a->file == b->file;
}

/* Only lines that a sample saw are known, so the place counts only while their number is equal. */
static void append_occurrence(struct buffer *key, const struct run *run,
                              const struct python_line *line)
{
    size_t before = 0, count = 0;

    ARRAY_EACH(other, &run->python_lines) {
        count += has_same_text(other, line);
        before += has_same_text(other, line) && other->number < line->number;
    }
    buffer_printf(key, "%zu of %zu", before, count);
}

static void append_key(struct buffer *key, const struct run *run, const struct python_line *line,
                       enum likeness likeness)
{
    const char *name = text_base_name(line->file);

    buffer_printf(key, "%d %s %s ", (int)likeness, name, line->function);
    if (likeness == SAME_FUNCTION)
        return;
    if (!line->source) {
        buffer_printf(key, "+%d", (int)(line->number - line->first_number));
        return;
    }
    for (const char *at = line->source; *at; at++)
        if (likeness != SAME_SHAPE || !strchr("0123456789_. ", *at))
            buffer_putc(key, *at);
    if (likeness == SAME_OCCURRENCE)
        append_occurrence(key, run, line);
}

/* Each item takes the name of the last line that was entered for it. */
static void enter_line(struct comparison *comparison, const struct run *run,
                       const struct python_line *line, const struct amounts *amounts)
{
    struct buffer text = {0};
    uint32_t item = NO_ID;

    python_append_place(&text, line);
    buffer_printf(&text, " %s", line->function);
    const char *name = comparison_keep(comparison, &text);
    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++) {
        uint32_t looser = item;
        bool is_new;

        buffer_clear(&text);
        append_key(&text, run, line, likeness);
        item = costs_item(comparison, CONTRIBUTOR_LINE, buffer_text(&text), text.size, &is_new);
        costs_describe(comparison, item, name, NULL, looser);
    }
    costs_add(comparison, item, amounts);
    comparison->failed |= text.failed;
    buffer_free(&text);
}

void costs_add_python_lines(struct comparison *comparison, const struct summary *summary)
{
    const struct python_figures *python = &summary->python;

    for (size_t i = MIN(python->time.lines.count, MOST_LINES); i-- > 0;) {
        const struct python_line_total *total = &python->time.lines.items[i];
        struct amounts amounts = amounts_unknown();

        amounts.of[MEASURE_WALL] = (double)total->wall_ns;
        amounts.of[MEASURE_CPU] = known_to_double(total->cpu_ns);
        amounts.of[MEASURE_MEMORY] = 0;
        ARRAY_EACH(memory, &python->memory)
            if (memory->line == total->line)
                amounts.of[MEASURE_MEMORY] = (double)memory->bytes;
        enter_line(comparison, summary->run, total->line, &amounts);
    }
}
