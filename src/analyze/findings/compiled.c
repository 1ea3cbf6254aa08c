/* `header`, `template` and `source`: what costs a build most, by clang's traces of it. */
#include "analyze/findings/rules.h"

#define LEAST_SHARE 0.1 /* of all the compiles' time */
#define LEAST_NS (100 * NS_PER_MS)

static int report(const struct evidence *evidence, enum finding_kind kind,
                  const struct compiled *entry, int64_t saving_ns, finding_array *out)
{
    const struct task *longest = &evidence->run->tasks.items[entry->task];
    struct finding finding = {kind,      longest->start_ns, longest->end_ns,       saving_ns,
                              saving_ns, .compiled = entry, .always_matters = true};

    top_tasks_offer(&finding.tasks, entry->task, 0);
    return findings_add(out, finding);
}

/* Compiles that run side by side share a saving. */
static int64_t wall_share_ns(const struct evidence *evidence, int64_t summed_ns)
{
    double share = (double)evidence->totals->duration_ns / (double)evidence->compiles->total_ns;

    return (int64_t)((double)summed_ns * fmin(share, 1));
}

static int report_costliest(const struct evidence *evidence, enum compiled_kind kind,
                            enum finding_kind finding_kind, finding_array *out)
{
    const struct compiles *compiles = evidence->compiles;
    const struct compiled *entry = compiles->costliest[kind].items;

    if (compiles->costliest[kind].count == 0 || entry->total_ns < LEAST_NS ||
        (double)entry->total_ns < LEAST_SHARE * (double)compiles->total_ns)
        return 0;
    int64_t saving_ns = MAX(wall_share_ns(evidence, MIN(entry->total_ns, compiles->total_ns)),
                            task_duration_ns(&evidence->run->tasks.items[entry->task]));

    return report(evidence, finding_kind, entry, saving_ns, out);
}

/* No number of cores makes a build shorter than its slowest compile. */
static int report_slowest_source(const struct evidence *evidence, finding_array *out)
{
    const compiled_array *sources = &evidence->compiles->costliest[COMPILED_SOURCE];

    if (sources->count < 2)
        return 0;
    int64_t slowest_ns = task_duration_ns(&evidence->run->tasks.items[sources->items[0].task]);
    int64_t next_ns = task_duration_ns(&evidence->run->tasks.items[sources->items[1].task]);

    if (slowest_ns / 3 < next_ns || slowest_ns < evidence->totals->duration_ns / 3 ||
        !worth_naming(evidence, slowest_ns - next_ns))
        return 0;
    explain_between(evidence, INT64_MIN, INT64_MAX);
    return report(evidence, FINDING_SOURCE, sources->items, slowest_ns - next_ns, out);
}

int find_compile_costs(const struct evidence *evidence, finding_array *out)
{
    if (evidence->compiles->total_ns == 0)
        return 0;
    int rc = report_costliest(evidence, COMPILED_HEADER, FINDING_HEADER, out);

    rc = rc < 0 ? rc : report_costliest(evidence, COMPILED_TEMPLATE, FINDING_TEMPLATE, out);
    return rc < 0 ? rc : report_slowest_source(evidence, out);
}
