/* `throttled`: by a cgroup's CPU quota, or by a GPU lowering its clocks. */
#include "analyze/findings/rules.h"

enum {
    CELLS = 200,
    MOST_FINDINGS = 3,
};

/* The time in quota periods that ran out, while the tree was itself at work. */
static int measure_quota(const struct run *run, uint32_t tree, struct finding *finding)
{
    double periods[CELLS], throttled[CELLS], cores[CELLS];

    if (series_cell_means(run, tree, METRIC_CGROUP_PERIODS, periods, CELLS) < 0 ||
        series_cell_means(run, tree, METRIC_CGROUP_THROTTLED_PERIODS, throttled, CELLS) < 0 ||
        series_cell_means(run, tree, METRIC_CPU_TIME, cores, CELLS) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < CELLS; i++)
        if (throttled[i] > 0 && periods[i] > 0 && !(cores[i] < 0.01))
            finding_extend(finding, cell_start_ns(run, i, CELLS), cell_start_ns(run, i + 1, CELLS),
                           fmin(throttled[i] / periods[i], 1));
    return 0;
}

static int report_quota(const struct evidence *evidence, uint32_t tree, struct finding finding,
                        finding_array *out)
{
    const struct run *run = evidence->run;
    int64_t by_cause_ns[CAUSE_COUNT];

    finding.throttled.tree = tree;
    finding.throttled.quota_cores = run_fact_number(run, tree, FACT_CPU_QUOTA);
    finding.throttled.held_back_ns = known_from_double(counter_rise(
        run, run_series(run, tree, METRIC_CGROUP_THROTTLED_TIME), INT64_MIN, INT64_MAX));
    path_causes_between(evidence->path, finding.start_ns, finding.end_ns, by_cause_ns);
    finding.saving_ns =
        MAX(by_cause_ns[CAUSE_CPU_WAIT], known_or(finding.throttled.held_back_ns, finding.cost_ns));
    return findings_add(out, finding);
}

int find_cpu_throttling(const struct evidence *evidence, finding_array *out)
{
    const struct run *run = evidence->run;
    size_t first = out->count;
    int rc = 0;

    for (uint32_t id = 0; rc == 0 && (id = run_find_track(run, TRACK_TREE, id)) != NO_ID; id++) {
        struct finding finding = {FINDING_THROTTLED, UNKNOWN};
        if (!run_series(run, id, METRIC_CGROUP_THROTTLED_PERIODS))
            continue;
        rc = measure_quota(run, id, &finding);
        if (rc == 0 && worth_naming(evidence, finding.cost_ns))
            rc = report_quota(evidence, id, finding, out);
    }
    if (rc == 0)
        rc = keep_costliest(out, first, MOST_FINDINGS);
    for (size_t i = first; i < out->count; i++)
        involve_busiest(run, &out->items[i]);
    return rc;
}

/* NVML's other reasons, such as being idle or a clock that the user set, hold nothing back. */
static const unsigned brake_masks[BRAKE_COUNT] = {
    [BRAKE_POWER_CAP] = 0x04,
    [BRAKE_TEMPERATURE] = 0x60,
    [BRAKE_POWER_SUPPLY] = 0x80,
    [BRAKE_HARDWARE] = 0x08, /* also set with the two before it */
};

struct slowdown {
    struct finding finding;
    int64_t cause_ns[BRAKE_COUNT];
    double clock_area, clock_s; /* while slowed */
};

static void add_slow_step(struct slowdown *slowdown, const struct point step[2],
                          const struct curve *clock)
{
    uint64_t mask = step->value >= 0 && step->value < 0x1p53 ? (uint64_t)step->value : 0;
    bool is_slowed = false;

    if (mask & 0xc0)
        mask &= ~UINT64_C(0x08);
    for (size_t i = 0; i < BRAKE_COUNT; i++) {
        is_slowed |= (mask & brake_masks[i]) != 0;
        slowdown->cause_ns[i] += mask & brake_masks[i] ? step[1].time_ns - step[0].time_ns : 0;
    }
    if (!is_slowed)
        return;
    struct curve_stats speed = curve_stats(clock, step[0].time_ns, step[1].time_ns);
    finding_extend(&slowdown->finding, step[0].time_ns, step[1].time_ns, 1);
    slowdown->clock_area += speed.known_ns > 0 ? speed.area : 0;
    slowdown->clock_s += clock_seconds(speed.known_ns);
}

static int report_slowdown(const struct gpu_totals *gpu, const struct slowdown *slowdown,
                           double best_clock, finding_array *out)
{
    struct finding finding = slowdown->finding;
    double clock = slowdown->clock_s > 0 ? slowdown->clock_area / slowdown->clock_s : NAN;

    finding.throttled = (struct throttled_evidence){gpu, 0, clock, best_clock};
    for (size_t i = 0; i < BRAKE_COUNT; i++)
        if (slowdown->cause_ns[i] >= finding.cost_ns / 10)
            finding.throttled.brakes |= 1u << i;
    /* A card that was slowed throughout never showed its full clock. */
    finding.saving_ns = clock < 0.99 * best_clock
                            ? (int64_t)((double)finding.cost_ns * (1 - fmax(clock, 0) / best_clock))
                            : UNKNOWN;
    return findings_add(out, finding);
}

static int check_gpu(const struct evidence *evidence, const struct gpu_totals *gpu,
                     finding_array *out)
{
    const struct run *run = evidence->run;
    struct curve reasons = {0}, clock = {0}, at_work = {0};
    struct slowdown slowdown = {{FINDING_THROTTLED, UNKNOWN}};
    int rc = curve_from_series(run, run_series(run, gpu->track, METRIC_GPU_THROTTLE), &reasons);

    if (rc == 0 && reasons.points.count > 0)
        rc = curve_from_series(run, run_series(run, gpu->track, METRIC_GPU_CLOCK), &clock);
    if (rc == 0 && reasons.points.count > 0)
        rc = gpu_at_work(run, gpu, &at_work);
    /* Some laptops' GPUs report a power cap while they have nothing to do. */
    for (size_t i = 0; rc == 0 && i + 1 < reasons.points.count; i++)
        if (curve_value_at(&at_work, reasons.points.items[i].time_ns) > 0)
            add_slow_step(&slowdown, &reasons.points.items[i], &clock);
    if (rc == 0 && worth_naming(evidence, slowdown.finding.cost_ns))
        rc = report_slowdown(gpu, &slowdown, curve_whole_stats(&clock).max, out);
    curve_free(&reasons);
    curve_free(&clock);
    curve_free(&at_work);
    return rc;
}

int find_gpu_throttling(const struct evidence *evidence, finding_array *out)
{
    size_t first = out->count;

    ARRAY_EACH(gpu, evidence->gpus)
        if (gpu->may_be_used && check_gpu(evidence, gpu, out) < 0)
            return -ENOMEM;
    return keep_costliest(out, first, MOST_GPU_FINDINGS);
}
