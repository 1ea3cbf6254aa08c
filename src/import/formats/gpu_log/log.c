#include "import/formats/gpu_log/log.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "import/formats/gpu_log/write.h"

#define WITHIN_POLL_NS (50 * NS_PER_MS) /* nvidia-smi stamps each row as it writes it */

/* Far above any device, and below the codes with which drivers say that they have no reading. */
static const double highest[FIELD_READING_COUNT] = {
    [FIELD_UTILIZATION] = 100,
    [FIELD_MEMORY_ACTIVITY] = 100,
    [FIELD_MEMORY_USED] = 0x1p41,
    [FIELD_POWER] = 5000,
    [FIELD_ENERGY] = 1e13,
    [FIELD_TEMPERATURE] = 150,
    [FIELD_CLOCK] = 30000,
    [FIELD_MEMORY_CLOCK] = 30000,
    [FIELD_FAN] = 200,
    [FIELD_PSTATE] = 15,
    [FIELD_THROTTLE] = 0x1p53,
    [FIELD_ALLOCATED] = 0x1p41,
    [FIELD_RESERVED] = 0x1p41,
    [FIELD_ENCODER] = 100,
    [FIELD_DECODER] = 100,
    [FIELD_MEMORY_TEMPERATURE] = 150,
    [FIELD_MEMORY_FREE] = 0x1p41,
    [FIELD_MEMORY_TOTAL] = 0x1p41,
    [FIELD_POWER_LIMIT] = 5000,
};

struct gpu_row gpu_row_blank(void)
{
    return (struct gpu_row){.index = UNKNOWN, .pid = UNKNOWN, .elapsed_ns = UNKNOWN};
}

static const char *keep_text(struct gpu_log *log, const char *text, struct error *err)
{
    const char *copy = text ? pool_add_text(&log->texts, text) : NULL;

    if (text && !copy)
        log->lines.status = error_no_memory(err);
    return copy;
}

static uint32_t find_gpu(struct gpu_log *log, const struct gpu_row *row, struct error *err)
{
    struct logged_gpu gpu = {row->index, keep_text(log, row->texts[FIELD_HOST], err)};
    const char *label = row->texts[FIELD_UUID] ? row->texts[FIELD_UUID] : row->texts[FIELD_BUS];
    uint64_t identity =
        known(row->index) ? (uint64_t)row->index : map_pointer_key(keep_text(log, label, err));
    uint64_t key = hash_number(map_pointer_key(gpu.host)) ^ identity;
    const uint64_t *found = map_find(&log->gpu_by_identity, key);

    log->identified |= known(row->index) || label || gpu.host;
    if (found)
        return (uint32_t)*found;
    gpu.uuid = keep_text(log, row->texts[FIELD_UUID], err);
    gpu.bus = keep_text(log, row->texts[FIELD_BUS], err);
    gpu.driver = keep_text(log, row->texts[FIELD_DRIVER], err);
    if (!map_put(&log->gpu_by_identity, key, log->gpus.count) || !ARRAY_PUSH(&log->gpus, gpu))
        log->lines.status = error_no_memory(err);
    return (uint32_t)log->gpus.count - 1;
}

static double reading_of(const struct gpu_row *row, enum gpu_field field)
{
    return row->present & 1U << field ? row->readings[field] : NAN;
}

static void leave_out_above(struct gpu_log *log, struct gpu_row *row, enum gpu_field field,
                            double most)
{
    if (!(reading_of(row, field) < 0 || reading_of(row, field) > most))
        return;
    log->impossible_utilization_count += field == FIELD_UTILIZATION && row->readings[field] > 0;
    if (log->impossible_count++ == 0)
        log->first_impossible_line = log->lines.number;
    row->readings[field] = NAN;
}

static void leave_out_impossible(struct gpu_log *log, struct gpu_row *row)
{
    const uint32_t free_and_total = 1U << FIELD_MEMORY_FREE | 1U << FIELD_MEMORY_TOTAL;

    for (int field = 0; field < FIELD_READING_COUNT; field++)
        leave_out_above(log, row, (enum gpu_field)field, highest[field]);
    if (!(row->present & 1U << FIELD_MEMORY_USED) &&
        (row->present & free_and_total) == free_and_total)
        gpu_row_set(row, FIELD_MEMORY_USED,
                    row->readings[FIELD_MEMORY_TOTAL] - row->readings[FIELD_MEMORY_FREE]);
    /* Without a header, what is named as the total may well be the free memory. */
    if (log->lines.in->job->settings.columns)
        return;
    /* A script may round the total down, and power can pass its limit for a moment. */
    if (reading_of(row, FIELD_MEMORY_TOTAL) > 0)
        leave_out_above(log, row, FIELD_MEMORY_USED, 1.1 * row->readings[FIELD_MEMORY_TOTAL]);
    if (reading_of(row, FIELD_POWER_LIMIT) > 0)
        leave_out_above(log, row, FIELD_POWER, 3 * row->readings[FIELD_POWER_LIMIT]);
}

static void add_row(struct gpu_log *log, const struct gpu_row *row, uint32_t gpu, struct error *err)
{
    struct logged_row kept = {.time_ns = row->has_date ? row->date.ns[DATE_DAY_FIRST] : UNKNOWN,
                              .other_order_ns =
                                  row->has_date ? row->date.ns[DATE_MONTH_FIRST] : UNKNOWN,
                              .elapsed_ns = row->elapsed_ns,
                              .name = keep_text(log, row->texts[FIELD_NAME], err),
                              .gpu = gpu,
                              .begins_block = log->next_begins_block};
    bool stored = ARRAY_PUSH(&log->rows, kept);

    if (log->rows.count == 1)
        log->first_date = row->date;
    if (!log->ambiguous_line && kept.time_ns != kept.other_order_ns)
        log->ambiguous_line = log->lines.number;
    log->any_seconds |= row->date.has_seconds;
    log->any_fraction |= row->date.has_fraction;
    log->next_begins_block = false;
    if (log->lines.status == 0)
        log->lines.status = stored ? job_count(log->lines.in->job, 1, err) : error_no_memory(err);
}

static void forget_processes(struct gpu_log *log)
{
    log->left_out_processes = true;
    log->lists_processes = log->identified = false;
    log->rows.count = log->gpus.count = log->processes.count = 0;
    map_clear(&log->gpu_by_identity);
}

void gpu_log_add(struct gpu_log *log, struct gpu_row *row, struct error *err)
{
    if (log->lists_processes)
        forget_processes(log);
    leave_out_impossible(log, row);
    add_row(log, row, find_gpu(log, row, err), err);
    for (int field = 0; log->lines.status == 0 && field < FIELD_READING_COUNT; field++)
        if (row->present & 1U << field &&
            !readings_append(&log->readings[field],
                             (struct point){(int64_t)log->rows.count - 1, row->readings[field]}))
            log->lines.status = error_no_memory(err);
}

static bool takes_processes(struct gpu_log *log)
{
    log->lists_processes |= log->rows.count == 0;
    log->left_out_processes |= !log->lists_processes;
    return log->lists_processes;
}

void gpu_log_add_poll(struct gpu_log *log, const struct gpu_row *row, struct error *err)
{
    if (takes_processes(log))
        add_row(log, row, 0, err);
}

/* Nothing marks the start of a poll, but its GPUs come in order, and each one's processes once. */
static bool begins_poll(const struct gpu_log *log, const struct gpu_row *row,
                        const struct logged_process *process, bool is_repeat)
{
    const struct logged_row *poll = &log->rows.items[log->rows.count - 1];
    const struct logged_process *latest =
        log->processes.count > 0 ? &log->processes.items[log->processes.count - 1] : NULL;

    if (!latest || latest->poll + 1 < log->rows.count)
        return false;
    int64_t index = log->gpus.items[latest->gpu].index;
    int64_t time_ns = row->has_date ? row->date.ns[DATE_DAY_FIRST] : UNKNOWN;
    int64_t apart_ns = known(time_ns) && known(poll->time_ns) ? llabs(time_ns - poll->time_ns) : 0;

    if (latest->gpu == process->gpu && (!known(latest->pid) || !known(process->pid)))
        return true;
    if (row->has_date && log->any_fraction)
        return apart_ns > WITHIN_POLL_NS || (is_repeat && log->identified);
    /* pmon's clock can tick between two GPUs. */
    return is_repeat || row->index < index || (apart_ns > 0 && row->index == index);
}

/* nvidia-smi gives a path, which some programs have replaced with their command line. */
static const char *keep_program(struct gpu_log *log, const char *text, struct error *err)
{
    const char *options = text ? strstr(text, " -") : NULL;

    if (!text)
        return NULL;
    const char *end = options ? options : text + strlen(text), *start = end;

    while (start > text && start[-1] != '/' && start[-1] != '\\')
        start--;
    const char *copy = pool_add(&log->texts, start, (size_t)(end - start));

    if (!copy)
        log->lines.status = error_no_memory(err);
    return copy;
}

void gpu_log_add_process(struct gpu_log *log, struct gpu_row *row, struct error *err)
{
    if (!takes_processes(log))
        return;
    bool lacks_utilization = isnan(reading_of(row, FIELD_UTILIZATION));

    leave_out_impossible(log, row);
    struct logged_process process = {.pid = row->pid,
                                     .lacks_utilization = lacks_utilization,
                                     .program = keep_program(log, row->texts[FIELD_PROGRAM], err),
                                     .gpu_name = keep_text(log, row->texts[FIELD_NAME], err),
                                     .utilization_pct = reading_of(row, FIELD_UTILIZATION),
                                     .memory_bytes = reading_of(row, FIELD_MEMORY_USED),
                                     .gpu = find_gpu(log, row, err)};
    uint64_t key = map_pair_key(process.gpu, (uint32_t)process.pid);
    bool is_repeat = map_get(&log->poll_by_process, key, NO_ID) + 1 == log->rows.count;

    if (log->lines.status == 0 &&
        (log->rows.count == 0 || begins_poll(log, row, &process, is_repeat)))
        add_row(log, row, 0, err);
    if (log->lines.status < 0)
        return;
    process.poll = (uint32_t)log->rows.count - 1;
    log->process_fields |= row->present;
    log->lines.status =
        map_put(&log->poll_by_process, key, process.poll) && ARRAY_PUSH(&log->processes, process)
            ? job_count(log->lines.in->job, 1, err)
            : error_no_memory(err);
}

static int check_rows(const struct gpu_log *log, struct error *err)
{
    const struct line_reader *lines = &log->lines;
    size_t count = log->lists_processes ? log->processes.count : log->rows.count;

    if (count == 0 && lines->skipped_count > 0)
        return error_set(err, -EINVAL, "line %" PRId64 ": expected %s", lines->first_skipped,
                         lines->expected);
    if (count == 0)
        return error_set(err, -EINVAL,
                         "line %" PRId64 ": expected a row of readings, but the log ends",
                         lines->number + 1);
    if (lines->in->job->settings.columns && 2 * log->impossible_utilization_count > (int64_t)count)
        return error_set(err, -EINVAL,
                         "line %" PRId64 ": most values of utilization are over 100; check the "
                         "order of --columns",
                         log->first_impossible_line);
    return 0;
}

static void warn(const struct gpu_log *log, struct run_writer *out)
{
    if (log->impossible_count > 0)
        writer_warn(out,
                    "Left out %s of the log's readings as impossible, such as a driver's error "
                    "code; the first is on line %" PRId64 ".",
                    units_count(log->impossible_count).text, log->first_impossible_line);
    if (log->left_out_processes)
        writer_warn(out, "The lists of processes among the GPUs' rows are left out; they are read "
                         "from a file of their own.");
}

int gpu_log_close(struct gpu_log *log, struct run_writer *out, struct error *err)
{
    int rc = log->lines.status < 0 ? log->lines.status : check_rows(log, err);

    if (rc < 0)
        log->lines.skipped_count = 0;
    lines_close(&log->lines);
    rc = rc < 0 ? rc : gpu_log_resolve_rows(log, out, err);
    rc = rc < 0 ? rc : gpu_log_write(log, out, err);
    warn(log, out);
    for (int field = 0; field < FIELD_READING_COUNT; field++)
        readings_free(&log->readings[field]);
    ARRAY_FREE(&log->rows);
    ARRAY_FREE(&log->gpus);
    ARRAY_FREE(&log->processes);
    map_free(&log->gpu_by_identity);
    map_free(&log->poll_by_process);
    pool_free(&log->texts);
    return rc;
}
