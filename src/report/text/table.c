#include "report/text/table.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

enum {
    INDENT = 2,
    GUTTER = 2,
};

void table_cell(struct table *table, const char *text)
{
    buffer_append(&table->cells, text, strlen(text) + 1);
    table->cell_count++;
}

void table_cellf(struct table *table, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    buffer_vprintf(&table->cells, format, args);
    va_end(args);
    table_cell(table, "");
}

void table_free(struct table *table)
{
    buffer_free(&table->cells);
    table->cell_count = 0;
}

struct layout {
    size_t columns, rows;
    size_t widths[TABLE_MAX_COLUMNS]; /* 0 for a column that is left out */
    size_t numbers_width;             /* of all but the first, with gutters */
};

static const char *take_cell(const char **cursor)
{
    const char *cell = *cursor;

    *cursor += strlen(cell) + 1;
    return cell;
}

static struct layout measure(const struct table *table)
{
    struct layout layout = {.columns = 1};
    const char *cursor = table->cells.data;

    while (layout.columns < TABLE_MAX_COLUMNS && table->titles[layout.columns])
        layout.columns++;
    layout.rows = table->cells.failed ? 0 : table->cell_count / layout.columns;
    for (size_t i = 0; i < layout.rows * layout.columns; i++) {
        size_t column = i % layout.columns;
        size_t width = text_width(take_cell(&cursor)) + (column == 0 ? INDENT : 0);
        layout.widths[column] = MAX(layout.widths[column], width);
    }
    for (size_t column = 0; column < layout.columns; column++) {
        if (layout.widths[column] == 0)
            continue;
        layout.widths[column] = MAX(layout.widths[column], text_width(table->titles[column]));
        layout.numbers_width += column ? GUTTER + layout.widths[column] : 0;
    }
    return layout;
}

size_t table_width(const struct table *table)
{
    struct layout layout = measure(table);

    return layout.widths[0] + layout.numbers_width;
}

static void fit(struct layout *layout, size_t width)
{
    size_t name_width = MIN(layout->widths[0], width * 9 / 20), first_number = 1;

    while (first_number < layout->columns && layout->widths[first_number] == 0)
        first_number++;
    for (size_t column = layout->columns - 1;
         column > first_number && name_width + layout->numbers_width > width; column--) {
        layout->numbers_width -= layout->widths[column] ? GUTTER + layout->widths[column] : 0;
        layout->widths[column] = 0;
    }
    size_t room = width > layout->numbers_width ? width - layout->numbers_width : 0;
    layout->widths[0] = MIN(layout->widths[0], MAX(room, INDENT + 1));
}

static void append_name(struct buffer *out, const char *text, size_t width)
{
    size_t used = text_append_fitted(out, text, width);

    buffer_printf(out, "%*s", (int)(width - used), "");
}

static void append_number(struct buffer *out, const char *text, size_t width)
{
    if (width == 0)
        return;
    buffer_printf(out, "%*s", (int)(GUTTER + width - text_width(text)), "");
    text_append_plain(out, text);
}

size_t table_append_text(struct buffer *out, const struct table *table, size_t width, bool colour)
{
    struct layout layout = measure(table);
    const char *cursor = table->cells.data;

    out->failed |= table->cells.failed;
    if (layout.rows == 0)
        return 0;
    fit(&layout, width);
    style_append(out, colour, STYLE_BOLD);
    append_name(out, table->titles[0], layout.widths[0]);
    style_append(out, colour, STYLE_RESET STYLE_DIM);
    for (size_t column = 1; column < layout.columns; column++)
        append_number(out, table->titles[column], layout.widths[column]);
    style_append(out, colour, STYLE_RESET);
    buffer_putc(out, '\n');

    for (size_t row = 0; row < layout.rows; row++) {
        buffer_printf(out, "%*s", INDENT, "");
        append_name(out, take_cell(&cursor), layout.widths[0] - INDENT);
        for (size_t column = 1; column < layout.columns; column++)
            append_number(out, take_cell(&cursor), layout.widths[column]);
        buffer_putc(out, '\n');
    }
    return layout.widths[0] + layout.numbers_width;
}

static void append_markdown_cell(struct buffer *out, const char *text, size_t width)
{
    if (width == 0)
        return;
    buffer_puts(out, "| ");
    text_append_markdown(out, text);
    buffer_putc(out, ' ');
}

void table_append_markdown(struct buffer *out, const struct table *table)
{
    struct layout layout = measure(table);
    const char *cursor = table->cells.data;

    out->failed |= table->cells.failed;
    if (layout.rows == 0)
        return;
    for (size_t column = 0; column < layout.columns; column++)
        append_markdown_cell(out, table->titles[column], layout.widths[column]);
    buffer_puts(out, "|\n|:--");
    for (size_t column = 1; column < layout.columns; column++)
        buffer_puts(out, layout.widths[column] ? "|--:" : "");
    buffer_puts(out, "|\n");
    for (size_t row = 0; row < layout.rows; row++) {
        for (size_t column = 0; column < layout.columns; column++)
            append_markdown_cell(out, take_cell(&cursor), layout.widths[column]);
        buffer_puts(out, "|\n");
    }
}

/* The length of what stays on one line: a word, a number with its unit, or a short `name`. */
static size_t word_length(const char *text, size_t room)
{
    size_t quoted = text[0] == '`' ? 1 + strcspn(text + 1, "`") : 0;
    size_t length = quoted + strcspn(text + quoted, " ");

    if (quoted > 0 && length > room * 2 / 3)
        length = strcspn(text, " ");
    if (length > 0 && text[length] == ' ' && strchr("0123456789", text[length - 1])) {
        size_t unit = strcspn(text + length + 1, " ");
        if (unit <= 4 && length + 1 + unit <= room)
            length += 1 + unit;
    }
    return length;
}

void paragraph_append(struct buffer *out, const char *text, size_t indent, size_t width)
{
    struct buffer word = {0};
    size_t room = width > indent ? width - indent : 1, used = 0;

    while (*(text += strspn(text, " "))) {
        size_t length = word_length(text, room);
        buffer_clear(&word);
        buffer_append(&word, text, length);
        text += length;
        if (used > 0 && used + 1 + text_width(buffer_text(&word)) > room) {
            buffer_printf(out, "\n%*s", (int)indent, "");
            used = 0;
        } else if (used > 0) {
            buffer_putc(out, ' ');
            used++;
        }
        used += text_append_fitted(out, buffer_text(&word), room);
    }
    buffer_putc(out, '\n');
    out->failed |= word.failed;
    buffer_free(&word);
}
