#include "analyze/findings/rules.h"

#include <inttypes.h>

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

void say_gpu(struct buffer *text, const struct evidence *evidence, const struct gpu_totals *gpu)
{
    const gpu_totals_array *gpus = evidence->gpus;

    buffer_puts(text, "GPU");
    if (known(gpu->index))
        buffer_printf(text, " %" PRId64, gpu->index);
    if (gpu->host && gpus->items[0].host != gpus->items[gpus->count - 1].host)
        buffer_printf(text, " of %s", gpu->host);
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
