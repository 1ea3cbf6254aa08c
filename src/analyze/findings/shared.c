#include "analyze/findings/rules.h"

/* A length matters if it is at least this long, and this share of the run. */
struct threshold {
    int64_t length_ns;
    double share;
};

static bool passes(int64_t length_ns, int64_t duration_ns, struct threshold for_short_runs)
{
    const struct threshold thresholds[] = {
        for_short_runs, {10 * NS_PER_S, 0.05}, {60 * NS_PER_S, 0.02}};

    for (size_t i = 0; i < COUNT_OF(thresholds); i++)
        if (length_ns >= thresholds[i].length_ns &&
            (double)length_ns >= thresholds[i].share * (double)duration_ns)
            return true;
    return false;
}

/* A second and a tenth of the run, less what sampling takes off a stretch's ends. */
bool worth_naming(const struct evidence *evidence, int64_t length_ns)
{
    return passes(length_ns, evidence->totals->duration_ns,
                  (struct threshold){800 * NS_PER_MS, 0.08});
}

bool saving_is_meaningful(int64_t saving_ns, int64_t duration_ns)
{
    /* A trace of a few steps is short, but stands for a long job. */
    return passes(saving_ns, duration_ns,
                  (struct threshold){MIN(400 * NS_PER_MS, duration_ns / 4), 0.1});
}

bool worth_advising(const struct evidence *evidence, const struct finding *finding)
{
    return worth_naming(evidence, finding->cost_ns) &&
           saving_is_meaningful(finding->saving_ns, evidence->totals->duration_ns);
}

int findings_add(finding_array *findings, struct finding finding)
{
    if (known(finding.saving_ns))
        finding.saving_ns = CLAMP(finding.saving_ns, 0, finding.cost_ns);
    return ARRAY_PUSH(findings, finding) ? 0 : -ENOMEM;
}

struct finding finding_of_part(enum finding_kind kind, const struct path_part *part)
{
    return (struct finding){
        kind,        part->start_ns,  part->end_ns, part->duration_ns, part->duration_ns,
        part->tasks, part->step_count};
}

void finding_put_first(struct finding *finding, uint32_t id)
{
    struct top_tasks others = finding->tasks;

    finding->tasks.count = 0;
    top_tasks_offer(&finding->tasks, id, INT64_MAX);
    for (size_t i = 0; i < others.count; i++)
        if (others.ids[i] != id)
            top_tasks_offer(&finding->tasks, others.ids[i], others.values[i]);
}

void explain_part(const struct evidence *evidence, path_key *key_of, const void *context,
                  uint64_t key)
{
    uint64_t found;

    for (size_t i = 0; i < evidence->path->segments.count; i++)
        if (key_of(&evidence->path->segments.items[i], context, &found) && found == key)
            evidence->is_explained[i] = true;
}

void explain_between(const struct evidence *evidence, int64_t from_ns, int64_t to_ns)
{
    const struct path *path = evidence->path;

    for (size_t i = path_index_at(path, from_ns);
         i < path->segments.count && path->segments.items[i].start_ns < to_ns; i++)
        evidence->is_explained[i] = true;
}

double explained_share(const struct evidence *evidence, int64_t from_ns, int64_t to_ns)
{
    const struct path *path = evidence->path;
    int64_t explained_ns = 0;

    for (size_t i = path_index_at(path, from_ns);
         i < path->segments.count && path->segments.items[i].start_ns < to_ns; i++) {
        const struct path_segment *segment = &path->segments.items[i];
        if (evidence->is_explained[i])
            explained_ns +=
                MIN(path_end_ns(path, segment), to_ns) - MAX(segment->start_ns, from_ns);
    }
    return (double)explained_ns / (double)MAX(to_ns - from_ns, 1);
}

double cores_during(const struct evidence *evidence, path_key *key_of, const void *context,
                    uint64_t key)
{
    double area = 0, seconds = 0;
    uint64_t found;

    ARRAY_EACH(segment, &evidence->path->segments) {
        if (!key_of(segment, context, &found) || found != key)
            continue;
        struct curve_stats cores = curve_stats(&evidence->timeline->cores, segment->start_ns,
                                               path_end_ns(evidence->path, segment));
        area += cores.known_ns > 0 ? cores.area : 0;
        seconds += clock_seconds(cores.known_ns);
    }
    return seconds > 0 ? area / seconds : NAN;
}

int64_t saving_on_free_cores(const struct evidence *evidence, int64_t length_ns, double cores)
{
    double limit = scaling_own_cores(evidence->timeline);

    return limit >= 1.5 ? (int64_t)((double)length_ns * fmax(1 - fmax(cores, 1) / limit, 0)) : 0;
}

double tasks_counter_total(const struct run *run, const struct finding *finding, enum metric metric)
{
    double total = NAN;

    for (size_t i = 0; i < finding->tasks.count; i++) {
        uint32_t track = run_task_track(run, finding->tasks.ids[i]);
        double rise = counter_rise(run, run_series(run, track, metric), INT64_MIN, INT64_MAX);
        if (!isnan(rise))
            total = fmax(total, 0) + rise;
    }
    return total;
}

void involve_busiest(const struct run *run, struct finding *finding)
{
    for (uint32_t id = 0; id < run->tasks.count; id++) {
        double cpu_ns = task_cpu_between(run, id, finding->start_ns, finding->end_ns);
        if (cpu_ns > 0)
            top_tasks_offer(&finding->tasks, id, known_from_double(cpu_ns));
    }
}

int64_t cell_start_ns(const struct run *run, size_t cell, size_t count)
{
    int64_t length_ns = run->outcome.end_ns - run->outcome.start_ns;

    return run->outcome.start_ns + length_ns / (int64_t)count * (int64_t)cell +
           length_ns % (int64_t)count * (int64_t)cell / (int64_t)count;
}

void cell_means(const struct run *run, const struct curve *curve, double *means, size_t count)
{
    for (size_t i = 0; i < count; i++)
        means[i] =
            curve_stats(curve, cell_start_ns(run, i, count), cell_start_ns(run, i + 1, count)).mean;
}

int series_cell_means(const struct run *run, uint32_t track, enum metric metric, double *means,
                      size_t count)
{
    struct curve curve = {0};
    int rc = curve_outline(run, run_series(run, track, metric), OUTLINE_POINTS, &curve);

    cell_means(run, &curve, means, count);
    curve_free(&curve);
    return rc;
}

void finding_extend(struct finding *finding, int64_t start_ns, int64_t end_ns, double share)
{
    finding->start_ns = known_or(finding->start_ns, start_ns);
    finding->end_ns = end_ns;
    finding->cost_ns += (int64_t)((double)(end_ns - start_ns) * share);
}

static int by_cost(const void *a, const void *b, void *context UNUSED)
{
    const struct finding *left = a, *right = b;

    if (left->ranks_last != right->ranks_last)
        return COMPARE(left->ranks_last, right->ranks_last);
    if (finding_stake_ns(left) != finding_stake_ns(right))
        return COMPARE(finding_stake_ns(right), finding_stake_ns(left));
    return COMPARE(left->kind, right->kind);
}

int keep_costliest(finding_array *findings, size_t first, size_t most)
{
    if (findings->count <= first)
        return 0;
    int rc = array_sort_stable(findings->items + first, findings->count - first,
                               sizeof(struct finding), by_cost, NULL);
    findings->count = first + MIN(findings->count - first, most);
    return rc;
}
