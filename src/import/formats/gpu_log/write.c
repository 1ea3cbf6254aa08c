#include "import/formats/gpu_log/write.h"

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

void gpu_log_write_reading(struct run_writer *out, uint32_t series, const struct logged_row *row,
                           double value)
{
    if (!known(row->time_ns))
        return;
    writer_sample(out, series, row->time_ns, value);
    if (row->ends_stretch)
        writer_sample(out, series, row->time_ns, NAN);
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
        outputs[row->gpu].has_rows |= known(row->time_ns) && !log->lists_processes;
    }
    ARRAY_EACH(process, &log->processes) {
        outputs[process->gpu].name = process->gpu_name;
        outputs[process->gpu].has_rows = true;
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
        outputs[i].host = (uint32_t)*host;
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
        const struct logged_row *row = &log->rows.items[point.time_ns];

        if (known(row->time_ns) && !isnan(point.value)) {
            outputs[row->gpu].has_readings = true;
            outputs[row->gpu].latest = point.value;
        }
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
        gpu_log_write_reading(out, outputs[row->gpu].series, row, point.value);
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

static void write_outcome(const struct gpu_log *log, struct run_writer *out)
{
    struct outcome outcome = outcome_blank();

    outcome.start_ns = 0;
    ARRAY_EACH(row, &log->rows)
        outcome.end_ns = MAX(outcome.end_ns, row->time_ns);
    outcome.flags = log->untimed ? OUTCOME_UNTIMED : 0;
    outcome.wall_clock_ns = log->wall_clock_ns;
    writer_outcome(out, &outcome);
}

int gpu_log_write(const struct gpu_log *log, struct run_writer *out, struct error *err)
{
    struct gpu_output *outputs = calloc(log->gpus.count + 1, sizeof(*outputs));

    if (!outputs)
        return error_no_memory(err);
    write_tracks(log, outputs, out);
    for (int field = 0; field < FIELD_MEMORY_FREE; field++)
        write_series(log, (enum gpu_field)field, outputs, out);
    write_number_fact(log, FIELD_MEMORY_TOTAL, FACT_MEMORY_BYTES, outputs, out);
    write_number_fact(log, FIELD_POWER_LIMIT, FACT_GPU_POWER_LIMIT_W, outputs, out);
    write_outcome(log, out);
    int rc = log->lists_processes ? gpu_log_write_processes(log, outputs, out, err) : 0;

    free(outputs);
    return rc;
}
