#include "analyze/rules/rules.h"

#include <inttypes.h>

#include "analyze/crop.h"

bool worth_naming(const struct evidence *evidence, int64_t length_ns)
{
    /* The first is a second and a tenth of the run, less what sampling takes off a stretch's ends.
     */
    static const struct {
        int64_t length_ns;
        double share;
    } thresholds[] = {{800 * NS_PER_MS, 0.08}, {10 * NS_PER_S, 0.05}, {60 * NS_PER_S, 0.02}};

    for (size_t i = 0; i < COUNT_OF(thresholds); i++)
        if (length_ns >= thresholds[i].length_ns &&
            (double)length_ns >= thresholds[i].share * (double)evidence->totals->duration_ns)
            return true;
    return false;
}

void say_length(struct buffer *text, const struct evidence *evidence, int64_t length_ns)
{
    double share = (double)length_ns / (double)MAX(evidence->totals->duration_ns, 1);

    buffer_printf(text, "%s (%.0f%% of the %s)", units_duration(length_ns).text,
                  100 * fmin(share, 1), run_is_cropped(evidence->run) ? "window" : "run");
}

void say_rank(struct buffer *text, const struct run *run, uint32_t track)
{
    uint32_t tree = run_enclosing_track(run, track, TRACK_TREE);

    if (run->tree_outcomes.count > 1 && tree != NO_ID && known(run->tracks.items[tree].number))
        buffer_printf(text, " on rank %" PRId64, run->tracks.items[tree].number);
}

void say_task(struct buffer *text, const struct evidence *evidence, uint32_t task)
{
    buffer_putc(text, '`');
    labels_append(evidence->labels, text, task);
    buffer_putc(text, '`');
    say_rank(text, evidence->run, evidence->run->tasks.items[task].track);
}

void involve_busiest(const struct run *run, struct finding *finding)
{
    for (uint32_t id = 0; id < run->tasks.count; id++) {
        double cpu_ns = task_cpu_between(run, id, finding->start_ns, finding->end_ns);
        if (cpu_ns > 0)
            top_tasks_offer(&finding->tasks, id, known_from_double(cpu_ns));
    }
}

static int by_cost(const void *a, const void *b, void *context UNUSED)
{
    const struct finding *left = a, *right = b;

    return left->cost_ns != right->cost_ns ? COMPARE(right->cost_ns, left->cost_ns)
                                           : COMPARE(left->kind, right->kind);
}

int keep_costliest(finding_array *findings, size_t first, size_t most)
{
    if (findings->count <= first)
        return 0;
    int rc = array_sort_stable(findings->items + first, findings->count - first,
                               sizeof(struct finding), by_cost, NULL);
    while (findings->count - first > most)
        free(findings->items[--findings->count].text);
    return rc;
}
