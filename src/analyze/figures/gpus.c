#include "analyze/figures/gpus.h"

#include <string.h>

#include "analyze/figures/gpu_work.h"

int gpu_activity(const struct run *run, const struct gpu_totals *gpu, struct curve *out)
{
    int rc = curve_from_series(run, run_series(run, gpu->track, METRIC_GPU_UTILIZATION), out);

    /* With only copies in a trace, having no kernels means that none ran. */
    return rc < 0 || out->points.count > 0 || gpu->work.count == 0
               ? rc
               : gpu_work_activity(run, gpu, out);
}

int gpu_at_work(const struct run *run, const struct gpu_totals *gpu, struct curve *out)
{
    double least = GPU_IDLE_BELOW_PCT;
    int rc = gpu_activity(run, gpu, out);

    if (rc == 0 && out->points.count == 0 && gpu->is_in_use) {
        least = 1;
        rc = curve_from_tracks(run, TRACK_TREE, METRIC_GPU_MEMORY, out);
        if (rc == 0 && out->points.count == 0 &&
            !(ARRAY_PUSH(&out->points, (struct point){run->outcome.start_ns, least}) &&
              ARRAY_PUSH(&out->points, (struct point){run->outcome.end_ns, least})))
            rc = -ENOMEM;
    }
    ARRAY_EACH(point, &out->points)
        if (!isnan(point->value))
            point->value = point->value >= least;
    return rc;
}

/* Of a series without times, every reading counts once and nothing is integrated. */
static struct curve_stats gauge_stats(const struct run *run, uint32_t track, enum metric metric,
                                      int *rc)
{
    const struct run_series *series = run_series(run, track, metric);
    struct curve curve = {0};

    if (curve_from_series(run, series, &curve) < 0)
        *rc = -ENOMEM;
    if (series && (series->about.flags & SERIES_UNTIMED)) {
        ARRAY_EACH(point, &curve.points)
            point->time_ns = 0;
    }
    struct curve_stats stats = curve_whole_stats(&curve);
    curve_free(&curve);
    return stats;
}

static int add_readings(const struct run *run, struct gpu_totals *gpu)
{
    int rc = 0;
    struct curve_stats utilization = gauge_stats(run, gpu->track, METRIC_GPU_UTILIZATION, &rc);
    struct curve_stats power = gauge_stats(run, gpu->track, METRIC_GPU_POWER, &rc);
    const struct run_series *energy = run_series(run, gpu->track, METRIC_GPU_ENERGY);

    gpu->mean_utilization_pct = utilization.mean;
    gpu->max_utilization_pct = utilization.max;
    gpu->mean_is_plain = !isnan(utilization.mean) && utilization.known_ns == 0;
    gpu->peak_memory_bytes =
        known_from_double(gauge_stats(run, gpu->track, METRIC_GPU_MEMORY, &rc).max);
    gpu->max_temperature_c = gauge_stats(run, gpu->track, METRIC_GPU_TEMPERATURE, &rc).max;
    gpu->mean_power_w = power.mean;
    gpu->energy_j = counter_rise(run, energy, INT64_MIN, INT64_MAX);
    if (isnan(gpu->energy_j)) {
        gpu->energy_j = power.area;
        gpu->energy_is_estimated = !isnan(power.area);
    } else {
        gpu->energy_is_estimated = energy->about.flags & SERIES_ESTIMATED;
    }
    return rc;
}

static struct gpu_totals describe(const struct run *run, uint32_t id)
{
    const struct track *track = &run->tracks.items[id];
    uint32_t host = run_enclosing_track(run, id, TRACK_HOST);
    const char *host_name = host == NO_ID ? "" : run->tracks.items[host].name;

    return (struct gpu_totals){
        .track = id,
        .index = track->number,
        .name = *track->name ? track->name : NULL,
        .host = *host_name ? host_name : NULL,
        .is_instance = run_enclosing_track(run, track->parent, TRACK_GPU) != NO_ID,
        .memory_bytes = known_from_double(run_fact_number(run, id, FACT_MEMORY_BYTES)),
        .is_in_use = run_fact(run, id, FACT_GPU_IN_USE) != NULL,
        .busy_ns = UNKNOWN,
        .time = GPU_TIME_UNKNOWN,
        .kernel_count = UNKNOWN,
    };
}

static int by_place(const void *a, const void *b)
{
    const struct gpu_totals *left = a, *right = b;

    if (left->host != right->host)
        return strcmp(left->host ? left->host : "", right->host ? right->host : "");
    if (left->is_instance != right->is_instance)
        return COMPARE(left->is_instance, right->is_instance);
    if (left->index != right->index && !left->is_instance)
        return COMPARE(left->index, right->index);
    return COMPARE(left->track, right->track);
}

int gpus_compute(const struct run *run, gpu_totals_array *out)
{
    bool use_is_known = false;
    int rc = 0;

    out->count = 0;
    for (uint32_t id = 0; rc == 0 && (id = run_find_track(run, TRACK_GPU, id)) != NO_ID; id++) {
        struct gpu_totals gpu = describe(run, id);
        use_is_known |= gpu.is_in_use;
        rc = add_readings(run, &gpu);
        if (!ARRAY_PUSH(out, gpu))
            rc = -ENOMEM;
    }
    ARRAY_EACH(instance, out)
        for (struct gpu_totals *card = out->items; instance->is_instance && card < instance; card++)
            if (card->track == run->tracks.items[instance->track].parent)
                card->is_in_use |= instance->is_in_use;
    ARRAY_EACH(gpu, out)
        gpu->may_be_used = !gpu->is_instance && (gpu->is_in_use || !use_is_known);
    ARRAY_SORT(out, by_place);
    return rc < 0 ? rc : gpu_work_add_up(run, out);
}

void gpus_free(gpu_totals_array *gpus)
{
    ARRAY_EACH(gpu, gpus)
        ARRAY_FREE(&gpu->work);
    ARRAY_FREE(gpus);
}

/* A tracker's log states a peak that can lie between its rows, but not when it came. */
static int64_t allocator_peak(const struct run *run, enum metric metric, const char *stated)
{
    double peak = NAN;

    ARRAY_EACH(series, &run->series) {
        if (series->about.metric != metric)
            continue;
        struct readings_cursor cursor = readings_begin(&series->readings);
        for (struct point point; readings_next(&cursor, &point);)
            peak = fmax(peak, point.value);
    }
    if (!run_fact(run, NO_ID, FACT_WHOLE_DURATION_NS)) {
        ARRAY_EACH(fact, &run->facts)
            if (strcmp(fact->key, stated) == 0)
                peak = fmax(peak, run_fact_number(run, fact->track, stated));
    }
    return known_from_double(peak);
}

struct allocator_totals gpus_allocator(const struct run *run)
{
    return (struct allocator_totals){
        allocator_peak(run, METRIC_GPU_ALLOCATED, "peak_allocated_bytes"),
        allocator_peak(run, METRIC_GPU_RESERVED, "peak_reserved_bytes"),
    };
}
