#include "analyze/figures/phases.h"

#include "analyze/figures/phase_rows.h"
#include "model/phase_spans.h"

static const struct outcome *outcome_of(const struct run *run, uint32_t track)
{
    ARRAY_EACH(outcome, &run->tree_outcomes)
        if (outcome->track == track)
            return outcome;
    return &run->outcome;
}

static int collect(const struct run *run, phase_array *out)
{
    phase_span_array spans = {0};
    bool ok = phase_spans_find(run, &spans) == 0 && ARRAY_RESERVE(out, spans.count);

    for (size_t i = 0; ok && i < spans.count; i++) {
        const struct phase_span *span = &spans.items[i];
        const struct mark *mark = span->begin;

        out->items[out->count++] = (struct phase){
            .name = mark->name,
            .track = mark->track,
            .start_ns = mark->time_ns,
            .end_ns = known(span->end_ns)
                          ? span->end_ns
                          : MAX(mark->time_ns, outcome_of(run, mark->track)->end_ns),
            .cpu_ns = UNKNOWN,
            .peak_memory_bytes = UNKNOWN,
            .thread = mark->thread,
            .parent = span->parent,
            .depth = span->parent == NO_ID ? 0 : out->items[span->parent].depth + 1,
        };
    }
    ARRAY_FREE(&spans);
    return ok ? phase_rows_assign(out) : -ENOMEM;
}

static void measure_cpu(struct phase *phase, const struct curve *cores)
{
    struct curve_stats used = curve_stats(cores, phase->start_ns, phase->end_ns);

    phase->cpu_ns = known_from_double(used.area * 1e9);
    if (phase->start_ns == phase->end_ns && !isnan(used.mean))
        phase->cpu_ns = 0;
}

/*
 * A reading from before a phase is of the phase before. One that is too short for a reading of its
 * own is taken to have held what the tree had both before and after it.
 */
static double most_within(const struct curve *memory, int64_t first_ns, int64_t last_ns)
{
    size_t next = curve_index_at(memory, first_ns - 1);

    next += next < memory->points.count && memory->points.items[next].time_ns < first_ns;
    if (next >= memory->points.count)
        return curve_value_at(memory, first_ns);
    const struct point *reading = &memory->points.items[next];
    if (reading->time_ns <= last_ns)
        return curve_stats(memory, reading->time_ns, last_ns).max;
    double before = curve_value_at(memory, first_ns);
    /* The 0 of a tree that has ended says nothing of its last phase. */
    return reading->value > 0 && reading->value < before ? reading->value : before;
}

static void measure_memory(struct phase *phase, const struct curve *memory,
                           const struct outcome *outcome)
{
    /* A reading at the very end is the next phase's. */
    int64_t last_ns = MAX(phase->start_ns, phase->end_ns - 1);

    phase->peak_memory_bytes = known_from_double(most_within(memory, phase->start_ns, last_ns));
    if (outcome->peak_memory_time_ns >= phase->start_ns && outcome->peak_memory_time_ns <= last_ns)
        phase->peak_memory_bytes = MAX(phase->peak_memory_bytes, outcome->peak_memory_bytes);
}

/* Measures the list of phases that begins at `first`, with one series in memory at a time. */
static int measure_tree(const struct run *run, uint32_t tree, const struct outcome *outcome,
                        struct phase *phases, size_t first, const size_t *next)
{
    struct curve curve = {0};
    int rc = curve_from_series(run, run_series(run, tree, METRIC_CPU_TIME), &curve);

    for (size_t i = first; i != SIZE_MAX; i = next[i])
        measure_cpu(&phases[i], &curve);
    if (rc == 0)
        rc = curve_from_series(run, run_series(run, tree, METRIC_MEMORY), &curve);
    for (size_t i = first; i != SIZE_MAX; i = next[i])
        measure_memory(&phases[i], &curve, outcome);
    curve_free(&curve);
    return rc;
}

/* Each phase is measured on the tree that marked it. */
static int measure(const struct run *run, phase_array *phases)
{
    size_t *next = calloc(phases->count + 1, sizeof(*next));
    uint32_t only_tree = run_find_track(run, TRACK_TREE, 0);
    struct map firsts = {0}; /* by tree */
    int rc = next ? 0 : -ENOMEM;

    for (size_t i = 0; rc == 0 && i < phases->count; i++) {
        uint32_t tree = run->tree_outcomes.count == 0
                            ? only_tree
                            : run_enclosing_track(run, phases->items[i].track, TRACK_TREE);
        next[i] = map_get(&firsts, tree, SIZE_MAX);
        rc = map_put(&firsts, tree, i) ? 0 : -ENOMEM;
    }
    size_t position = 0;
    for (const struct map_entry *entry; rc == 0 && (entry = map_next(&firsts, &position));) {
        uint32_t tree = (uint32_t)entry->key;
        if (tree != NO_ID)
            rc = measure_tree(run, tree, outcome_of(run, tree), phases->items, entry->value, next);
    }
    map_free(&firsts);
    free(next);
    return rc;
}

int phases_find(const struct run *run, phase_array *out)
{
    out->count = 0;
    int rc = collect(run, out);
    return rc < 0 ? rc : measure(run, out);
}
