/* The page that `cargo build --timings` writes: a table of facts, and JSON inside a script. */
#include <string.h>

#include "base/parse.h"
#include "import/formats/cargo/units.h"
#include "import/formats/importer.h"
#include "import/text/dates.h"
#include "import/text/json_fields.h"
#include "import/text/lines.h"
#include "import/text/numbers.h"

#define TITLE "<title>Cargo Build Timings"

struct page {
    struct line_reader lines;
    struct run_writer *out;
    uint32_t host;
    int64_t wall_clock_ns;  /* at time 0, or UNKNOWN */
    struct outcome outcome; /* has a span once the units are read */
    struct error *err;

    /* The list that is being handed to the JSON reader. */
    struct byte_reader rest_of_line;
    bool list_has_ended;

    /* Of the machine's load. */
    uint32_t load;
    int64_t previous_ns, time_ns;
    int position;
};

static bool recognizes(const void *head, size_t size UNUSED)
{
    const char *title = strstr(head, TITLE);

    return title && title - (const char *)head < 1024;
}

/* A list ends at "];". */
static void take_line(struct page *page, const char *text)
{
    const char *end = strstr(text, "];");

    page->list_has_ended = end != NULL;
    page->rest_of_line = byte_reader_of(text, end ? (size_t)(end - text) + 1 : strlen(text));
}

static ssize_t read_list_bytes(void *context, void *bytes, size_t size, struct error *err)
{
    struct page *page = context;
    struct byte_source line = input_source_of(&page->rest_of_line);

    while (page->rest_of_line.at == page->rest_of_line.end) {
        if (page->list_has_ended || !lines_next(&page->lines, err))
            return page->lines.status;
        take_line(page, page->lines.text);
    }
    return line.read(line.context, bytes, size, err);
}

/* A reading is of the time since the one before. */
static int on_load(void *context, int field, enum json_token token, struct json_text text)
{
    struct page *page = context;
    double percent = json_number(token, text);

    if (field == 1) {
        page->position = 0;
        page->time_ns = UNKNOWN;
    } else if (page->position++ == 0) {
        number_parse_fixed(text.bytes, text.size, 9, &page->time_ns);
        page->time_ns = MIN(page->time_ns, page->outcome.end_ns);
    } else if (page->time_ns > page->previous_ns && percent >= 0 && percent <= 100) {
        if (page->load == NO_ID)
            page->load = writer_series(page->out, page->host, METRIC_HOST_CPU_BUSY);
        writer_sample(page->out, page->load, page->previous_ns, percent);
        page->previous_ns = page->time_ns;
    }
    return 0;
}

static int read_list(struct page *page, const char *text, bool is_units)
{
    static const char *const load_paths[] = {NULL, "[]", "[][]"};
    struct input list = input_through(page->lines.in, (struct byte_source){read_list_bytes, page});
    struct json_fields load = {load_paths, COUNT_OF(load_paths), on_load, page};
    struct cargo_units units = {0};
    int64_t line = page->lines.number;

    take_line(page, text);
    int rc = is_units ? cargo_read_units(&list, &units, page->err)
                      : json_read_fields(&list, &load, page->err);
    if (rc == 0 && is_units)
        rc = cargo_write_units(&units, page->host, &page->outcome, page->out, page->err);
    if (is_units)
        page->previous_ns = page->outcome.start_ns;
    cargo_units_free(&units);
    input_release(&list);
    return rc < 0 ? error_prefix(page->err, rc, "the list from line %lld", (long long)line) : 0;
}

static char *after(char *text, const char *start)
{
    char *found = strstr(text, start);

    return found ? found + strlen(start) : NULL;
}

/* The text from `start` to the next tag, where it cuts the line; or NULL. */
static char *text_after(char *line, const char *start)
{
    char *text = after(line, start);

    if (text)
        text[strcspn(text, "<")] = '\0';
    return text;
}

static int read_line(struct page *page)
{
    char *line = page->lines.text, *text;
    const char *number;
    struct date date;
    int64_t cpus;

    if ((text = after(line, "const UNIT_DATA = ")) && !known(page->outcome.start_ns))
        return read_list(page, text, true);
    if ((text = after(line, "const CPU_USAGE = ")))
        return read_list(page, text, false);
    if ((text = text_after(line, TITLE " — ")))
        writer_fact(page->out, NO_ID, FACT_TITLE, "cargo: %s", text);
    else if ((text = text_after(line, "<td>Build start:</td><td>")) && date_parse(text, &date))
        page->wall_clock_ns = date.ns[DATE_DAY_FIRST];
    else if ((text = text_after(line, "Error:</td><td>")))
        writer_warn(page->out, "The build failed, so the page lacks what did not finish: %s", text);
    else if ((number = after(line, " ncpu=")) && scan_int(&number, &cpus) && cpus > 0)
        writer_fact(page->out, page->host, FACT_CPUS, "%lld", (long long)cpus);
    return 0;
}

static int read_page(struct input *in, struct run_writer *out, struct error *err)
{
    struct page page = {.lines = lines_of(in),
                        .out = out,
                        .host = writer_track(out, TRACK_HOST, NO_ID, "", UNKNOWN),
                        .wall_clock_ns = UNKNOWN,
                        .outcome = outcome_blank(),
                        .err = err,
                        .load = NO_ID};

    while (lines_next(&page.lines, err))
        page.lines.status = read_line(&page);
    int rc = lines_close(&page.lines);

    if (page.load != NO_ID)
        writer_sample(out, page.load, page.previous_ns, NAN);
    if (rc == 0 && !known(page.outcome.start_ns))
        return error_set(err, -EINVAL, "it lacks cargo's list of units, and may be cut off");
    if (known(page.wall_clock_ns))
        page.outcome.wall_clock_ns = known_sum(page.wall_clock_ns, page.outcome.start_ns);
    writer_outcome(out, &page.outcome);
    return rc;
}

const struct importer cargo_importer = {"cargo-timings", recognizes, read_page};
