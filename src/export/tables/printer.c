/* Rows as CSV, JSON or an aligned table. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/tables/sink.h"

#define HELD_ROWS 1000 /* from which a table's widths are taken */
#define WIDEST_PAD 60  /* a longer cell pushes its row's later cells along */

struct print_column {
    char *name;
    size_t width;
    bool has_text;
};

static void write_json_cell(struct json_writer *json, const char *key, struct cell cell)
{
    if (cell.type == CELL_INTEGER)
        json_int(json, key, cell.integer);
    else if (cell.type == CELL_SECONDS)
        json_seconds(json, key, cell.integer);
    else if (cell.type == CELL_REAL)
        json_double(json, key, cell.real);
    else
        json_string(json, key, cell.type == CELL_TEXT ? cell.text : NULL);
}

static void put_json(struct printer *printer, const struct cell *cells, size_t count)
{
    if (printer->row_count == 0) {
        json_begin_array(&printer->json, NULL);
        return;
    }
    json_begin_object(&printer->json, NULL);
    for (size_t i = 0; i < count; i++)
        write_json_cell(&printer->json, printer->columns.items[i].name, cells[i]);
    json_end_object(&printer->json);
}

/* Whether a spreadsheet would evaluate it. Some take the full-width forms too. */
static bool is_formula(const char *plain)
{
    static const char *const starts[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};

    plain += strspn(plain, " ");
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(plain, starts[i]))
            return true;
    return false;
}

static void write_csv_text(struct printer *printer, const char *text)
{
    FILE *out = printer->json.out;

    buffer_clear(&printer->text);
    text_append_plain(&printer->text, text);
    const char *plain = buffer_text(&printer->text);
    /* A spreadsheet may split at semicolons or spaces too, which would bare what follows one. */
    bool quoted = !*plain || strpbrk(plain, ",\"; ");

    if (quoted)
        putc_unlocked('"', out);
    if (is_formula(plain))
        putc_unlocked('\'', out);
    for (; *plain; plain++) {
        if (*plain == '"')
            putc_unlocked('"', out);
        putc_unlocked(*plain, out);
    }
    if (quoted)
        putc_unlocked('"', out);
}

static void put_csv(struct printer *printer, const struct cell *cells, size_t count)
{
    FILE *out = printer->json.out;

    for (size_t i = 0; i < count; i++) {
        if (cells[i].type == CELL_TEXT)
            write_csv_text(printer, cells[i].text);
        else if (cells[i].type != CELL_NULL)
            write_json_cell(&(struct json_writer){.out = out}, NULL, cells[i]);
        else if (count == 1)
            fputs("\"\"", out); /* readers skip an empty line */
        putc_unlocked(i + 1 < count ? ',' : '\n', out);
    }
}

static void append_for_people(struct buffer *out, struct cell cell)
{
    if (cell.type == CELL_TEXT)
        text_append_plain(out, cell.text);
    else if (cell.type == CELL_INTEGER)
        buffer_printf(out, "%" PRId64, cell.integer);
    else if (cell.type == CELL_NULL)
        buffer_puts(out, "NULL");
    else
        buffer_printf(out, "%.12g",
                      cell.type == CELL_REAL ? cell.real : clock_seconds(cell.integer));
}

static void write_held(struct printer *printer)
{
    size_t column = 0;

    for (size_t at = 0; !printer->held.failed && at < printer->held.size;) {
        const char *text = printer->held.data + at;
        const struct print_column *about = &printer->columns.items[column];
        int pad = (int)(about->width - MIN(about->width, text_width(text)));

        column = (column + 1) % printer->columns.count;
        fprintf(printer->json.out, "%*s%s%*s%s", about->has_text ? 0 : pad, "", text,
                about->has_text && column > 0 ? pad : 0, "", column > 0 ? "  " : "\n");
        at += strlen(text) + 1;
    }
    buffer_clear(&printer->held);
}

static void put_table(struct printer *printer, const struct cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct print_column *column = &printer->columns.items[i];
        size_t start = printer->held.size;

        append_for_people(&printer->held, cells[i]);
        if (printer->row_count < HELD_ROWS && !printer->held.failed) {
            size_t width = text_width(buffer_text(&printer->held) + start);
            column->width = MAX(column->width, MIN(width, WIDEST_PAD));
            column->has_text |= printer->row_count > 0 && cells[i].type == CELL_TEXT;
        }
        buffer_putc(&printer->held, '\0');
    }
    if (printer->row_count >= HELD_ROWS)
        write_held(printer);
}

static int put(struct sink *sink, const struct cell *cells, size_t count)
{
    static void (*const styles[])(struct printer *, const struct cell *, size_t) = {
        [PRINT_TABLE] = put_table, [PRINT_CSV] = put_csv, [PRINT_JSON] = put_json};
    struct printer *printer = sink->context;

    for (size_t i = 0; printer->row_count == 0 && i < count; i++) {
        if (!ARRAY_RESERVE(&printer->columns, count))
            return -ENOMEM;
        printer->columns.items[printer->columns.count++] =
            (struct print_column){strdup(cells[i].text)};
        if (!printer->columns.items[i].name)
            return -ENOMEM;
    }
    styles[printer->style](printer, cells, count);
    printer->row_count++;
    return ferror(printer->json.out) ? -EIO : 0;
}

void printer_init(struct printer *printer, enum print_style style, FILE *out)
{
    *printer = (struct printer){{put, printer}, style, {.out = out, .indent_depth = 1}};
}

int printer_finish(struct printer *printer, bool complete)
{
    bool failed = printer->held.failed || printer->text.failed;

    if (complete && printer->style == PRINT_JSON && printer->row_count > 0)
        json_end_array(&printer->json);
    if (complete)
        write_held(printer);
    ARRAY_EACH(column, &printer->columns)
        free(column->name);
    ARRAY_FREE(&printer->columns);
    buffer_free(&printer->held);
    buffer_free(&printer->text);
    return failed ? -ENOMEM : 0;
}
