/* `contended` and `oversubscribed`: the run was ready to compute, but had to wait for a core. */
#include "analyze/findings/rules.h"

enum {
    CELLS = 50
};

#define FULL_USE 0.85 /* of the cores that the run may use */

struct cells {
    double cores[CELLS], running[CELLS], busy_pct[CELLS], steal_pct[CELLS];
    double queued[CELLS]; /* threads that waited for a core */
    double host_cpus;
};

/* Only a run whose path waited for cores is worth reading every process's series for. */
static int read_queue(const struct evidence *evidence, double *queued)
{
    struct curve sum = {0};
    int rc = worth_naming(evidence, evidence->path->by_cause_ns[CAUSE_CPU_WAIT])
                 ? curve_from_tracks(evidence->run, TRACK_PROCESS, METRIC_CPU_WAIT, &sum)
                 : 0;

    cell_means(evidence->run, &sum, queued, CELLS);
    curve_free(&sum);
    return rc;
}

/* False if the rules do not apply. In a merged run, the other programs may be the other ranks. */
static bool read_cells(const struct evidence *evidence, struct cells *cells, int *rc)
{
    const struct run *run = evidence->run;
    uint32_t tree = run_find_track(run, TRACK_TREE, 0);
    uint32_t host = run_enclosing_track(run, tree, TRACK_HOST);

    if (evidence->timeline->cores_source != TIMELINE_TREE || run->tree_outcomes.count > 1)
        return false;
    cells->host_cpus = run_fact_number(run, host, FACT_CPUS);
    cell_means(run, &evidence->timeline->cores, cells->cores, CELLS);
    if (read_queue(evidence, cells->queued) < 0 ||
        series_cell_means(run, tree, METRIC_RUNNING, cells->running, CELLS) < 0 ||
        series_cell_means(run, host, METRIC_HOST_CPU_BUSY, cells->busy_pct, CELLS) < 0 ||
        series_cell_means(run, host, METRIC_HOST_CPU_STEAL, cells->steal_pct, CELLS) < 0)
        *rc = -ENOMEM;
    return *rc == 0;
}

/* The threads that ran or were ready to. A process too short for a series is still counted. */
static double ready_threads(const struct cells *cells, size_t i)
{
    return fmax(cells->cores[i] + fmax(cells->queued[i], 0), cells->running[i]);
}

/* The share of a cell in which the path waited for a core. */
static double waiting_share_of(const struct evidence *evidence, size_t cell)
{
    int64_t from_ns = cell_start_ns(evidence->run, cell, CELLS);
    int64_t to_ns = cell_start_ns(evidence->run, cell + 1, CELLS), by_cause_ns[CAUSE_COUNT];

    path_causes_between(evidence->path, from_ns, to_ns, by_cause_ns);
    return (double)by_cause_ns[CAUSE_CPU_WAIT] / (double)MAX(to_ns - from_ns, 1);
}

static void add_cell(const struct evidence *evidence, const struct cells *cells, size_t i,
                     double wanted, struct finding *finding)
{
    struct crowd_evidence *sums = &finding->crowd;

    finding_extend(finding, cell_start_ns(evidence->run, i, CELLS),
                   cell_start_ns(evidence->run, i + 1, CELLS), 1);
    finding->step_count++;
    sums->wanted += wanted;
    sums->got += cells->cores[i];
    sums->taken_by_others += fmax(cells->busy_pct[i] / 100 * cells->host_cpus - cells->cores[i], 0);
    sums->stolen += fmax(cells->steal_pct[i], 0) / 100 * cells->host_cpus;
}

static int report(const struct evidence *evidence, const struct cells *cells,
                  struct finding finding, finding_array *out)
{
    const struct crowd_evidence sums = finding.crowd;
    double count = (double)finding.step_count;

    finding.crowd =
        (struct crowd_evidence){sums.wanted / count, sums.got / count, sums.taken_by_others / count,
                                sums.stolen / count, cells->host_cpus};
    involve_busiest(evidence->run, &finding);
    return findings_add(out, finding);
}

static bool has_quota_finding(const finding_array *findings)
{
    ARRAY_EACH(finding, findings)
        if (finding->kind == FINDING_THROTTLED && !finding->throttled.gpu)
            return true;
    return false;
}

int find_contention(const struct evidence *evidence, finding_array *out)
{
    double limit = evidence->timeline->core_limit;
    double waited_cells = 0, lost_cells = 0;
    struct finding finding = {FINDING_CONTENDED, UNKNOWN};
    struct cells cells;
    int rc = 0;

    if (has_quota_finding(out) || !read_cells(evidence, &cells, &rc))
        return rc;
    for (size_t i = 0; i < CELLS; i++) {
        double cores = cells.cores[i], waiting_share = waiting_share_of(evidence, i);
        double taken = cells.busy_pct[i] / 100 * cells.host_cpus - cores;
        double wanted = fmin(cells.running[i], limit);
        bool is_starved = cells.busy_pct[i] >= 90 && cells.running[i] >= 0.5 &&
                          cores < wanted / 2 && taken >= cells.host_cpus / 2;
        if (!is_starved)
            wanted = fmin(fmax(ready_threads(&cells, i), cores + waiting_share), limit);
        if (!is_starved && !(waiting_share >= 0.25 && cores < 0.75 * wanted))
            continue;
        add_cell(evidence, &cells, i, wanted, &finding);
        waited_cells += waiting_share;
        lost_cells += 1 - cores / wanted;
    }
    /*
     * The sums are compared, since a cell may be shorter than a sample, within which the order of
     * causes is unknown. A recording of format 1 does not say how long the path waited for a core.
     */
    if (evidence->path->by_cause_ns[CAUSE_CPU_WAIT] > 0)
        lost_cells = fmin(lost_cells, waited_cells);
    finding.saving_ns = (int64_t)((double)evidence->totals->duration_ns / CELLS * lost_cells);
    if (finding.step_count < CELLS / 4 || !worth_advising(evidence, &finding))
        return 0;
    return report(evidence, &cells, finding, out);
}

int find_oversubscription(const struct evidence *evidence, finding_array *out)
{
    double limit = evidence->timeline->core_limit;
    struct finding finding = {FINDING_OVERSUBSCRIBED, UNKNOWN};
    struct cells cells;
    int rc = 0;

    if (!read_cells(evidence, &cells, &rc))
        return rc;
    for (size_t i = 0; i < CELLS; i++) {
        double ready = ready_threads(&cells, i), waiting_share = waiting_share_of(evidence, i);
        if (!(cells.cores[i] >= FULL_USE * limit && ready >= 3 * limit && ready >= limit + 4))
            continue;
        add_cell(evidence, &cells, i, ready, &finding);
        finding.saving_ns +=
            (int64_t)((double)evidence->totals->duration_ns / CELLS * waiting_share);
    }
    if (finding.step_count < CELLS / 4 || !worth_advising(evidence, &finding))
        return 0;
    return report(evidence, &cells, finding, out);
}
