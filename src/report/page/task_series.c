/* The series of single tasks, which shade their bars and fill the pane of details. */
#include <float.h>
#include <string.h>

#include "report/page/parts.h"

enum {
    STEPS_FOR_TASKS = 200000, /* joined steps, shared among the series by their lengths */
    FEWEST_STEPS = 4,
    GRAIN_NS = 100000,
    KEPT_BITS = 13, /* of a value */
};

static const struct {
    const char *name;
    enum metric metric;
    enum unit unit;
    bool per_second;
} lines[] = {
    {"CPU", METRIC_CPU_TIME, UNIT_CORES},
    {"Memory (PSS)", METRIC_MEMORY, UNIT_BYTES},
    {"Resident memory", METRIC_RSS, UNIT_BYTES},
    {"GPU utilization", METRIC_GPU_UTILIZATION, UNIT_PERCENT},
    {"GPU memory", METRIC_GPU_MEMORY, UNIT_BYTES},
    {"Read", METRIC_READ_BYTES, UNIT_BYTES, true},
    {"Written", METRIC_WRITE_BYTES, UNIT_BYTES, true},
    {"In an uninterruptible wait", METRIC_STATE, UNIT_PERCENT},
    {"Threads", METRIC_THREADS, UNIT_COUNT},
};

/* The page shows three digits, and the rest would not compress. */
static double round_off(double value)
{
    const uint64_t last_kept = UINT64_C(1) << (DBL_MANT_DIG - KEPT_BITS);
    uint64_t bits;

    if (!isfinite(value))
        return value;
    memcpy(&bits, &value, sizeof(bits));
    bits = (bits + last_kept / 2) & ~(last_kept - 1);
    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* Returns whether the curve is worth a chart: one thread or no I/O throughout is not. */
static bool prepare(enum metric metric, struct curve *curve)
{
    double usual = metric == METRIC_THREADS ? 1 : 0;
    bool is_telling = metric == METRIC_CPU_TIME;

    ARRAY_EACH(point, &curve->points) {
        if (metric == METRIC_STATE && !isnan(point->value))
            point->value = point->value == 'D' ? 100 : 0;
        point->value =
            metric == METRIC_CPU_TIME ? round(point->value * 100) / 100 : round_off(point->value);
        is_telling |= point->value > usual;
    }
    return is_telling;
}

static double share_kept(const struct run *run)
{
    size_t readings = 1;

    ARRAY_EACH(series, &run->series)
        if (series->about.track != NO_ID && run->tracks.items[series->about.track].task != NO_ID)
            readings += series->readings.count;
    return fmin((double)STEPS_FOR_TASKS / (double)readings, 1);
}

/*
 * Appends each line's number, counted from 1, and its steps. One reading only repeats a total, and
 * where room is short, so nearly does a handful.
 */
static void put_track(const struct run *run, uint32_t track, double kept, struct curve *curve,
                      struct buffer *body)
{
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const struct run_series *series = run_series(run, track, lines[i].metric);

        size_t fewest = kept < 1 && lines[i].metric != METRIC_CPU_TIME ? 2 * FEWEST_STEPS : 2;

        if (!series || series->readings.count < fewest)
            continue;
        /* A state is a letter, which has no mean. */
        size_t most_points = lines[i].metric == METRIC_STATE ? SIZE_MAX : OUTLINE_POINTS;
        body->failed |= curve_outline(run, series, most_points, curve) != 0;
        if (!prepare(lines[i].metric, curve))
            continue;
        size_t most = (size_t)ceil(kept * (double)MAX(curve->points.count, series->readings.count));
        varint_put(body, i + 1);
        block_put_steps(body, &curve->points,
                        (struct step_limits){MAX(most, FEWEST_STEPS), GRAIN_NS});
    }
}

static void fill_block(void *context, struct buffer *block)
{
    const struct run *run = ((const struct page *)context)->run;
    struct column offsets = {.as_differences = true};
    struct buffer body = {0};
    struct curve curve = {0};
    double kept = share_kept(run);

    for (uint32_t task = 0; task < run->tasks.count; task++) {
        uint32_t track = run_task_track(run, task);
        size_t offset = body.size;

        if (track != NO_ID)
            put_track(run, track, kept, &curve, &body);
        column_add(&offsets, body.size > offset ? (int64_t)offset : UNKNOWN);
        if (body.size > offset)
            varint_put(&body, 0);
    }
    curve_free(&curve);
    block_put_columns(block, &offsets, 1);
    block_put_buffer(block, &body);
}

void page_start_task_series(struct page *page)
{
    packer_start(&page->packer, "task-series", fill_block, page);
}

void page_put_task_series(struct page *page)
{
    json_begin_array(&page->meta, "taskLines");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        json_begin_object(&page->meta, NULL);
        page_text(page, "name", lines[i].name);
        page_text(page, "unit", unit_name(lines[i].unit));
        json_bool(&page->meta, "perSecond", lines[i].per_second);
        json_end_object(&page->meta);
    }
    json_end_array(&page->meta);
}
