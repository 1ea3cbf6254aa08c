#include "analyze/figures/peak_bounds.h"

static bool has_series(const struct run *run, enum metric metric)
{
    for (uint32_t id = 0; (id = run_find_track(run, TRACK_TREE, id)) != NO_ID; id++)
        if (run_series(run, id, metric))
            return true;
    return false;
}

/* The highest that the trees' memory comes with one of its margins added or taken away. */
static int64_t peak_with_margin(const struct run *run, const struct timeline *timeline,
                                enum metric margin, double sign)
{
    struct curve curve = {0};
    int rc = curve_from_tracks(run, TRACK_TREE, margin, &curve);

    curve_scale(&curve, sign);
    if (rc == 0)
        rc = curve_add(&curve, &timeline->memory);
    double bytes = rc == 0 ? curve_whole_stats(&curve).max : NAN;
    curve_free(&curve);
    return known_from_double(bytes);
}

/* A reconstructed reading stands alone, while a sample has one of the summed RSS beside it. */
static int64_t largest_sample(const struct run *run, uint32_t tree)
{
    const struct run_series *memory = run_series(run, tree, METRIC_MEMORY);
    const struct run_series *rss = run_series(run, tree, METRIC_RSS);
    struct point beside = {INT64_MIN};
    double largest = NAN;

    if (!memory || !rss)
        return UNKNOWN;
    struct readings_cursor readings = readings_begin(&memory->readings);
    struct readings_cursor samples = readings_begin(&rss->readings);
    for (struct point point; readings_next(&readings, &point);) {
        while (beside.time_ns < point.time_ns && readings_next(&samples, &beside))
            continue;
        if (beside.time_ns == point.time_ns)
            largest = fmax(largest, point.value);
    }
    return known_from_double(largest);
}

/* As if all processes that lived at one time had then been at their peaks, and shared nothing. */
static int64_t most_by_tasks(const struct run *run)
{
    interval_array lives = {0};
    struct curve sum = {0};
    bool can_tell = true;

    ARRAY_EACH(task, &run->tasks)
        if (can_tell && task->kind == TASK_PROCESS)
            can_tell = known(task->peak_rss_bytes) &&
                       ARRAY_PUSH(&lives, (struct interval){task->start_ns, task->end_ns,
                                                            (double)task->peak_rss_bytes});
    can_tell = can_tell && curve_from_intervals(&lives, &sum) == 0;
    double bytes = can_tell ? curve_whole_stats(&sum).max : NAN;
    ARRAY_FREE(&lives);
    curve_free(&sum);
    return known_from_double(bytes);
}

/* For a recording from before there were margins. */
static void bound_by_samples_and_tasks(const struct run *run, struct totals *totals)
{
    for (uint32_t id = 0; (id = run_find_track(run, TRACK_TREE, id)) != NO_ID; id++)
        totals->peak_memory_min_bytes = MAX(totals->peak_memory_min_bytes, largest_sample(run, id));
    totals->peak_memory_max_bytes = most_by_tasks(run);
}

static void bound_by_margins(const struct run *run, const struct timeline *timeline,
                             struct totals *totals)
{
    int64_t least = peak_with_margin(run, timeline, METRIC_MEMORY_MARGIN_BELOW, -1);
    int64_t most = peak_with_margin(run, timeline, METRIC_MEMORY_MARGIN_ABOVE, 1);
    int64_t peak = totals->peak_memory_bytes, ranks_most = 0, unplaced = 0;

    /* A rank's peak may have come at a time that is not known, and so be in no series. */
    ARRAY_EACH(rank, &run->tree_outcomes) {
        int64_t rank_most = MAX(rank->peak_memory_max_bytes, rank->peak_memory_bytes);

        least = MAX(least, rank->peak_memory_min_bytes);
        ranks_most = known_sum(ranks_most, rank_most);
        unplaced = known_sum(unplaced, known(rank->peak_memory_time_ns) ? 0 : rank_most);
    }
    most = known_sum(most, unplaced);
    if (ranks_most > 0 && !run_is_cropped(run))
        most = MIN(most, ranks_most);
    if (!known(least) || !known(most))
        return;
    totals->peak_is_estimated |= MAX(most - peak, peak - least) > peak_tolerance_bytes(peak);
    totals->peak_memory_min_bytes = least;
    totals->peak_memory_max_bytes = most;
}

void peak_bounds_find(const struct run *run, const struct timeline *timeline, struct totals *totals)
{
    bool is_whole = run->tree_outcomes.count == 0 && !run_is_cropped(run);
    bool has_margins =
        has_series(run, METRIC_MEMORY_MARGIN_BELOW) || has_series(run, METRIC_MEMORY_MARGIN_ABOVE);
    bool is_stated =
        known(run->outcome.peak_memory_min_bytes) || known(run->outcome.peak_memory_max_bytes);
    int64_t peak = totals->peak_memory_bytes;

    totals->peak_memory_min_bytes = run->outcome.peak_memory_min_bytes;
    totals->peak_memory_max_bytes = run->outcome.peak_memory_max_bytes;
    if (known(peak) && !is_stated && timeline->memory_source == TIMELINE_TREE) {
        if (has_margins && (!is_whole || !known(run->outcome.peak_memory_bytes)))
            bound_by_margins(run, timeline, totals);
        else if (totals->peak_is_estimated)
            bound_by_samples_and_tasks(run, totals);
    }
    if (!known(peak) || !totals->peak_is_estimated)
        totals->peak_memory_min_bytes = totals->peak_memory_max_bytes = UNKNOWN;
    totals->peak_memory_min_bytes = MIN(totals->peak_memory_min_bytes, peak);
    if (known(totals->peak_memory_max_bytes))
        totals->peak_memory_max_bytes = MAX(totals->peak_memory_max_bytes, peak);
}
