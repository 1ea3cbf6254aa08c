/* A trace's counters, and the few whose meaning is known. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "import/formats/trace/parts.h"

static bool is_gpu_counter(const struct trace_reading *reading)
{
    return strcmp(reading->name, "GPU Utilization") == 0;
}

/* Averages of rounded parts can pass 100 a little. A driver's error code is far beyond. */
static bool is_possible_percent(struct trace *trace, double value)
{
    bool is_impossible = value < 0 || value > 110;

    trace->impossible_count += is_impossible;
    return !is_impossible;
}

static const char *series_name(struct trace *trace, const struct trace_reading *reading)
{
    bool has_id = reading->id.text || (known(reading->id.number) && reading->id.number != 0);
    struct buffer name = {0};

    if (reading->is_only_key && !has_id)
        return reading->name;
    buffer_puts(&name, reading->name);
    if (reading->id.text)
        buffer_printf(&name, " %s", reading->id.text);
    else if (has_id)
        buffer_printf(&name, " %" PRId64, reading->id.number);
    if (!reading->is_only_key)
        buffer_printf(&name, ": %s", reading->key);
    const char *text = trace_text(trace, name.data, name.size);
    trace->failed |= name.failed;
    buffer_free(&name);
    return text;
}

void trace_add_reading(struct trace *trace, const struct trace_reading *reading)
{
    struct series about = {.metric = METRIC_CUSTOM};
    struct point point = {reading->time_ns, reading->value};

    if (is_gpu_counter(reading) && strcmp(reading->key, "utilization") == 0)
        return;
    if (strcmp(reading->name, "cpu_usage") == 0 &&
        strcmp(reading->key, "average_cpu_percentage") == 0) {
        about.metric = METRIC_HOST_CPU_BUSY;
        if (is_possible_percent(trace, point.value))
            trace_add_sample(trace, NO_ID, &about, point);
        return;
    }
    /* Bazel's are in cores and MiB. */
    if (text_starts_with(reading->name, "CPU usage (") && text_ends_with(reading->key, "cpu"))
        about.unit = UNIT_CORES;
    if (text_starts_with(reading->name, "Memory usage (") &&
        text_ends_with(reading->key, "memory")) {
        about.unit = UNIT_BYTES;
        point.value = round(point.value * MIB);
    }
    struct trace_reading named = *reading;
    /* This one's only other key would otherwise pass for the utilization. */
    named.is_only_key &= !is_gpu_counter(reading);
    about.name = series_name(trace, &named);
    trace_add_sample(trace, trace_owner(trace, false, reading->pid), &about, point);
}

/* An id is a number, or a text that is usually one in hexadecimal. */
static uint64_t device_of(struct trace_id id)
{
    char *end;

    if (!id.text)
        return (uint64_t)known_or(id.number, 0);
    uint64_t number = strtoull(id.text, &end, 0);
    return *end ? hash_bytes(id.text, strlen(id.text)) : number;
}

void trace_add_gpu_event(struct trace *trace, const struct trace_reading *event, double utilization)
{
    if (!is_gpu_counter(event))
        return;
    struct trace_gpu_sample sample = {.time_ns = event->time_ns,
                                      .pid = event->pid.number,
                                      .tid = event->tid.number,
                                      .device = device_of(event->id),
                                      .value = utilization,
                                      .in_magma =
                                          event->category && strcmp(event->category, "magma") == 0};

    trace->failed |= !ARRAY_PUSH(&trace->gpu_samples, sample);
}

static int by_device(const void *a, const void *b, void *context UNUSED)
{
    const struct trace_gpu_sample *left = a, *right = b;

    return left->pid != right->pid ? COMPARE(left->pid, right->pid)
                                   : COMPARE(left->device, right->device);
}

/* Fuchsia's importer sorts by time, and then keeps each process's and thread's events together. */
static int by_thread_then_time(const void *a, const void *b, void *context UNUSED)
{
    const struct trace_gpu_sample *left = a, *right = b;

    if (left->pid != right->pid)
        return COMPARE(left->pid, right->pid);
    return left->tid != right->tid ? COMPARE(left->tid, right->tid)
                                   : COMPARE(left->time_ns, right->time_ns);
}

static void sort_samples(struct trace *trace, int (*compare)(const void *, const void *, void *))
{
    trace->failed |= array_sort_stable(trace->gpu_samples.items, trace->gpu_samples.count,
                                       sizeof(struct trace_gpu_sample), compare, NULL) < 0;
}

static void write_fuchsia_2025(struct trace *trace, struct run_writer *out)
{
    struct series about = {trace->host, METRIC_CUSTOM, SERIES_UNTIMED};
    uint32_t values = NO_ID, times = NO_ID;
    int64_t count = 0, first_ns = 0;

    sort_samples(trace, by_thread_then_time);
    ARRAY_EACH(sample, &trace->gpu_samples) {
        if (!sample->in_magma)
            continue;
        if (count == 0) {
            first_ns = sample->time_ns;
            about.name = FUCHSIA_2025_VALUES;
            values = writer_add_series(out, &about);
            about.name = FUCHSIA_2025_TIMES;
            times = writer_add_series(out, &about);
        }
        writer_sample(out, values, count, isnan(sample->value) ? 0 : sample->value);
        writer_sample(out, times, count++, (double)(sample->time_ns - first_ns));
    }
}

static void write_gpu_utilization(struct trace *trace, struct run_writer *out)
{
    const struct trace_gpu_sample *previous = NULL;
    uint32_t series = NO_ID;
    int64_t index = 0;
    double scale = 100;

    sort_samples(trace, by_device);
    ARRAY_EACH(sample, &trace->gpu_samples) {
        if (!is_possible_percent(trace, sample->value))
            sample->value = NAN;
        scale = sample->value >= 2 ? 1 : scale;
    }
    if (scale == 1)
        writer_warn(
            out, "The GPU counter goes well past 1, so it is taken as percent, not as a fraction.");
    ARRAY_EACH(sample, &trace->gpu_samples) {
        if (isnan(sample->value))
            continue;
        if (!previous || by_device(previous, sample, NULL) != 0) {
            uint32_t gpu = trace_owner(trace, true, trace_number(index++));
            series = writer_series(out, trace_owner_track(trace, gpu, out), METRIC_GPU_UTILIZATION);
        }
        writer_sample(out, series, sample->time_ns, sample->value * scale);
        previous = sample;
    }
}

void trace_write_counters(struct trace *trace, struct run_writer *out)
{
    if (trace->job->settings.fuchsia_2025)
        write_fuchsia_2025(trace, out);
    write_gpu_utilization(trace, out);
    if (trace->impossible_count > 0)
        job_warn(trace->job,
                 "Left out %s of the readings in %s: no utilization or size can be that.",
                 units_count(trace->impossible_count).text, trace->name);
    ARRAY_EACH(counter, &trace->counters) {
        struct readings_cursor cursor = readings_begin(&counter->readings);

        counter->about.track = trace_owner_track(trace, counter->owner, out);
        uint32_t series = writer_add_series(out, &counter->about);
        for (struct point point; readings_next(&cursor, &point);)
            writer_sample(out, series, point.time_ns, point.value);
    }
}
