/* Works out each row's time and GPU, where the log leaves them open. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "import/formats/gpu_log/log.h"

#define HOUR_NS (3600 * NS_PER_S)
#define DAY_NS (24 * HOUR_NS)

enum {
    MOST_UNNAMED_GPUS = 16
};

static const struct import_settings *settings_of(const struct gpu_log *log)
{
    return &log->lines.in->job->settings;
}

/* Leaves UNKNOWN in a row whose date does not fit the order of the others. */
static int choose_date_order(struct gpu_log *log, bool *date_is_sure, struct error *err)
{
    const char *stated = settings_of(log)->dates;
    const struct logged_row *first = log->rows.items;
    bool day_first = !stated || strcmp(stated, "dmy") == 0;
    bool month_first = !stated || !day_first, same_spacing = true;

    ARRAY_EACH(row, &log->rows) {
        if (!known(row->time_ns) && !known(row->other_order_ns))
            continue;
        day_first &= known(row->time_ns);
        month_first &= known(row->other_order_ns);
        if (day_first && month_first)
            same_spacing &= known(first->time_ns) && row->time_ns - row->other_order_ns ==
                                                         first->time_ns - first->other_order_ns;
    }
    *date_is_sure = !log->ambiguous_line || !day_first || !month_first;
    if (!day_first && !month_first)
        return error_set(err, -EINVAL, "from line %" PRId64 ": the dates do not all fit %s",
                         log->ambiguous_line,
                         stated ? "the order in --dates" : "one order of day and month");
    if (!*date_is_sure && !same_spacing)
        return error_set(err, -EINVAL,
                         "line %" PRId64 ": the date could have the day or the month first; say "
                         "which with --dates dmy or --dates mdy",
                         log->ambiguous_line);
    ARRAY_EACH(row, &log->rows)
        row->time_ns = day_first ? row->time_ns : row->other_order_ns;
    return 0;
}

/* Clocks change on the hour, on a Sunday night. A step is the jump and at most a few minutes. */
static int64_t daylight_saving_shift(int64_t before_ns, int64_t after_ns)
{
    const int64_t slack_ns = 600 * NS_PER_S, sunday = 3; /* 1970 began on a Thursday */
    int64_t step_ns = after_ns - before_ns;

    if (before_ns / DAY_NS % 7 != sunday || before_ns % DAY_NS >= 4 * HOUR_NS ||
        before_ns % HOUR_NS < HOUR_NS - slack_ns || after_ns % HOUR_NS >= slack_ns)
        return 0;
    if (step_ns < 0 && step_ns + HOUR_NS < slack_ns && step_ns + HOUR_NS >= 0)
        return HOUR_NS;
    return step_ns >= HOUR_NS && step_ns - HOUR_NS < slack_ns ? -HOUR_NS : 0;
}

/* A time of day starts again at midnight, and a local clock follows daylight saving. */
static void undo_clock_turns(struct gpu_log *log, struct run_writer *out)
{
    int64_t wraps_ns = log->first_date.wraps_ns, shift_ns = 0;
    int64_t before_ns = log->rows.items[0].time_ns;

    ARRAY_EACH(row, &log->rows) {
        int64_t jump_ns = 0;

        if (wraps_ns && row->time_ns < before_ns - wraps_ns / 2)
            jump_ns = wraps_ns;
        if (!wraps_ns && !log->first_date.has_zone)
            jump_ns = daylight_saving_shift(before_ns, row->time_ns);
        if (!wraps_ns && jump_ns)
            writer_warn(out, "The log's clock jumps by an hour on a Sunday night; that is taken as "
                             "daylight saving, and undone.");
        shift_ns = CLAMP(shift_ns + jump_ns, -DAY_NS, TIME_LIMIT_NS);
        before_ns = row->time_ns;
        row->time_ns += shift_ns;
    }
}

/* A spreadsheet can save a date as its count of days since 1900. */
static bool convert_serial_days(struct gpu_log *log)
{
    const int64_t days_to_1970 = 25569, year_2000 = 36526, year_2042 = 51866;

    ARRAY_EACH(row, &log->rows) {
        int64_t step_ns = row > log->rows.items ? llabs(row->time_ns - row[-1].time_ns) : 0;
        if (row->time_ns < year_2000 * NS_PER_S || row->time_ns > year_2042 * NS_PER_S ||
            (row == log->rows.items + 1 && step_ns > 5 * NS_PER_MS))
            return false;
    }
    int64_t span_ns =
        llabs(log->rows.items[log->rows.count - 1].time_ns - log->rows.items[0].time_ns);
    if (span_ns / (int64_t)log->rows.count > 2 * NS_PER_MS)
        return false;
    ARRAY_EACH(row, &log->rows) {
        int64_t ns = (row->time_ns - days_to_1970 * NS_PER_S) * (DAY_NS / NS_PER_S);
        row->time_ns = (ns + NS_PER_MS / 2) / NS_PER_MS * NS_PER_MS;
    }
    return true;
}

static const struct logged_row *first_dated_row(const struct gpu_log *log)
{
    ARRAY_EACH(row, &log->rows)
        if (row->time_ns > GPU_LOG_EARLIEST_NS)
            return row;
    return NULL;
}

/* Sets *timed if every row has a time. */
static int resolve_dates(struct gpu_log *log, bool *timed, struct run_writer *out,
                         struct error *err)
{
    bool date_is_sure;
    int rc = choose_date_order(log, &date_is_sure, err);

    *timed = rc == 0 && !log->ignore_times;
    ARRAY_EACH(row, &log->rows)
        *timed &= known(row->time_ns);
    if (!*timed)
        return rc;
    if (log->times_are_numbers && convert_serial_days(log))
        log->first_date.has_zone = false;
    undo_clock_turns(log, out);

    const struct logged_row *dated = first_dated_row(log);
    if (!date_is_sure || !dated)
        return 0;
    int64_t unix_ns =
        log->first_date.has_zone ? dated->time_ns : date_local_to_unix(dated->time_ns);
    log->wall_clock_ns = known(unix_ns) ? unix_ns - dated->time_ns : UNKNOWN;
    return 0;
}

/* Elapsed time is steadier than a clock, but it starts again in a log that was appended to. */
static bool prefer_elapsed(struct gpu_log *log, bool has_dates)
{
    ARRAY_EACH(row, &log->rows)
        if (!known(row->elapsed_ns) ||
            (has_dates && log->any_seconds &&
             (log->any_fraction ||
              (row > log->rows.items && row->elapsed_ns < row[-1].elapsed_ns))))
            return false;
    if (known(log->wall_clock_ns))
        log->wall_clock_ns += first_dated_row(log)->time_ns - first_dated_row(log)->elapsed_ns;
    ARRAY_EACH(row, &log->rows)
        row->time_ns = row->elapsed_ns;
    return true;
}

/* Without a clock, a part that counts from zero again can only be put after the one before. */
static void chain_appended_parts(struct gpu_log *log, struct run_writer *out)
{
    int64_t shift_ns = 0, before_ns = log->rows.items[0].time_ns;

    ARRAY_EACH(row, &log->rows) {
        if (row->begins_block && row->gpu == log->rows.items[0].gpu && row->time_ns < before_ns) {
            shift_ns = MIN(row[-1].time_ns - row->time_ns, TIME_LIMIT_NS);
            writer_warn(out, "The elapsed time starts again, as in a log that was appended to. The "
                             "parts are put one after the other, without the time between them.");
        }
        before_ns = row->time_ns;
        row->time_ns = CLAMP(row->time_ns + shift_ns, 0, DATE_LIMIT_NS);
    }
}

static bool repeats_a_time(struct gpu_log *log)
{
    struct map latest = {0};
    bool repeats = false;

    ARRAY_EACH(row, &log->rows) {
        repeats |= map_get(&latest, row->gpu, (uint64_t)UNKNOWN) == (uint64_t)row->time_ns;
        map_put(&latest, row->gpu, (uint64_t)row->time_ns);
    }
    map_free(&latest);
    return repeats;
}

static int64_t gap_before(const struct gpu_log *log, size_t row)
{
    return llabs(log->rows.items[row].time_ns - log->rows.items[row - 1].time_ns);
}

/* If the rows come in bursts of `size`, the shortest pause between two bursts; otherwise 0. */
static int64_t burst_pause(const struct gpu_log *log, size_t size)
{
    const size_t most_polls = 20;
    size_t polls = MIN((log->rows.count - 1) / size, most_polls), fitting = 0;
    int64_t pause_ns = INT64_MAX;

    for (size_t poll = 0; poll < polls; poll++) {
        int64_t inner_ns = 0, outer_ns = gap_before(log, (poll + 1) * size);
        for (size_t i = 1; i < size; i++)
            inner_ns = MAX(inner_ns, gap_before(log, poll * size + i));
        if (inner_ns < outer_ns / 4 && (inner_ns < 60 * NS_PER_MS || polls >= 5)) {
            fitting++;
            pause_ns = MIN(pause_ns, outer_ns);
        }
    }
    return polls > 0 && fitting >= polls - polls / 5 ? pause_ns : 0;
}

static size_t count_by_bursts(const struct gpu_log *log, int64_t *pause_ns)
{
    size_t close = 1;

    for (size_t size = 2; size <= MOST_UNNAMED_GPUS; size++)
        if ((*pause_ns = burst_pause(log, size)))
            return size;
    while (close < log->rows.count && gap_before(log, close) < 5 * NS_PER_MS)
        close++;
    return close == log->rows.count && close <= MOST_UNNAMED_GPUS ? close : 1;
}

/* A shell loop prints the header before each poll. */
static size_t count_by_blocks(const struct gpu_log *log)
{
    size_t size = 1;

    while (size < log->rows.count && !log->rows.items[size].begins_block)
        size++;
    if (size == log->rows.count || size > MOST_UNNAMED_GPUS)
        return 0;
    for (size_t row = 1; row < log->rows.count; row++)
        if (log->rows.items[row].begins_block != (row % size == 0))
            return 0;
    return size;
}

/* Where no column names the GPU, the rows of a poll are its GPUs in turn. */
static int tell_gpus_apart(struct gpu_log *log, bool timed, struct run_writer *out,
                           struct error *err)
{
    size_t count = MIN((size_t)settings_of(log)->gpus, log->rows.count), turn = 0;
    int64_t pause_ns = 0;

    if (count == 0) {
        count = timed ? count_by_bursts(log, &pause_ns) : count_by_blocks(log);
        if (count > 1)
            writer_warn(out,
                        "No column names the GPU. The rows come %zu at a time, so they are taken "
                        "as that many GPUs; --gpus N overrides this.",
                        count);
        if (count == 0 && log->rows.count > 1)
            writer_warn(out, "No column names the GPU, so all rows are taken as one GPU's; if they "
                             "are of several, give --gpus N.");
    }
    for (struct logged_gpu first = log->gpus.items[0]; log->gpus.count < count;)
        if (!ARRAY_PUSH(&log->gpus, first))
            return error_no_memory(err);
    for (size_t row = 0; count > 1 && row < log->rows.count; row++) {
        /* Starting afresh after each pause keeps one lost row from shifting all that follow. */
        if (turn == count || (row > 0 && pause_ns && gap_before(log, row) > pause_ns / 2))
            turn = 0;
        log->rows.items[row].gpu = (uint32_t)turn++;
    }
    return 0;
}

static int number_polls(struct gpu_log *log, struct run_writer *out, struct error *err)
{
    int64_t interval_ns = settings_of(log)->interval_ns;
    int64_t *next_ns = calloc(log->gpus.count, sizeof(*next_ns));

    if (!next_ns)
        return error_no_memory(err);
    log->untimed = !interval_ns && !log->is_monitor;
    if (known(log->wall_clock_ns))
        log->wall_clock_ns += first_dated_row(log)->time_ns;
    if (interval_ns)
        writer_warn(
            out,
            "The log has no usable times, so its polls are taken as %s apart, as --interval says.",
            units_duration(interval_ns).text);
    else if (log->is_monitor)
        writer_warn(out,
                    "The log has no times, so its polls are taken as 1 s apart, %s's default; "
                    "--interval sets another.",
                    log->lists_processes ? "pmon" : "dmon");
    else if (log->rows.count > (log->lists_processes ? 1 : log->gpus.count))
        writer_warn(out, "The log has no times, so duration and energy are unknown; --interval "
                         "gives the time between polls.");
    ARRAY_EACH(row, &log->rows) {
        row->time_ns = next_ns[row->gpu];
        next_ns[row->gpu] =
            MIN(row->time_ns + (interval_ns ? interval_ns : NS_PER_S), TIME_LIMIT_NS);
    }
    free(next_ns);
    return 0;
}

int gpu_log_resolve_rows(struct gpu_log *log, struct run_writer *out, struct error *err)
{
    bool timed;

    log->wall_clock_ns = UNKNOWN;
    int rc = resolve_dates(log, &timed, out, err);
    if (rc < 0)
        return rc;
    log->times_are_elapsed = prefer_elapsed(log, timed);
    if (log->times_are_elapsed || (timed && log->times_are_numbers && !first_dated_row(log)))
        chain_appended_parts(log, out);
    if (log->times_are_elapsed) {
        timed = true;
    } else if (timed && !log->any_seconds && repeats_a_time(log)) {
        if (!settings_of(log)->interval_ns)
            return error_set(err, -EINVAL,
                             "the times have lost their seconds, as in a spreadsheet, so rows "
                             "share a time; give the time between polls with --interval");
        timed = false;
    }
    if (timed && settings_of(log)->interval_ns)
        writer_warn(out, "The log has times of its own, so --interval is not used.");
    if (!log->identified && !log->lists_processes)
        rc = tell_gpus_apart(log, timed, out, err);
    if (rc < 0)
        return rc;
    return timed ? gpu_log_examine_clock(log, out, err) : number_polls(log, out, err);
}
