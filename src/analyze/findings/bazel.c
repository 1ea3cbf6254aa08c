/* What held back a build whose profile states its critical path. */
#include "analyze/findings/rules.h"

#define LEAST_SHARE 0.15

static int add_if_large(const struct evidence *evidence, struct finding finding, finding_array *out)
{
    finding.saving_ns = finding.cost_ns;
    return worth_advising(evidence, &finding) &&
                   (double)finding.cost_ns >= LEAST_SHARE * (double)evidence->totals->duration_ns
               ? findings_add(out, finding)
               : 0;
}

/* The part of the path before its first action. */
static int report_analysis(const struct evidence *evidence, const struct path_segment *first_action,
                           finding_array *out)
{
    const struct path *path = evidence->path;
    struct finding finding = {FINDING_ANALYSIS, path->segments.items->start_ns,
                              first_action->start_ns};

    finding.cost_ns = finding.end_ns - finding.start_ns;
    for (const struct path_segment *segment = path->segments.items; segment < first_action;
         segment++)
        if (segment->task != NO_ID && path_length_ns(path, segment) >= finding.cost_ns / 10)
            finding_put_first(&finding, segment->task);
    return run_is_cropped(evidence->run) ? 0 : add_if_large(evidence, finding, out);
}

int find_bazel_delays(const struct evidence *evidence, finding_array *out)
{
    const struct path *path = evidence->path;
    struct finding slots = {FINDING_JOB_SLOTS}, action = {FINDING_LONG_ACTION};
    const struct path_segment *first_action = NULL;
    int64_t waited_ns = 0;

    if (!path->is_stated)
        return 0;
    ARRAY_EACH(segment, &path->segments) {
        int64_t length_ns = path_length_ns(path, segment);

        waited_ns += segment->cause == CAUSE_CPU_WAIT ? length_ns : 0;
        if (!path_is_stated_at(path, segment))
            continue;
        first_action = first_action ? first_action : segment;
        if (waited_ns > slots.end_ns - slots.start_ns) {
            slots.start_ns = segment->start_ns - waited_ns;
            slots.end_ns = segment->start_ns;
        }
        if (waited_ns > 0)
            top_tasks_offer(&slots.tasks, segment->task, waited_ns);
        slots.cost_ns += waited_ns;
        waited_ns = 0;
        if (length_ns > action.cost_ns)
            action = (struct finding){FINDING_LONG_ACTION, segment->start_ns,
                                      segment->start_ns + length_ns, length_ns,
                                      .tasks = {{segment->task}, {length_ns}, 1}};
    }
    explain_between(evidence, INT64_MIN, INT64_MAX);
    int rc = first_action ? report_analysis(evidence, first_action, out) : 0;

    rc = rc < 0 ? rc : add_if_large(evidence, slots, out);
    return rc < 0 ? rc : add_if_large(evidence, action, out);
}
