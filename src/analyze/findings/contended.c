/* `contended`: the processes were ready to run, but other programs had the CPUs. */
#include "analyze/findings/rules.h"

enum {
    CELLS = 50
};

/* Sums over the cells in which the run was starved. */
struct starvation {
    double cells, wanted, got, taken;
};

static int report(const struct evidence *evidence, struct finding finding,
                  const struct starvation *sums, double cpus, finding_array *out)
{
    struct buffer text = {0};

    say_length(&text, evidence, finding.cost_ns);
    buffer_printf(
        &text,
        " short of CPU: other programs took %.1f of the host's %s cores, and the run got %.1f "
        "of the %.1f that it was ready to use.",
        sums->taken / sums->cells, units_number(cpus).text, sums->got / sums->cells,
        sums->wanted / sums->cells);
    involve_busiest(evidence->run, &finding);
    return findings_add(out, finding, &text);
}

int find_contention(const struct evidence *evidence, finding_array *out)
{
    const struct run *run = evidence->run;
    uint32_t tree = run_find_track(run, TRACK_TREE, 0);
    uint32_t host = run_enclosing_track(run, tree, TRACK_HOST);
    double cpus = run_fact_number(run, host, FACT_CPUS);
    double cores[CELLS], running[CELLS], busy_pct[CELLS];
    struct finding finding = {FINDING_CONTENDED, UNKNOWN};
    struct starvation sums = {0};

    /* In a merged run, the other programs may be the other ranks. */
    if (evidence->timeline->cores_source != TIMELINE_TREE || run->tree_outcomes.count > 1)
        return 0;
    cell_means(run, &evidence->timeline->cores, cores, CELLS);
    if (series_cell_means(run, tree, METRIC_RUNNING, running, CELLS) < 0 ||
        series_cell_means(run, host, METRIC_HOST_CPU_BUSY, busy_pct, CELLS) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < CELLS; i++) {
        double wanted = fmin(running[i], evidence->timeline->core_limit);
        double taken = busy_pct[i] / 100 * cpus - cores[i];
        if (!(busy_pct[i] >= 90 && running[i] >= 0.5 && cores[i] < wanted / 2 && taken >= cpus / 2))
            continue;
        finding_extend(&finding, cell_start_ns(run, i, CELLS), cell_start_ns(run, i + 1, CELLS), 1);
        sums = (struct starvation){sums.cells + 1, sums.wanted + wanted, sums.got + cores[i],
                                   sums.taken + taken};
    }
    if (sums.cells < CELLS / 4.0 || !worth_naming(evidence, finding.cost_ns))
        return 0;
    return report(evidence, finding, &sums, cpus, out);
}
