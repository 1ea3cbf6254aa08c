#include "import/formats/gpu_log/log.h"

#include <inttypes.h>
#include <string.h>

/* Fields that are not here describe the GPU, or serve to derive another. */
static const struct series all_series[FIELD_MEMORY_FREE] = {
    [FIELD_UTILIZATION] = {.metric = METRIC_GPU_UTILIZATION},
    [FIELD_MEMORY_ACTIVITY] = {.metric = METRIC_GPU_MEMORY_ACTIVITY},
    [FIELD_MEMORY_USED] = {.metric = METRIC_GPU_MEMORY},
    [FIELD_POWER] = {.metric = METRIC_GPU_POWER},
    [FIELD_ENERGY] = {.metric = METRIC_GPU_ENERGY},
    [FIELD_TEMPERATURE] = {.metric = METRIC_GPU_TEMPERATURE},
    [FIELD_CLOCK] = {.metric = METRIC_GPU_CLOCK},
    [FIELD_MEMORY_CLOCK] = {.metric = METRIC_GPU_MEMORY_CLOCK},
    [FIELD_FAN] = {.metric = METRIC_GPU_FAN},
    [FIELD_PSTATE] = {.metric = METRIC_GPU_PSTATE},
    [FIELD_THROTTLE] = {.metric = METRIC_GPU_THROTTLE},
    [FIELD_ALLOCATED] = {.metric = METRIC_GPU_ALLOCATED},
    [FIELD_RESERVED] = {.metric = METRIC_GPU_RESERVED},
    [FIELD_ENCODER] = {.name = "GPU encoder", .unit = UNIT_PERCENT},
    [FIELD_DECODER] = {.name = "GPU decoder", .unit = UNIT_PERCENT},
    [FIELD_MEMORY_TEMPERATURE] = {.name = "GPU memory temperature", .unit = UNIT_CELSIUS},
};

/* What is written for one GPU. */
struct gpu_output {
    const char *name;
    uint32_t track, series;
    bool has_rows, has_readings;
    double latest;
};

struct gpu_row gpu_row_blank(void)
{
    return (struct gpu_row){.index = UNKNOWN, .elapsed_ns = UNKNOWN};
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

void gpu_log_add(struct gpu_log *log, const struct gpu_row *row, struct error *err)
{
    struct logged_row kept = {.time_ns = row->has_date ? row->date.ns[DATE_DAY_FIRST] : UNKNOWN,
                              .other_order_ns =
                                  row->has_date ? row->date.ns[DATE_MONTH_FIRST] : UNKNOWN,
                              .elapsed_ns = row->elapsed_ns,
                              .name = keep_text(log, row->texts[FIELD_NAME], err),
                              .gpu = find_gpu(log, row, err),
                              .begins_block = log->next_begins_block};
    bool stored = ARRAY_PUSH(&log->rows, kept);

    for (int field = 0; stored && field < FIELD_READING_COUNT; field++)
        if (row->present & 1U << field)
            stored =
                readings_append(&log->readings[field],
                                (struct point){(int64_t)log->rows.count - 1, row->readings[field]});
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

static void write_text_fact(struct run_writer *out, uint32_t track, const char *key,
                            const char *text)
{
    if (text)
        writer_fact(out, track, key, "%s", text);
}

static void write_tracks(const struct gpu_log *log, struct gpu_output *outputs,
                         struct run_writer *out)
{
    struct map hosts = {0}, counts = {0};

    ARRAY_EACH(row, &log->rows) {
        outputs[row->gpu].name = outputs[row->gpu].name ? outputs[row->gpu].name : row->name;
        outputs[row->gpu].has_rows = true;
    }
    for (size_t i = 0; i < log->gpus.count; i++) {
        const struct logged_gpu *gpu = &log->gpus.items[i];
        uint64_t *host = map_ensure(&hosts, map_pointer_key(gpu->host), NO_ID);
        uint64_t *count = map_ensure(&counts, map_pointer_key(gpu->host), 0);

        out->out_of_memory = out->out_of_memory || !host || !count;
        outputs[i].track = NO_ID;
        if (!host || !count || !outputs[i].has_rows)
            continue;
        if (*host == NO_ID)
            *host = writer_track(out, TRACK_HOST, NO_ID, gpu->host, UNKNOWN);
        outputs[i].track = writer_track(out, TRACK_GPU, (uint32_t)*host, outputs[i].name,
                                        known_or(gpu->index, (int64_t)(*count)++));
        write_text_fact(out, outputs[i].track, FACT_GPU_UUID, gpu->uuid);
        write_text_fact(out, outputs[i].track, FACT_GPU_BUS, gpu->bus);
        write_text_fact(out, outputs[i].track, FACT_GPU_DRIVER, gpu->driver);
    }
    map_free(&hosts);
    map_free(&counts);
}

/* Notes which GPUs have any known value of the field, and their last. */
static void survey(const struct gpu_log *log, enum gpu_field field, struct gpu_output *outputs)
{
    struct readings_cursor cursor = readings_begin(&log->readings[field]);

    for (size_t i = 0; i < log->gpus.count; i++)
        outputs[i].has_readings = false;
    for (struct point point; readings_next(&cursor, &point);) {
        struct gpu_output *output = &outputs[log->rows.items[point.time_ns].gpu];
        output->has_readings |= !isnan(point.value);
        output->latest = isnan(point.value) ? output->latest : point.value;
    }
}

static void write_series(const struct gpu_log *log, enum gpu_field field,
                         struct gpu_output *outputs, struct run_writer *out)
{
    struct readings_cursor cursor = readings_begin(&log->readings[field]);
    struct series about = all_series[field];

    survey(log, field, outputs);
    about.flags = log->untimed ? SERIES_UNTIMED : 0;
    for (size_t i = 0; i < log->gpus.count; i++) {
        about.track = outputs[i].track;
        outputs[i].series = outputs[i].has_readings ? writer_add_series(out, &about) : NO_ID;
    }
    for (struct point point; readings_next(&cursor, &point);) {
        const struct logged_row *row = &log->rows.items[point.time_ns];
        writer_sample(out, outputs[row->gpu].series, row->time_ns, point.value);
    }
}

static void write_number_fact(const struct gpu_log *log, enum gpu_field field, const char *key,
                              struct gpu_output *outputs, struct run_writer *out)
{
    survey(log, field, outputs);
    for (size_t i = 0; i < log->gpus.count; i++)
        if (outputs[i].has_readings)
            writer_fact(out, outputs[i].track, key, "%.15g", outputs[i].latest);
}

static int write_log(struct gpu_log *log, struct run_writer *out, struct error *err)
{
    struct outcome outcome = outcome_blank();
    int rc = gpu_log_resolve_rows(log, out, err);
    struct gpu_output *outputs = rc < 0 ? NULL : calloc(log->gpus.count, sizeof(*outputs));

    if (!outputs)
        return rc < 0 ? rc : error_no_memory(err);
    write_tracks(log, outputs, out);
    for (int field = 0; field < FIELD_MEMORY_FREE; field++)
        write_series(log, (enum gpu_field)field, outputs, out);
    write_number_fact(log, FIELD_MEMORY_TOTAL, FACT_MEMORY_BYTES, outputs, out);
    write_number_fact(log, FIELD_POWER_LIMIT, FACT_GPU_POWER_LIMIT_W, outputs, out);
    free(outputs);

    ARRAY_EACH(row, &log->rows) {
        outcome.start_ns = MIN(known_or(outcome.start_ns, INT64_MAX), row->time_ns);
        outcome.end_ns = MAX(outcome.end_ns, row->time_ns);
    }
    outcome.flags = log->untimed ? OUTCOME_UNTIMED : 0;
    if (known(log->wall_clock_ns))
        outcome.wall_clock_ns =
            log->wall_clock_ns - (log->rows.items[0].time_ns - outcome.start_ns);
    writer_outcome(out, &outcome);
    return 0;
}

int gpu_log_close(struct gpu_log *log, struct run_writer *out, struct error *err)
{
    const struct line_reader *lines = &log->lines;
    int rc = lines->status;

    if (rc == 0 && log->rows.count == 0 && lines->skipped_count > 0)
        rc = error_set(err, -EINVAL, "line %" PRId64 ": expected %s", lines->first_skipped,
                       lines->expected);
    else if (rc == 0 && log->rows.count == 0)
        rc = error_set(err, -EINVAL,
                       "line %" PRId64 ": expected a row of readings, but the log ends",
                       lines->number + 1);
    if (rc < 0)
        log->lines.skipped_count = 0;
    lines_close(&log->lines);
    if (rc == 0)
        rc = write_log(log, out, err);
    for (int field = 0; field < FIELD_READING_COUNT; field++)
        readings_free(&log->readings[field]);
    ARRAY_FREE(&log->rows);
    ARRAY_FREE(&log->gpus);
    map_free(&log->gpu_by_identity);
    pool_free(&log->texts);
    return rc;
}
