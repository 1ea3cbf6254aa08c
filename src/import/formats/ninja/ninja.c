/* .ninja_log: a line for each output, with the runs of ninja one after the other. */
#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"
#include "import/formats/importer.h"
#include "import/formats/ninja/builds.h"
#include "import/text/cells.h"
#include "import/text/lines.h"
#include "import/text/numbers.h"

#define SIGNATURE "# ninja log v"
#define LONGEST_BUILD_NS (NS_PER_S * 86400 * 7)
#define EXPECTED \
    "a start, an end after it and within a week, a time, an output and a hash, with tabs between"

enum {
    FIRST_VERSION_WITH_START_TIMES = 6,
    SHORTEST_HASH = 14, /* ninja drops leading zeros, and one hash in 4,096 has fewer digits */
};

enum {
    NUMBER_START_MS,
    NUMBER_END_MS,
    NUMBER_FILE_TIME,
    NUMBER_COUNT,
};

struct fields {
    int64_t numbers[NUMBER_COUNT];
    const char *output, *command;
    size_t output_size;
};

struct ninja_log {
    int64_t version;
    size_t hash_size; /* of the latest entry */
    struct pool outputs;
    struct cells cells;
    ARRAY(struct ninja_entry) entries;
    ARRAY(size_t) runs; /* the index of each one's first entry */
};

static bool recognizes(const void *head, size_t size UNUSED)
{
    const char *found = strstr(head, SIGNATURE);

    return found && (found == head || found[-1] == '\n' || found[-1] == '"') &&
           found - (const char *)head < 1024;
}

/* The unit of a file's time does not follow from the version, so it is told by size. */
static int64_t unix_time_of(int64_t stamp)
{
    const int64_t windows_epoch_s = 978296800;
    int64_t ns = UNKNOWN;

    if (stamp >= INT64_C(100000000000000000))
        number_scale(stamp, 1, &ns);
    else if (stamp >= INT64_C(100000000000))
        number_scale(stamp + windows_epoch_s * (NS_PER_S / 100), 100, &ns);
    else if (stamp > 0)
        number_scale(stamp, NS_PER_S, &ns);
    return ns;
}

static bool scan_field(const char **cursor, int64_t *value)
{
    return scan_int(cursor, value) && *(*cursor)++ == '\t';
}

static bool parse_fields(const char *text, struct fields *out)
{
    for (int i = 0; i < NUMBER_COUNT; i++)
        if (!scan_field(&text, &out->numbers[i]))
            return false;
    out->output = text;
    out->output_size = strcspn(text, "\t");
    out->command = text + out->output_size + 1;
    return text[out->output_size] != '\0';
}

/* The same, after the log has been through a spreadsheet. */
static bool parse_cells(struct cells *cells, const char *text, struct fields *out)
{
    const char *separator = strchr(text, '\t') ? "\t" : strchr(text, ';') ? ";" : ",";
    struct cell_number number;

    if (!cells_split(cells, text, separator) || cells->texts.count < NUMBER_COUNT + 2)
        return false;
    for (int i = 0; i < NUMBER_COUNT; i++)
        if (cell_read_number(cells->texts.items[i], 't', &number) != CELL_NUMBER || *number.unit ||
            !number_parse_fixed(number.digits, strlen(number.digits), 0, &out->numbers[i]))
            return false;
    out->output = cells->texts.items[NUMBER_COUNT];
    out->output_size = strlen(out->output);
    out->command = cells->texts.items[NUMBER_COUNT + 1];
    return true;
}

static bool parse_entry(struct ninja_log *log, const char *text, struct ninja_entry *entry)
{
    struct fields fields;

    if ((!parse_fields(text, &fields) && !parse_cells(&log->cells, text, &fields)) ||
        !number_scale(fields.numbers[NUMBER_START_MS], NS_PER_MS, &entry->start_ns) ||
        !number_scale(fields.numbers[NUMBER_END_MS], NS_PER_MS, &entry->end_ns) ||
        entry->end_ns < entry->start_ns || entry->end_ns > LONGEST_BUILD_NS)
        return false;
    log->hash_size = strlen(fields.command);
    entry->output = pool_add(&log->outputs, fields.output, fields.output_size);
    entry->command = hash_bytes(fields.command, strlen(fields.command));
    entry->origin_ns = entry->file_time_ns = unix_time_of(fields.numbers[NUMBER_FILE_TIME]);
    if (known(entry->origin_ns))
        entry->origin_ns -=
            log->version >= FIRST_VERSION_WITH_START_TIMES ? entry->start_ns : entry->end_ns;
    return true;
}

static int read_entries(struct ninja_log *log, struct input *in, struct error *err)
{
    struct line_reader lines = lines_of(in);
    bool after_signature = false;

    while (lines_next(&lines, err)) {
        const char *text = lines.text + (lines.text[0] == '"');
        struct ninja_entry entry = {.is_after_signature = after_signature};
        bool hashes_are_long = log->version > 4 && log->hash_size >= SHORTEST_HASH;

        if (text_starts_with(text, SIGNATURE)) {
            after_signature = true;
            text += strlen(SIGNATURE);
            if (!scan_int(&text, &log->version) || log->version < 4)
                lines_fail(&lines, err, "expected a ninja log of version 4 or later");
        } else if (!parse_entry(log, lines.text, &entry)) {
            /* A title can come before the signature, and empty cells anywhere. #N/A is no comment.
             */
            if (log->version && (*text != '#' || isupper((unsigned char)text[1])) &&
                text[strspn(text, "`\",;\t")])
                lines_skip(&lines, EXPECTED);
        } else if (!lines.terminated && hashes_are_long && log->hash_size < SHORTEST_HASH) {
            input_mark_cut(in);
        } else if (!entry.output || !ARRAY_PUSH(&log->entries, entry)) {
            lines.status = error_no_memory(err);
        } else {
            after_signature = false;
            lines.status = job_count(in->job, 1, err);
        }
    }
    if (lines.status == 0 && log->entries.count == 0) {
        lines.number = lines.skipped_count ? lines.first_skipped : lines.number + 1;
        lines_fail(&lines, err, "expected " EXPECTED);
    }
    return lines_close(&lines);
}

static size_t run_end(const struct ninja_log *log, size_t run)
{
    return run + 1 < log->runs.count ? log->runs.items[run + 1] : log->entries.count;
}

static void describe(const void *context, size_t run, struct buffer *out)
{
    const struct ninja_log *log = context;
    size_t count = run_end(log, run) - log->runs.items[run];
    int64_t start_ns = INT64_MAX, end_ns = 0;

    for (size_t i = log->runs.items[run]; i < run_end(log, run); i++) {
        start_ns = MIN(start_ns, log->entries.items[i].start_ns);
        end_ns = MAX(end_ns, log->entries.items[i].end_ns);
    }
    buffer_printf(out, "%zu output%s in %s", count, count == 1 ? "" : "s",
                  units_duration(end_ns - start_ns).text);
}

/* Outputs of one command end up side by side, the one with the shortest path first. */
static int by_command(const void *a, const void *b)
{
    const struct ninja_entry *left = a, *right = b;

    if (left->start_ns != right->start_ns)
        return COMPARE(left->start_ns, right->start_ns);
    if (left->end_ns != right->end_ns)
        return COMPARE(left->end_ns, right->end_ns);
    if (left->command != right->command)
        return COMPARE(left->command, right->command);
    size_t left_size = strlen(left->output), right_size = strlen(right->output);
    return left_size != right_size ? COMPARE(left_size, right_size)
                                   : strcmp(left->output, right->output);
}

/* CMake's target, from CMakeFiles/TARGET.dir/; otherwise the output's folder. */
static const char *group_of(struct pool *texts, const char *output)
{
    const char *end = strstr(output, ".dir/"), *start = end;

    if (!end) {
        end = strrchr(output, '/');
        return end ? pool_add(texts, output, (size_t)(end - output)) : NULL;
    }
    while (start > output && start[-1] != '/')
        start--;
    return pool_add(texts, start, (size_t)(end - start));
}

static void write_run(struct ninja_log *log, struct ninja_entry *entries, size_t count,
                      struct run_writer *out)
{
    struct outcome outcome = outcome_blank();

    /* Outputs that kept an old time are few, so the middle estimate is a good one. */
    qsort(entries, count, sizeof(*entries), ninja_by_origin);
    int64_t origin_ns = entries[count / 2].origin_ns;

    qsort(entries, count, sizeof(*entries), by_command);
    if (known(origin_ns))
        outcome.wall_clock_ns = origin_ns + entries[0].start_ns;
    writer_outcome(out, &outcome);
    for (const struct ninja_entry *entry = entries; entry < entries + count; entry++) {
        struct task task = task_blank(TASK_BUILD_STEP);

        if (entry > entries && entry->start_ns == entry[-1].start_ns &&
            entry->end_ns == entry[-1].end_ns && entry->command == entry[-1].command)
            continue;
        task.name = entry->output;
        task.group = group_of(&log->outputs, entry->output);
        task.category = strrchr(text_base_name(entry->output), '.');
        task.start_ns = entry->start_ns;
        task.end_ns = entry->end_ns;
        task.flags = TASK_FINISHED;
        writer_add_task(out, &task);
    }
}

static int pick_run(struct ninja_log *log, struct import_job *job, struct run_writer *out,
                    struct error *err)
{
    ssize_t compacted = ninja_find_builds(log->entries.items, log->entries.count);
    size_t run;

    if (compacted < 0)
        return error_no_memory(err);
    for (size_t i = 0; i < log->entries.count; i++)
        if (log->entries.items[i].begins_build && !ARRAY_PUSH(&log->runs, i))
            return error_no_memory(err);
    int rc = job_choose_run(job, log->runs.count, describe, log, &run, err);
    if (rc < 0)
        return rc;

    size_t first = log->runs.items[run];
    if (first < (size_t)compacted)
        writer_warn(out, "ninja has compacted this log to each output's newest entry, so runs are "
                         "told apart by the outputs' times, and may lack commands.");
    size_t end = run_end(log, run);
    if (log->entries.items[first].may_continue ||
        (end < log->entries.count && log->entries.items[end].may_continue))
        writer_warn(out,
                    "This run may be only a part of a build: the end times fall between it and "
                    "the run beside it, but the outputs' times show no break.");
    write_run(log, log->entries.items + first, end - first, out);
    return 0;
}

static int read_log(struct input *in, struct run_writer *out, struct error *err)
{
    struct ninja_log log = {0};
    int rc = read_entries(&log, in, err);

    if (rc == 0)
        rc = pick_run(&log, in->job, out, err);
    ARRAY_FREE(&log.entries);
    ARRAY_FREE(&log.runs);
    pool_free(&log.outputs);
    cells_release(&log.cells);
    return rc;
}

const struct importer ninja_importer = {"ninja", recognizes, read_log};
