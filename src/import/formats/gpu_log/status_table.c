/* nvidia-smi's default table, printed once or again and again. Its widths vary by driver. */
#include <string.h>

#include "base/parse.h"
#include "base/text.h"
#include "import/formats/gpu_log/columns.h"
#include "import/formats/importer.h"

extern const struct importer gpu_rows_importer;

struct table_reader {
    struct gpu_log log;
    struct cells boxes, words;
    struct buffer name, bus, driver;
    struct gpu_row row;
    bool awaits_readings; /* the line that names a GPU has been read */
    bool closed;          /* the latest line of the table was a whole rule */
};

/* A job's script often prints the table once, and then logs rows. */
static bool recognizes(const void *head, size_t size)
{
    const char *title = strstr(head, "| NVIDIA-SMI ");

    return title &&
           (strstr(title + 1, "| NVIDIA-SMI ") || !gpu_rows_importer.recognizes(head, size));
}

static void set_text(struct buffer *to, const char *text, size_t size)
{
    while (size > 0 && text[size - 1] == ' ')
        size--;
    buffer_clear(to);
    buffer_append(to, text, size);
}

/* "0  Tesla T4  On", and "00000000:00:1E.0 Off". The last words are states. */
static bool read_identity(struct table_reader *reader, const char *left, const char *middle)
{
    size_t bus_size = strcspn(middle, " ");

    if (!scan_int(&left, &reader->row.index) || *left != ' ' || reader->row.index < 0 ||
        !memchr(middle, ':', bus_size) || !memchr(middle, '.', bus_size))
        return false;
    left += strspn(left, " ");
    const char *state = strrchr(left, ' ');
    set_text(&reader->name, left, state ? (size_t)(state - left) : strlen(left));
    set_text(&reader->bus, middle, bus_size);
    return true;
}

static void read_word(struct table_reader *reader, size_t position, enum gpu_field field)
{
    const char *word =
        position < reader->words.texts.count ? reader->words.texts.items[position] : "";
    struct cell_number number;
    bool is_number = cell_read_number(word + (*word == 'P'), '.', &number) == CELL_NUMBER;

    gpu_row_set(&reader->row, field,
                is_number ? number.value * column_scale(field, number.unit) : NAN);
}

/* "30%  32C  P2  58W / 230W", "11246MiB / 24564MiB" and "0%  Default". */
static void read_readings(struct table_reader *reader, char *const *boxes)
{
    cells_split(&reader->words, boxes[0], " ");
    read_word(reader, 0, FIELD_FAN);
    read_word(reader, 1, FIELD_TEMPERATURE);
    read_word(reader, 2, FIELD_PSTATE);
    read_word(reader, 3, FIELD_POWER);
    read_word(reader, 5, FIELD_POWER_LIMIT);
    cells_split(&reader->words, boxes[1], "/");
    read_word(reader, 0, FIELD_MEMORY_USED);
    read_word(reader, 1, FIELD_MEMORY_TOTAL);
    cells_split(&reader->words, boxes[2], " ");
    read_word(reader, 0, FIELD_UTILIZATION);
    reader->row.texts[FIELD_NAME] = buffer_text(&reader->name);
    reader->row.texts[FIELD_BUS] = buffer_text(&reader->bus);
    reader->row.texts[FIELD_DRIVER] = reader->driver.size ? buffer_text(&reader->driver) : NULL;
}

static void read_table_line(struct table_reader *reader, const char *line, struct error *err)
{
    const char *driver = strstr(line, "Driver Version: ");
    bool has_boxes = text_ends_with(line, "|") && cells_split(&reader->boxes, line + 1, "|") &&
                     reader->boxes.texts.count >= 3;

    if (driver) {
        driver += strlen("Driver Version: ");
        set_text(&reader->driver, driver, strcspn(driver, " |"));
    }
    if (reader->awaits_readings && has_boxes) {
        read_readings(reader, reader->boxes.texts.items);
        gpu_log_add(&reader->log, &reader->row, err);
    } else if (reader->awaits_readings) {
        lines_skip(&reader->log.lines, "a GPU's readings");
    }
    reader->awaits_readings =
        !reader->awaits_readings && has_boxes &&
        read_identity(reader, reader->boxes.texts.items[0], reader->boxes.texts.items[1]);
}

static int read_tables(struct input *in, struct run_writer *out, struct error *err)
{
    struct table_reader reader = {.log.lines = lines_of(in), .row = gpu_row_blank()};
    struct line_reader *lines = &reader.log.lines;

    while (lines_next(lines, err)) {
        const char *line = lines_cleaned(lines);
        struct date date;

        if (*line == '|' || *line == '+') {
            reader.closed = *line == '+' && strlen(line) > 1 && text_ends_with(line, "-+");
            read_table_line(&reader, line, err);
        } else if (date_parse(line, &date) && date.has_seconds) {
            reader.row.date = date;
            reader.row.has_date = true;
        } else if (reader.log.rows.count > 0 && strpbrk(line, "0123456789")) {
            lines_skip(lines, "a date, or a line of nvidia-smi's table");
        }
    }
    if (!reader.closed && lines->status == 0)
        input_mark_cut(in);
    cells_release(&reader.boxes);
    cells_release(&reader.words);
    buffer_free(&reader.name);
    buffer_free(&reader.bus);
    buffer_free(&reader.driver);
    return gpu_log_close(&reader.log, out, err);
}

const struct importer gpu_table_importer = {"nvidia-smi", recognizes, read_tables};
