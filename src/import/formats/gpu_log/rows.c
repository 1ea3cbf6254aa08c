/* GPU logs in rows: nvidia-smi's CSV, dmon and pmon, amd-smi's CSV, scripts', and the tracker's. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "base/text.h"
#include "import/formats/gpu_log/row.h"
#include "import/formats/importer.h"

#define TRACKER_TITLE "=== Resource Tracking: "
#define COLUMNS_EXAMPLE "--columns timestamp,index,utilization.gpu,memory.used"

enum {
    MOST_LINES_BEFORE_HEADER = 200,
    MOST_LINES_BEFORE_ROW = 12,
    LONGEST_HEADER = 32 * 1024,
    WRITE_BUFFER_BYTES = 4096, /* a logger that is killed leaves a multiple of this */
};

struct log_reader {
    struct row_reader rows;
    struct run_writer *out;
    struct buffer header_line, last_cell;
    bool columns_given, has_header, is_tracker, tracker_closed;
    struct date date; /* of the latest line that was only a date */
    int64_t date_count;
    double peaks_mib[2];     /* allocated and reserved, as a tracker states them */
    int64_t first_data_line; /* before any header */
};

static bool is_header(const struct header *header)
{
    return header->reading_count > 0 && header->is_about_gpus;
}

/* Only nvidia-smi writes these units after a blank and before a comma, or that kind of time. */
static bool looks_like_row(const char *line)
{
    static const char shape[] = "0000/00/00 00:00:00.000, ";
    size_t same = 0;

    while (shape[same] &&
           (shape[same] == '0' ? isdigit((unsigned char)line[same]) : shape[same] == line[same]))
        same++;
    return !shape[same] || strstr(line, " MiB, ") || strstr(line, " %, ") || strstr(line, " W, ") ||
           (isdigit((unsigned char)*line) && strspn(line, "0123456789") + 2 == strlen(line) &&
            text_ends_with(line, " %"));
}

/* Copies the line at *cursor, and moves past it. */
static const char *take_line(const char **cursor, struct buffer *line)
{
    size_t length = strcspn(*cursor, "\n");

    buffer_clear(line);
    buffer_append(line, *cursor, length);
    *cursor += length + ((*cursor)[length] != '\0');
    return buffer_text(line);
}

/* Words in prose or code can look like a header, but no row of numbers follows them. */
static bool rows_follow(const struct header *header, const char *text, struct cells *cells,
                        struct buffer *line)
{
    for (int count = 0; count < MOST_LINES_BEFORE_ROW; count++) {
        struct cell_number number;

        if (!*text)
            return count <= 2;
        if (!cells_split(cells, take_line(&text, line), header->separator))
            continue;
        for (size_t i = 0; i < MIN(cells->texts.count, header->columns.count); i++)
            if (header->columns.items[i].field < FIELD_READING_COUNT && *cells->texts.items[i] &&
                cell_read_number(cells->texts.items[i], 'd', &number) != CELL_OTHER)
                return true;
    }
    return false;
}

static bool recognizes(const void *head, size_t size UNUSED)
{
    struct header header = {0};
    struct cells cells = {0};
    struct buffer line = {0};
    const char *at = head;
    bool found = false;

    for (int count = 0; !found && *at && count < MOST_LINES_BEFORE_HEADER; count++) {
        bool near_top = count < 5;

        header_read(&header, &cells, take_line(&at, &line));
        found = (near_top && looks_like_row(buffer_text(&line))) ||
                (is_header(&header) && (header.known_count >= 2 || near_top) &&
                 rows_follow(&header, at, &cells, &line));
    }
    ARRAY_FREE(&header.columns);
    cells_release(&cells);
    buffer_free(&line);
    return found;
}

static bool recognizes_tracker(const void *head, size_t size UNUSED)
{
    return strcasestr(head, "Resource Tracking:") && strcasestr(head, "Allocated(MB)");
}

static void take_columns(struct log_reader *reader, const char *columns)
{
    struct row_reader *rows = &reader->rows;

    header_read(&rows->header, &rows->cells, columns);
    reader->columns_given = true;
    if (rows->header.reading_count == 0) {
        rows->log.lines.status = error_set(rows->err, -EINVAL,
                                           "--columns names no reading that is known; use "
                                           "nvidia-smi's names, as in " COLUMNS_EXAMPLE);
        return;
    }
    cells_split(&rows->cells, columns, rows->header.separator);
    for (size_t i = 0; i < MIN(rows->cells.texts.count, rows->header.columns.count); i++)
        if (rows->header.columns.items[i].field == FIELD_IGNORED &&
            strlen(rows->cells.texts.items[i]) > 1)
            writer_warn(reader->out, "The column '%s' in --columns is not used.",
                        rows->cells.texts.items[i]);
}

/* A last line without an ending may have been cut in its last cell, and still be a row. */
static bool last_cell_is_cut(struct log_reader *reader)
{
    const struct row_reader *rows = &reader->rows;
    const struct line_reader *lines = &rows->log.lines;
    const char *cell = rows->cells.texts.items[rows->cells.texts.count - 1];
    const char *before = buffer_text(&reader->last_cell);
    struct cell_number number, number_before;

    if (lines->in->offset % WRITE_BUFFER_BYTES == 0 ||
        rows->cells.texts.count < rows->header.columns.count)
        return true;
    if (cell_read_number(before, 'd', &number_before) != CELL_NUMBER ||
        cell_read_number(cell, 'd', &number) != CELL_NUMBER)
        return false;
    if (strlen(number.unit) < strlen(number_before.unit))
        return true;
    if (!*number.unit && strlen(cell) < strlen(before) &&
        rows->header.columns.items[rows->cells.texts.count - 1].field != FIELD_IGNORED)
        writer_warn(reader->out,
                    "The last line has no line ending, so its last value, %s, may have been cut.",
                    cell);
    return false;
}

static void date_row(const struct log_reader *reader, struct gpu_row *row)
{
    if (!reader->rows.header.has_time && reader->date_count > 0) {
        row->has_date = true;
        row->date = reader->date;
    }
}

static bool try_row(struct log_reader *reader, const char *line)
{
    static const char *const separators[] = {",", ";", "\t", "|", " "};
    struct row_reader *rows = &reader->rows;
    struct gpu_row row;
    bool is_row = row_read(rows, line, &row);

    /* Without a header, it is the first row that shows the separator. */
    for (size_t i = 0;
         !is_row && reader->columns_given && rows->log.rows.count == 0 && i < COUNT_OF(separators);
         i++) {
        rows->header.separator = separators[i];
        is_row = rows->log.lines.status == 0 && row_read(rows, line, &row);
    }
    if (!is_row)
        return rows->log.lines.status < 0;
    if (!rows->log.lines.terminated && last_cell_is_cut(reader)) {
        input_mark_cut(rows->log.lines.in);
        return true;
    }
    date_row(reader, &row);
    buffer_clear(&reader->last_cell);
    buffer_puts(&reader->last_cell, rows->cells.texts.items[rows->cells.texts.count - 1]);
    rows->log.is_monitor |= rows->header.dialect == DIALECT_MONITOR;
    (rows->header.lists_processes ? gpu_log_add_process : gpu_log_add)(&rows->log, &row, rows->err);
    return true;
}

static void take_header(struct log_reader *reader, const struct header *header, const char *line)
{
    ARRAY_FREE(&reader->rows.header.columns);
    reader->rows.header = *header;
    buffer_clear(&reader->header_line);
    buffer_puts(&reader->header_line, line);
    ARRAY_EACH(column, &header->columns)
        if (column->has_odd_unit)
            writer_warn(
                reader->out,
                "Column %td of the log is left out, because its unit does not fit its name.",
                column - header->columns.items + 1);
}

static bool try_header(struct log_reader *reader, const char *line)
{
    struct row_reader *rows = &reader->rows;
    struct header header = {0};
    bool found =
        reader->header_line.size > 0 && strcmp(line, buffer_text(&reader->header_line)) == 0;

    if (!found && rows->log.lines.terminated && rows->log.lines.length <= LONGEST_HEADER) {
        header_read(&header, &rows->cells, line);
        found =
            header.reading_count > 0 && (header.known_count >= 2 || header.is_about_gpus) &&
            (header.known_count >= 2 || rows->log.rows.count == 0 || rows->header.known_count < 2);
    }
    if (found && header.columns.count > 0 && !reader->columns_given)
        take_header(reader, &header, line);
    else
        ARRAY_FREE(&header.columns);
    /* What came before the first row's header was a title, even if it looked like a header. */
    if (found && rows->log.rows.count == 0)
        rows->log.lines.skipped_count = 0;
    reader->has_header |= found;
    rows->log.next_begins_block |= found;
    /* A shell loop prints the header of a list of processes even when there are none. */
    if (found && rows->header.lists_processes && !rows->header.has_time &&
        rows->header.dialect != DIALECT_MONITOR) {
        struct gpu_row poll = gpu_row_blank();

        date_row(reader, &poll);
        gpu_log_add_poll(&rows->log, &poll, rows->err);
    }
    return found;
}

static bool try_date(struct log_reader *reader, const char *line)
{
    struct date date;

    if (!date_parse(line, &date) || !date.has_seconds || !reader->rows.log.lines.terminated)
        return false;
    reader->date = date;
    reader->date_count++;
    reader->rows.log.next_begins_block = true;
    return true;
}

/* `text` is such as "512.5 MB (sampled)". Of logs that were appended, the highest counts. */
static void take_peak(struct log_reader *reader, size_t which, const char *text)
{
    static const char *const keys[] = {"peak_allocated_bytes", "peak_reserved_bytes"};
    char number[32];
    double mib;

    snprintf(number, sizeof(number), "%.*s", (int)strspn(text, "0123456789.,"), text);
    char *comma = strchr(number, ',');
    if (comma)
        *comma = '.';
    if (parse_double(number, &mib) && mib >= reader->peaks_mib[which]) {
        reader->peaks_mib[which] = mib;
        writer_fact(reader->out, NO_ID, keys[which], "%.0f", mib * 0x1p20);
    }
}

static bool try_tracker_line(struct log_reader *reader, const char *line)
{
    static const char *const facts[][2] = {{"Peak Allocated:", NULL},
                                           {"Peak Reserved:", NULL},
                                           {"Polling Interval:", "polling_interval"},
                                           {TRACKER_TITLE, FACT_TITLE}};

    for (size_t i = 0; reader->is_tracker && i < COUNT_OF(facts); i++) {
        if (strncasecmp(line, facts[i][0], strlen(facts[i][0])) != 0)
            continue;
        line += strlen(facts[i][0]);
        line += strspn(line, " ");
        size_t size = strlen(line) - (text_ends_with(line, " ===") ? strlen(" ===") : 0);
        if (facts[i][1])
            writer_fact(reader->out, NO_ID, facts[i][1], "%.*s", (int)size, line);
        else
            take_peak(reader, i, line);
        return true;
    }
    return false;
}

/* Rules, comments, dmon's units, empty cells, and nvidia-smi's status table among the rows. */
static bool is_decoration(const char *line)
{
    return *line == '#' || *line == '|' || text_starts_with(line, "```") ||
           !line[strspn(line, "-=+*_~&,;\"\t ")];
}

static void read_line(struct log_reader *reader, const char *line)
{
    struct gpu_log *log = &reader->rows.log;
    bool is_rule = strlen(line) >= 3 && !line[strspn(line, "-")];

    if (!*line)
        return;
    reader->tracker_closed = is_rule || (reader->tracker_closed && !isdigit((unsigned char)*line));
    if ((!is_decoration(line) || strpbrk(line, "0123456789") || strcmp(line, "-") == 0) &&
        *line != '#' && try_row(reader, line))
        return;
    if (try_header(reader, line) || try_date(reader, line) || try_tracker_line(reader, line))
        return;
    if (is_decoration(line) && (log->lines.terminated || *line != '#'))
        return;
    if (log->next_begins_block &&
        header_read_units(&reader->rows.header, &reader->rows.cells, line))
        return;
    if (reader->has_header ||
        (reader->columns_given && (log->rows.count > 0 || isdigit((unsigned char)*line))))
        lines_skip(&log->lines, "a row with a value for each column; --columns names them");
    else if (!reader->first_data_line && looks_like_row(line))
        reader->first_data_line = log->lines.number;
}

static int read_rows(struct input *in, bool is_tracker, struct run_writer *out, struct error *err)
{
    const struct import_settings *settings = &in->job->settings;
    struct log_reader reader = {
        .rows = {.log.lines = lines_of(in), .err = err}, .out = out, .is_tracker = is_tracker};
    struct gpu_log *log = &reader.rows.log;

    if (settings->decimal)
        reader.rows.decimal_mark = strcmp(settings->decimal, "comma") == 0 ? ',' : '.';
    if (settings->columns)
        take_columns(&reader, settings->columns);
    while (lines_next(&log->lines, err))
        read_line(&reader, lines_cleaned(&log->lines));

    if (log->lines.status == 0 && !reader.has_header && !reader.columns_given) {
        log->lines.number = MAX(reader.first_data_line, 1);
        lines_fail(
            &log->lines, err,
            "expected a header; name the columns of a GPU log without one, as in " COLUMNS_EXAMPLE);
    }
    if (log->lines.status == 0 && reader.first_data_line)
        job_warn(in->job, "Skipped the rows of %s from line %lld up to its first header.", in->name,
                 (long long)reader.first_data_line);
    if (is_tracker && !reader.tracker_closed)
        input_mark_cut(in);
    /* A single date heads the whole log, unless the rows are just one poll. */
    log->ignore_times = !reader.rows.header.has_time && reader.date_count == 1 &&
                        (reader.has_header || log->rows.count > 16);
    ARRAY_FREE(&reader.rows.header.columns);
    cells_release(&reader.rows.cells);
    buffer_free(&reader.rows.scratch);
    buffer_free(&reader.header_line);
    buffer_free(&reader.last_cell);
    return gpu_log_close(log, out, err);
}

static int read_log(struct input *in, struct run_writer *out, struct error *err)
{
    return read_rows(in, false, out, err);
}

static int read_tracker_log(struct input *in, struct run_writer *out, struct error *err)
{
    return read_rows(in, true, out, err);
}

const struct importer gpu_rows_importer = {"nvidia-smi", recognizes, read_log};
const struct importer tracker_log_importer = {"tracker-log", recognizes_tracker, read_tracker_log};
