/* The table of tasks. A column of figures is there only if some task has its figure. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyze/tasks/label.h"
#include "base/text.h"
#include "base/units.h"
#include "report/live/parts.h"
#include "report/live/wait_words.h"

enum {
    TIME_WIDTH = 8,
    /* The names are shortened to leave one of these. Columns would jitter with finer steps. */
    SHORT_WAIT_WIDTH = 20,
    LONG_WAIT_WIDTH = 30,
    NAME_WIDTH_STEP = 8,
    LEAST_NAME_WIDTH = 16,
};

static struct quantity percent(double value)
{
    struct quantity text;

    snprintf(text.text, sizeof(text.text), "%.0f%%", value);
    return text;
}

static struct quantity whole(double value)
{
    struct quantity text;

    snprintf(text.text, sizeof(text.text), "%.0f", value);
    return text;
}

enum figure {
    FIGURE_PID,
    FIGURE_CPU,
    FIGURE_MEMORY,
    FIGURE_GPU,
    FIGURE_GPU_MEMORY,
    FIGURE_COUNT,
};

static const struct {
    const char *title;
    size_t least_width; /* with the space after it */
    struct quantity (*format)(double value);
} figures[FIGURE_COUNT] = {
    {"PID", 6, whole},   {"CPU", 6, percent},         {"MEMORY", 9, units_bytes},
    {"GPU", 5, percent}, {"GPU MEM", 9, units_bytes},
};

static double figure_of(enum figure figure, const struct row *row, bool with_descendants)
{
    const struct levels *levels = with_descendants ? &row->total : &row->own;
    double values[FIGURE_COUNT] = {known_to_double(row->task->pid), levels->cores * 100,
                                   levels->memory_bytes, levels->gpu_pct, levels->gpu_memory_bytes};

    return values[figure];
}

struct table_layout {
    const struct view *view;
    struct screen *screen;
    size_t widths[FIGURE_COUNT]; /* 0 for a figure that no task has */
    size_t name_column, name_width;
    struct buffer text;
};

static size_t entry_lines(const struct entry *entry)
{
    return entry->row->python && !entry->is_folded ? 2 : 1;
}

size_t table_wanted_lines(const struct view *view)
{
    size_t lines = 2; /* the titles, and the last */

    ARRAY_EACH(entry, &view->listing.entries)
        lines += entry_lines(entry);
    return lines;
}

static size_t indent_of(const struct entry *entry, size_t name_width)
{
    return MIN(entry->depth, name_width / 3);
}

static const char *name_of(struct table_layout *table, const struct entry *entry)
{
    buffer_clear(&table->text);
    if (entry->is_folded)
        buffer_printf(&table->text, "+%zu ", entry->row->descendant_count);
    task_label(&table->text, entry->row->task);
    return buffer_text(&table->text);
}

/* "cc1 src/model/run.c" becomes "cc1 run.c". */
static void drop_folders(struct buffer *name)
{
    size_t kept = 0, word_start = 0;

    for (size_t i = 0; i < name->size; i++) {
        char byte = name->data[kept++] = name->data[i];

        if (byte == ' ')
            word_start = kept;
        else if (byte == '/' && word_start > 0 && i + 1 < name->size && name->data[i + 1] != ' ')
            kept = word_start;
    }
    name->size = kept;
}

static size_t width_of(enum figure figure, const struct moment *moment)
{
    double largest = NAN;

    ARRAY_EACH(row, &moment->rows)
        largest = fmax(largest, figure_of(figure, row, true));
    return isnan(largest)
               ? 0
               : MAX(figures[figure].least_width, strlen(figures[figure].format(largest).text) + 1);
}

static void lay_out(struct table_layout *table)
{
    const struct view *view = table->view;
    const struct entry *entries = view->listing.entries.items;
    size_t wanted = 0, wait_width = 0;

    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        table->widths[figure] = width_of(figure, &view->moment);
        table->name_column += table->widths[figure];
    }
    for (size_t i = view->first_entry; i < view->first_entry + view->shown_entries; i++) {
        size_t width = entries[i].depth + text_width(name_of(table, &entries[i]));

        wanted = MAX(wanted, width);
        buffer_clear(&table->text);
        say_row_briefly(&table->text, &view->moment, entries[i].row);
        wait_width = MAX(wait_width, text_width(buffer_text(&table->text)));
    }
    wait_width = wait_width > SHORT_WAIT_WIDTH ? LONG_WAIT_WIDTH : SHORT_WAIT_WIDTH;
    size_t taken = table->name_column + TIME_WIDTH + 1 + wait_width;
    size_t room = table->screen->width - MIN(table->screen->width, taken);
    table->name_width =
        MAX(MIN((wanted / NAME_WIDTH_STEP + 1) * NAME_WIDTH_STEP, room), LEAST_NAME_WIDTH);
}

static void draw_titles(struct table_layout *table)
{
    static const char *const orders[ORDER_COUNT] = {"", ", by CPU", ", by memory", ", by GPU",
                                                    ", by wait"};
    const struct view *view = table->view;
    struct screen *screen = table->screen;
    size_t count = view->moment.rows.count;
    bool are_processes = count == 0 || view->moment.rows.items->task->kind == TASK_PROCESS;

    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (table->widths[figure] == 0)
            continue;
        screen_put_before(screen, INK_TITLES, figures[figure].title,
                          screen->column + table->widths[figure] - 1);
        screen->column++;
    }
    buffer_clear(&table->text);
    buffer_printf(&table->text, "%s %s%s", units_count((int64_t)count).text,
                  are_processes ? (count == 1 ? "PROCESS" : "PROCESSES")
                                : (count == 1 ? "TASK" : "TASKS"),
                  orders[view->listing.order]);
    screen_put(screen, INK_TITLES, buffer_text(&table->text));
    screen_put_before(screen, INK_TITLES, "FOR",
                      table->name_column + table->name_width + TIME_WIDTH);
    screen->column++;
    screen_put(screen, INK_TITLES, are_processes ? "WAITS FOR" : "STATE");
    screen_end_line(screen);
}

static void draw_wait(struct table_layout *table, const struct row *row)
{
    const struct moment *moment = &table->view->moment;
    struct screen *screen = table->screen;
    int64_t length_ns = row->task->kind == TASK_PROCESS ? moment_waited_ns(moment, row)
                                                        : moment->time_ns - row->task->start_ns;
    enum ink ink = !row->wait                       ? INK_PLAIN
                   : wait_holds_up(row->wait->kind) ? INK_NOTABLE
                                                    : INK_FAINT;

    screen_put_before(screen, ink, known(length_ns) ? units_duration(length_ns).text : "",
                      table->name_column + table->name_width + TIME_WIDTH);
    screen->column++;
    buffer_clear(&table->text);
    say_row_briefly(&table->text, moment, row);
    screen_put(screen, ink, buffer_text(&table->text));
}

static void draw_entry(struct table_layout *table, const struct entry *entry)
{
    struct screen *screen = table->screen;
    size_t indent = indent_of(entry, table->name_width);

    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        double value = figure_of(figure, entry->row, entry->is_folded);
        if (table->widths[figure] == 0)
            continue;
        screen_put_before(screen, INK_PLAIN,
                          isnan(value) ? "-" : figures[figure].format(value).text,
                          screen->column + table->widths[figure] - 1);
        screen->column++;
    }
    screen_skip_to(screen, table->name_column + indent);
    if (text_width(name_of(table, entry)) > table->name_width - indent)
        drop_folders(&table->text);
    screen_put_within(screen, INK_PLAIN, buffer_text(&table->text), table->name_width - indent);
    draw_wait(table, entry->row);
    screen_end_line(screen);
    if (entry_lines(entry) == 1)
        return;
    buffer_clear(&table->text);
    say_python_line(&table->text, moment_python_line(&table->view->moment, entry->row));
    screen_skip_to(screen, table->name_column + indent + 2);
    screen_put(screen, INK_CHART, buffer_text(&table->text));
    screen_end_line(screen);
}

/* The first of the entries that fill so many lines and end before `end`. At least one is taken. */
static size_t first_that_fits(const struct entry *entries, size_t end, size_t lines)
{
    size_t first = end;

    for (size_t used = 0; first > 0; first--) {
        used += entry_lines(&entries[first - 1]);
        if (used > lines && first < end)
            break;
    }
    return first;
}

static void scroll(struct view *view, const struct entry *selection, size_t lines)
{
    const struct entry *entries = view->listing.entries.items;
    size_t count = view->listing.entries.count, used = 0;
    size_t selected = selection ? (size_t)(selection - entries) : 0;

    view->first_entry = MIN(view->first_entry, first_that_fits(entries, count, lines));
    if (selection)
        view->first_entry =
            CLAMP(view->first_entry, first_that_fits(entries, selected + 1, lines), selected);
    view->shown_entries = 0;
    for (size_t i = view->first_entry; i < count && (used += entry_lines(&entries[i])) <= lines;
         i++)
        view->shown_entries++;
}

static void draw_rest(struct table_layout *table)
{
    const struct view *view = table->view;
    size_t count = view->listing.entries.count,
           below = count - view->first_entry - view->shown_entries;

    buffer_clear(&table->text);
    if (view->first_entry > 0)
        buffer_printf(&table->text, "↑ %s more  ", units_count((int64_t)view->first_entry).text);
    if (below > 0)
        buffer_printf(&table->text, "↓ %s more", units_count((int64_t)below).text);
    if (count == 0 && view->listing.search.size > 0)
        buffer_puts(&table->text, "Nothing matches the search.");
    screen_skip_to(table->screen, table->name_column);
    screen_put(table->screen, INK_FAINT, buffer_text(&table->text));
}

void draw_table(struct view *view, struct screen *screen, size_t end_line)
{
    const struct entry *selection = view_selection(view);
    struct table_layout table = {view, screen};

    /* A log of readings has no tasks at any time. */
    if (screen->line + 2 >= end_line || view->watched->history.run->tasks.count == 0)
        return;
    scroll(view, selection, end_line - screen->line - 2);
    lay_out(&table);
    draw_titles(&table);
    for (size_t i = 0; i < view->shown_entries; i++) {
        const struct entry *entry = &view->listing.entries.items[view->first_entry + i];
        if (entry == selection)
            screen->selected_line = screen->line;
        draw_entry(&table, entry);
    }
    draw_rest(&table);
    screen_end_line(screen);
    screen->texts.failed |= table.text.failed;
    buffer_free(&table.text);
}
