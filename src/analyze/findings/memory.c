/* `memory-peak` and `memory-growth`. */
#include "analyze/findings/rules.h"

enum {
    CELLS = 32
};

static const struct run_series *memory_series(const struct run *run, uint32_t task)
{
    uint32_t track = run_task_track(run, task);
    const struct run_series *shared_once = run_series(run, track, METRIC_MEMORY);

    return shared_once ? shared_once : run_series(run, track, METRIC_RSS);
}

struct peak {
    double bytes;
    int64_t time_ns;
    double unseen_bytes; /* by how much it exceeds the samples around it */
    int64_t slack_ns;    /* how far from time_ns it may really have been */
};

/* What a task held at the peak. A high-water mark above all its samples is a spike between them. */
static double held_at_peak(const struct run *run, uint32_t id, const struct peak *peak,
                           struct curve *scratch, int *rc)
{
    const struct task *task = &run->tasks.items[id];
    const struct run_series *series = memory_series(run, id);
    bool is_alive = task->start_ns <= peak->time_ns && task->end_ns >= peak->time_ns;

    if (task->start_ns > peak->time_ns + peak->slack_ns ||
        task->end_ns < peak->time_ns - peak->slack_ns)
        return NAN;
    if (!series)
        return fmin(known_to_double(task->peak_rss_bytes),
                    is_alive && known(task->peak_rss_bytes) ? peak->bytes : 0);
    *rc |= curve_from_series(run, series, scratch);
    double held = curve_value_at(scratch, MIN(peak->time_ns, task->end_ns - 1));
    if (!(peak->unseen_bytes > 0))
        return held;
    *rc |= curve_from_series(run, run_series(run, run_task_track(run, id), METRIC_RSS), scratch);
    double spike = known_to_double(task->peak_rss_bytes) - curve_whole_stats(scratch).max;
    return fmax(held, 0) + fmin(fmax(spike, 0), peak->unseen_bytes);
}

static int find_holders(const struct run *run, const struct peak *peak, struct finding *finding)
{
    struct curve scratch = {0};
    int rc = 0;

    for (uint32_t id = 0; rc == 0 && id < run->tasks.count; id++) {
        double held = held_at_peak(run, id, peak, &scratch, &rc);
        if (held > 0)
            top_tasks_offer(&finding->tasks, id, known_from_double(fmin(held, peak->bytes)));
        finding->peak.holder_count += held > 0;
    }
    curve_free(&scratch);
    return rc < 0 ? -ENOMEM : 0;
}

/* Far from the limit, memory does not hold back a run that computes all the while. */
static bool is_beside_the_point(const struct evidence *evidence, const finding_array *findings,
                                bool is_spike)
{
    double cores = totals_mean_cores(evidence->totals);

    ARRAY_EACH(finding, findings)
        if (finding->kind == FINDING_MEMORY_GROWTH)
            return false;
    return evidence->totals->duration_ns >= NS_PER_S &&
           (cores > 1.3 || (cores >= 0.9 && !is_spike));
}

static struct peak locate_peak(const struct evidence *evidence, const struct curve_stats *sampled)
{
    const struct totals *totals = evidence->totals;
    struct peak peak = {sampled->max, sampled->max_time_ns};

    if (!known(totals->peak_memory_bytes))
        return peak;
    peak.bytes = (double)totals->peak_memory_bytes;
    peak.time_ns = known_or(totals->peak_memory_time_ns, peak.time_ns);
    if (totals->peak_is_estimated && known(peak.time_ns)) {
        double interval_ns = run_fact_number(evidence->run, NO_ID, FACT_INTERVAL_NS);
        peak.slack_ns = (int64_t)fmin(fmax(interval_ns, 0), 3600e9);
        double seen = curve_value_at(&evidence->timeline->memory, peak.time_ns - 1);
        peak.unseen_bytes = peak.bytes - fmax(seen, 0);
    }
    return peak;
}

int find_memory_peak(const struct evidence *evidence, finding_array *out)
{
    const struct timeline *timeline = evidence->timeline;
    struct curve_stats sampled = curve_whole_stats(&timeline->memory);
    struct peak peak = locate_peak(evidence, &sampled);
    double share = peak.bytes / timeline->memory_limit;
    bool is_own = known(evidence->totals->peak_memory_bytes);
    bool is_spike = peak.bytes >= 2 * sampled.mean;
    bool is_large = (peak.bytes >= 256 * MIB || (peak.bytes >= 128 * MIB && is_spike)) &&
                    !is_beside_the_point(evidence, out, is_spike);

    if (!known(peak.time_ns) || !(is_own ? is_large || share >= 0.5 : share >= 0.85))
        return 0;
    struct finding finding = {FINDING_MEMORY_PEAK,        peak.time_ns, peak.time_ns, 0, UNKNOWN,
                              .peak = {peak.bytes, share}};
    if (share >= 0.85)
        finding.cost_ns = evidence->totals->duration_ns / 2;
    int rc = find_holders(evidence->run, &peak, &finding);
    return rc < 0 ? rc : findings_add(out, finding);
}

/* The least-squares slope of floors[first..last], a cell, if they lie on a line; otherwise NaN. */
static double steady_slope(const double *floors, size_t first, size_t last)
{
    double count = (double)(last - first + 1), mean = 0, xy = 0, xx = 0, yy = 0;
    double rise = floors[last] - floors[first];

    for (size_t i = first; i <= last; i++)
        mean += floors[i] / count;
    for (size_t i = first; i <= last; i++) {
        double x = (double)i - (double)(first + last) / 2, y = floors[i] - mean;
        xy += x * y;
        xx += x * x;
        yy += y * y;
    }
    /* A step or two also fit a line well, but are not growth. */
    for (size_t quarter = 0; quarter < 4; quarter++)
        if (!(floors[first + (last - first) * (quarter + 1) / 4] -
                  floors[first + (last - first) * quarter / 4] >=
              rise / 12))
            return NAN;
    return xy * xy >= 0.95 * xx * yy ? xy / xx : NAN;
}

static int find_growers(const struct run *run, struct finding *finding, double rise)
{
    struct curve curve = {0};
    int rc = 0;

    for (uint32_t id = 0; rc == 0 && id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        if (task->start_ns > finding->end_ns || task->end_ns < finding->end_ns)
            continue;
        rc = curve_from_series(run, memory_series(run, id), &curve);
        double gain = curve_value_at(&curve, finding->end_ns - 1) -
                      fmax(curve_value_at(&curve, finding->start_ns), 0);
        if (gain >= rise / 100)
            top_tasks_offer(&finding->tasks, id, known_from_double(gain));
    }
    curve_free(&curve);
    return rc;
}

/* The part of the run in which growth is looked for, and what ended it. */
struct window {
    int64_t start_ns, end_ns;
    enum growth_end until;
};

static int report_growth(const struct evidence *evidence, const struct window *window,
                         struct finding finding, double bytes_per_s, finding_array *out)
{
    const struct timeline *timeline = evidence->timeline;
    double from = curve_value_at(&timeline->memory, finding.start_ns);
    struct curve_stats grown = curve_stats(&timeline->memory, finding.start_ns, finding.end_ns);
    int64_t left_ns = known_from_double((timeline->memory_limit - grown.max) / bytes_per_s * 1e9);

    from = isnan(from) ? grown.min : from;
    finding.growth = (struct growth_evidence){bytes_per_s, from, grown.max, window->until, left_ns};
    finding.saving_ns = UNKNOWN;
    int rc = find_growers(evidence->run, &finding, grown.max - from);
    enum program_role role = steps_program(evidence->steps, finding_task(&finding))->role;
    /* A compressor fills buffers of a fixed size, and a compiler holds its file until it ends. */
    if (window->until == UNTIL_RUN_END && (role == ROLE_COMPRESSOR || role == ROLE_COMPILER ||
                                           role == ROLE_COMPILER_DRIVER || role == ROLE_LINKER))
        return rc;
    /* What filled the memory ranks with what it killed. Other growth costs nothing yet, unless a
     * run twice as long would not fit. */
    if (window->until != UNTIL_RUN_END)
        finding.cost_ns = evidence->totals->duration_ns;
    else if (known(left_ns) && left_ns < evidence->totals->duration_ns)
        finding.cost_ns = finding.end_ns - finding.start_ns;
    return rc < 0 ? rc : findings_add(out, finding);
}

/* Looks at the least memory in each cell, so that a sawtooth counts only if its floor rises. */
static int find_growth_in(const struct evidence *evidence, struct window window, finding_array *out)
{
    int64_t cell_ns = (window.end_ns - window.start_ns) / CELLS;
    struct curve_stats cells[CELLS];
    double floors[CELLS], cell_s = clock_seconds(cell_ns);
    size_t last = 0;

    if (cell_ns <= 0)
        return 0;
    curve_buckets(&evidence->timeline->memory, window.start_ns, window.end_ns, cells, CELLS);
    for (size_t i = 0; i < CELLS; i++) {
        floors[i] = cells[i].min;
        if (floors[i] > floors[last] || isnan(floors[last]))
            last = i;
    }
    /* Growth that stopped well before the end was the program loading what it needs. */
    for (size_t first = 0; last >= CELLS * 3 / 4 && first + CELLS / 2 <= last; first++) {
        double slope = steady_slope(floors, first, last), rise = floors[last] - floors[first];
        if (!(slope > 0) || (double)(last - first) * cell_s < 1.5 || rise < 32 * MIB ||
            rise < fmin(floors[first] / 5, GIB))
            continue;
        struct finding finding = {FINDING_MEMORY_GROWTH, window.start_ns + (int64_t)first * cell_ns,
                                  window.until == UNTIL_RUN_END
                                      ? window.start_ns + (int64_t)last * cell_ns
                                      : window.end_ns};
        return report_growth(evidence, &window, finding, slope / cell_s, out);
    }
    return 0;
}

/* From the start of the first process that the kernel killed for memory to the peak in its life. */
static struct window before_oom_kill(const struct evidence *evidence)
{
    const struct task *victim = NULL;

    ARRAY_EACH(task, &evidence->run->tasks)
        if ((task->flags & TASK_OOM_KILLED) && (!victim || task->end_ns < victim->end_ns))
            victim = task;
    if (!victim)
        return (struct window){0};
    int64_t peak_ns =
        curve_stats(&evidence->timeline->memory, victim->start_ns, victim->end_ns).max_time_ns;
    return (struct window){victim->start_ns, known_or(peak_ns, victim->start_ns), UNTIL_OOM_KILL};
}

/* From the start of the run to when its memory first came within a fiftieth of the limit. */
static struct window before_limit(const struct evidence *evidence)
{
    ARRAY_EACH(point, &evidence->timeline->memory.points)
        if (point->value >= 0.98 * evidence->timeline->memory_limit)
            return (struct window){evidence->run->outcome.start_ns, point->time_ns, UNTIL_LIMIT};
    return (struct window){0};
}

/* Growth that ran out of room stops there, however long the run goes on. */
int find_memory_growth(const struct evidence *evidence, finding_array *out)
{
    const struct run *run = evidence->run;
    size_t count = out->count;
    int rc = 0;

    if (evidence->timeline->memory_source != TIMELINE_TREE ||
        evidence->timeline->memory.points.count < 8)
        return 0;
    const struct window windows[] = {before_limit(evidence),
                                     before_oom_kill(evidence),
                                     {run->outcome.start_ns, run->outcome.end_ns, UNTIL_RUN_END}};
    for (size_t i = 0; rc == 0 && out->count == count && i < COUNT_OF(windows); i++)
        rc = find_growth_in(evidence, windows[i], out);
    return rc;
}
