#include "import/formats/gpu_log/row.h"

#include <string.h>

#include "base/parse.h"
#include "import/text/numbers.h"

/* How to take the mark in 1,234 or 1.234: see cell_read_number. */
static char mark_for(const struct row_reader *reader, const struct column *column, const char *text)
{
    enum gpu_field field = column->field;
    bool has_comma = strchr(text, ',') != NULL;

    if (reader->log.lines.in->job->settings.decimal)
        return reader->decimal_mark;
    if (column->is_whole && (has_comma || *reader->header.separator != ','))
        return 't';
    /* A share or a temperature is never in the thousands. */
    if (column_scale(field, "%") == 1 || column_scale(field, "c") == 1)
        return 'd';
    if (reader->decimal_mark)
        return reader->decimal_mark;
    /* Where points mark thousands, spreadsheets separate cells with semicolons. */
    return !has_comma && *reader->header.separator != ';' ? '.' : 0;
}

static bool learn_mark_from_row(struct row_reader *reader)
{
    struct cell_number number;

    for (size_t i = 0; i < reader->cells.texts.count && !reader->decimal_mark; i++)
        if (reader->header.columns.items[i].field < FIELD_READING_COUNT &&
            cell_read_number(reader->cells.texts.items[i], 0, &number) == CELL_NUMBER)
            reader->decimal_mark = number.proven_mark;
    return reader->decimal_mark != 0;
}

static enum cell_reading read_number(struct row_reader *reader, const struct column *column,
                                     const char *text, struct cell_number *number, double *scale)
{
    enum cell_reading reading = cell_read_number(text, mark_for(reader, column, text), number);

    if (reading == CELL_AMBIGUOUS && learn_mark_from_row(reader))
        reading = cell_read_number(text, reader->decimal_mark, number);
    if (reading == CELL_AMBIGUOUS)
        lines_fail(&reader->log.lines, reader->err,
                   "in '%s' the mark could be a decimal one or separate thousands; name the "
                   "decimal mark with --decimal point or --decimal comma",
                   text);
    if (reading != CELL_NUMBER)
        return reading;
    *scale = *number->unit ? column_scale(column->field, number->unit) : column->scale;
    if (isnan(*scale))
        return CELL_OTHER;
    if (!reader->decimal_mark)
        reader->decimal_mark = number->proven_mark;
    return reading;
}

static bool read_reading(struct row_reader *reader, const struct column *column, const char *text,
                         struct gpu_row *row)
{
    struct cell_number number;
    double scale = 1;

    if (column->field == FIELD_THROTTLE && text[0] == '0' && (text[1] | 0x20) == 'x') {
        gpu_row_set(row, column->field, (double)strtoull(text, NULL, 16));
        return true;
    }
    text += column->field == FIELD_PSTATE && (text[0] | 0x20) == 'p';
    enum cell_reading reading = read_number(reader, column, text, &number, &scale);

    gpu_row_set(row, column->field, reading == CELL_NUMBER ? number.value * scale : NAN);
    return reading == CELL_NUMBER || reading == CELL_MISSING;
}

/* Unix times are told to be in seconds, or a thousandth of them and so on, by their size. */
static bool read_seconds(struct row_reader *reader, const struct column *column, const char *text,
                         int64_t *ns, struct cell_number *number)
{
    double scale = 1;
    int decimals = 9;

    if (read_number(reader, column, text, number, &scale) != CELL_NUMBER)
        return false;
    if (scale != 1) {
        *ns = known_from_double(number->value * scale * NS_PER_S);
        return *ns >= 0 && *ns <= TIME_LIMIT_NS;
    }
    while (decimals > 0 && number->value >= pow(10, 20 - decimals))
        decimals -= 3;
    size_t size = strlen(number->digits);

    if (number->value < 0)
        return false;
    if (number_parse_fixed(number->digits, size, decimals, ns))
        return true;
    /* From 2043 on, only microseconds are within that function's range. */
    if (!number_parse_fixed(number->digits, size, decimals - 3, ns) ||
        *ns > DATE_LIMIT_NS / NS_PER_US)
        return false;
    *ns *= NS_PER_US;
    return true;
}

static bool read_time(struct row_reader *reader, const struct column *column, struct gpu_row *row)
{
    const char *date = row->texts[FIELD_DATE], *time = row->texts[FIELD_TIME];
    const char *text = time ? time : date;
    struct cell_number number;
    int64_t ns;

    if (!text)
        return false;
    if (date && time && strlen(time) < strlen("2024-01-01 00:00:00")) {
        buffer_clear(&reader->scratch);
        buffer_printf(&reader->scratch, "%s %s", date, time);
        if (date_parse(buffer_text(&reader->scratch), &row->date))
            return true;
    }
    if (strpbrk(text, ":/T_") || strchr(text + (*text != '\0'), '-') ||
        !read_seconds(reader, column, text, &ns, &number))
        return date_parse(text, &row->date);
    /* 1.76E+09 is what a spreadsheet leaves of a Unix time. */
    bool rounded =
        strpbrk(number.digits, "eE") && strlen(number.digits) < strlen("1.764189075E+09");
    row->date = (struct date){
        {ns, ns}, .has_zone = true, .has_seconds = !rounded, .has_fraction = ns % NS_PER_S != 0};
    reader->log.times_are_numbers = true;
    return true;
}

/* "0", "0.0", "GPU 0" or "cuda:0"; anything else is a label, such as a UUID. */
static bool read_index(const char *text, struct gpu_row *row)
{
    const char *digits = text + strspn(text, "GPUgpucda:_' ");
    double value;

    if (parse_double(digits, &value) && value >= 0 && value < INT32_MAX && value == floor(value)) {
        row->index = (int64_t)value;
        return true;
    }
    row->texts[FIELD_UUID] = text;
    return strlen(text) >= strlen("0000:00:00.0") && strpbrk(text, "0123456789") &&
           !strchr(text, ' ');
}

static bool read_pid(const char *text, struct gpu_row *row)
{
    struct cell_number number;
    enum cell_reading reading = cell_read_number(text, 't', &number);

    if (reading == CELL_NUMBER && !*number.unit && number.value >= 0 && number.value < UINT32_MAX)
        row->pid = (int64_t)number.value;
    return known(row->pid) || reading == CELL_MISSING;
}

static bool read_cell(struct row_reader *reader, const struct column *column, const char *text,
                      struct gpu_row *row)
{
    struct cell_number number;
    struct date clock;

    if (column->field < FIELD_READING_COUNT)
        return read_reading(reader, column, text, row);
    if (column->field == FIELD_INDEX)
        return read_index(text, row);
    if (column->field == FIELD_PID && reader->header.lists_processes)
        return read_pid(text, row);
    if (column->field == FIELD_ELAPSED && date_parse(text, &clock) && clock.wraps_ns) {
        row->elapsed_ns = clock.ns[DATE_DAY_FIRST];
        return true;
    }
    if (column->field == FIELD_ELAPSED)
        return read_seconds(reader, column, text, &row->elapsed_ns, &number);
    bool is_time = column->field == FIELD_TIME || column->field == FIELD_DATE;
    if (column->field != FIELD_IGNORED &&
        (is_time || cell_read_number(text, 'd', &number) != CELL_MISSING))
        row->texts[column->field] = text;
    return true;
}

/* A program's name is not quoted, though it can hold the separator, and pmon may leave it out. */
static bool fit_program(struct row_reader *reader)
{
    const struct header *header = &reader->header;
    size_t wanted = header->columns.count, count = reader->cells.texts.count, at = 0;
    char **texts = reader->cells.texts.items;

    while (at < wanted && header->columns.items[at].field != FIELD_PROGRAM)
        at++;
    if (at == wanted || count <= wanted)
        return at + 1 == wanted && count == at && reader->log.lines.terminated;
    char *end = texts[at] + strlen(texts[at]);

    for (size_t i = at + 1; i <= at + count - wanted; i++) {
        size_t size = strlen(texts[i]);

        *end++ = *header->separator;
        memmove(end, texts[i], size + 1);
        end += size;
    }
    memmove(&texts[at + 1], &texts[at + 1 + count - wanted], (wanted - at - 1) * sizeof(*texts));
    reader->cells.texts.count = wanted;
    return true;
}

static bool split_row(struct row_reader *reader, const char *line)
{
    size_t wanted = reader->header.columns.count;
    struct cells *cells = &reader->cells;
    char separator = *reader->header.separator;

    if (!cells_split(cells, line, reader->header.separator))
        return false;
    if (reader->header.lists_processes && fit_program(reader))
        return true;
    /* With decimal commas, only a comma and a blank separate cells. */
    if (cells->texts.count > wanted && separator == ',')
        return cells_split(cells, line, ", ") && cells->texts.count == wanted;
    if (cells->texts.count >= wanted || cells->texts.count == 0)
        return cells->texts.count == wanted;
    /* Empty cells at the end still have their separators, unless those were trimmed as blanks. */
    size_t count = 1;
    for (; (line = strchr(line, separator)); line++)
        count++;
    return separator == '\t' ? count > 1 && reader->log.lines.terminated
                             : separator != ' ' && count >= wanted;
}

bool row_read(struct row_reader *reader, const char *line, struct gpu_row *row)
{
    const struct column *time_column = NULL;

    *row = gpu_row_blank();
    if (reader->header.columns.count == 0 || !split_row(reader, line))
        return false;
    for (size_t i = 0; i < reader->header.columns.count; i++) {
        const struct column *column = &reader->header.columns.items[i];

        if (!read_cell(reader, column,
                       i < reader->cells.texts.count ? reader->cells.texts.items[i] : "", row))
            return false;
        if (column->field == FIELD_TIME || (column->field == FIELD_DATE && !time_column))
            time_column = column;
    }
    row->has_date = time_column != NULL;
    return !time_column || read_time(reader, time_column, row);
}
