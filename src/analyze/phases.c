#include "analyze/phases.h"

static int64_t end_of_track(const struct run *run, uint32_t track)
{
    ARRAY_EACH(outcome, &run->tree_outcomes)
        if (outcome->track == track)
            return outcome->end_ns;
    return run->outcome.end_ns;
}

static int collect(const struct run *run, phase_array *out)
{
    struct map open = {0}; /* by track: the index of the phase under way */
    bool ok = true;

    for (size_t i = 0; ok && i < run->marks.count; i++) {
        const struct mark *mark = &run->marks.items[i];
        if (mark->kind == MARK_INSTANT)
            continue;
        uint64_t earlier = map_get(&open, mark->track, SIZE_MAX);
        if (earlier < out->count)
            out->items[earlier].end_ns = mark->time_ns;
        map_remove(&open, mark->track);
        if (mark->kind == MARK_PHASE)
            ok = map_put(&open, mark->track, out->count) &&
                 ARRAY_PUSH(out, (struct phase){mark->name, mark->track, mark->time_ns, UNKNOWN,
                                                UNKNOWN, UNKNOWN});
    }
    ARRAY_EACH(phase, out)
        if (!known(phase->end_ns))
            phase->end_ns = MAX(phase->start_ns, end_of_track(run, phase->track));
    map_free(&open);
    return ok ? 0 : -ENOMEM;
}

static void measure(struct phase *phase, const struct curve *cores, const struct curve *memory,
                    const struct outcome *outcome)
{
    /* A reading at the very end is the next phase's. */
    int64_t last_ns = MAX(phase->start_ns, phase->end_ns - 1);
    struct curve_stats used = curve_stats(cores, phase->start_ns, phase->end_ns);

    phase->cpu_ns = known_from_double(used.area * 1e9);
    if (phase->start_ns == phase->end_ns && !isnan(used.mean))
        phase->cpu_ns = 0;
    phase->peak_memory_bytes = known_from_double(curve_stats(memory, phase->start_ns, last_ns).max);
    if (outcome->peak_memory_time_ns >= phase->start_ns && outcome->peak_memory_time_ns <= last_ns)
        phase->peak_memory_bytes = MAX(phase->peak_memory_bytes, outcome->peak_memory_bytes);
}

/* Each phase of a merged run is measured on the rank that marked it. */
static int measure_ranks(const struct run *run, phase_array *phases)
{
    size_t *next = calloc(phases->count + 1, sizeof(*next)); /* of the same tree, plus one */
    struct curve cores = {0}, memory = {0};
    struct map first = {0};
    int rc = next ? 0 : -ENOMEM;

    for (size_t i = 0; rc == 0 && i < phases->count; i++) {
        uint32_t tree = run_enclosing_track(run, phases->items[i].track, TRACK_TREE);
        next[i] = map_get(&first, tree, 0);
        rc = map_put(&first, tree, i + 1) ? 0 : -ENOMEM;
    }
    ARRAY_EACH(outcome, &run->tree_outcomes) {
        size_t link = map_get(&first, outcome->track, 0);
        if (rc == 0 && link)
            rc = curve_from_series(run, run_series(run, outcome->track, METRIC_CPU_TIME), &cores);
        if (rc == 0 && link)
            rc = curve_from_series(run, run_series(run, outcome->track, METRIC_MEMORY), &memory);
        for (; rc == 0 && link; link = next[link - 1])
            measure(&phases->items[link - 1], &cores, &memory, outcome);
    }
    curve_free(&cores);
    curve_free(&memory);
    map_free(&first);
    free(next);
    return rc;
}

int phases_compute(const struct run *run, const struct timeline *timeline, phase_array *out)
{
    static const struct curve nothing;

    out->count = 0;
    int rc = collect(run, out);
    if (rc < 0 || run->tree_outcomes.count > 0)
        return rc < 0 ? rc : measure_ranks(run, out);
    ARRAY_EACH(phase, out)
        measure(phase, timeline->cores_source == TIMELINE_TREE ? &timeline->cores : &nothing,
                timeline->memory_source == TIMELINE_TREE ? &timeline->memory : &nothing,
                &run->outcome);
    return 0;
}
