/* Tables and wrapped paragraphs, for a terminal or Markdown. All texts go in as raw bytes. */
#ifndef RUNCHART_REPORT_TEXT_TABLE_H
#define RUNCHART_REPORT_TEXT_TABLE_H

#include "base/buffer.h"

enum {
    TABLE_MAX_COLUMNS = 12
};

/*
 * The first column holds names, is aligned left, and is shortened to fit. The others are aligned
 * right. One whose cells are all empty is left out, as are the last ones in a narrow terminal.
 */
struct table {
    const char *titles[TABLE_MAX_COLUMNS]; /* up to the first NULL */
    struct buffer cells;                   /* row by row, each with its NUL */
    size_t cell_count;
};

void table_cell(struct table *table, const char *text);
void table_cellf(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_free(struct table *table);

/* Appends lines of one width, at most `width`, and returns it. Nothing, if there are no rows. */
size_t table_append_text(struct buffer *out, const struct table *table, size_t width, bool colour);

/* The width that the table takes when nothing is shortened. */
size_t table_width(const struct table *table);
void table_append_markdown(struct buffer *out, const struct table *table);

/*
 * Appends the text and a newline, broken between words. The line so far has `indent` columns, and
 * further lines get as many spaces.
 */
void paragraph_append(struct buffer *out, const char *text, size_t indent, size_t width);

#define STYLE_BOLD "\033[1m"
#define STYLE_DIM "\033[2m"
#define STYLE_RED "\033[31m"
#define STYLE_GREEN "\033[32m"
#define STYLE_YELLOW "\033[33m"
#define STYLE_BLUE "\033[34m"
#define STYLE_MAGENTA "\033[35m"
#define STYLE_CYAN "\033[36m"
#define STYLE_RESET "\033[0m"

static inline void style_append(struct buffer *out, bool colour, const char *style)
{
    if (colour)
        buffer_puts(out, style);
}

#endif
