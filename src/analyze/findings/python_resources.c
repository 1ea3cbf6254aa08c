/* The findings about what Python's processes take together: too many threads, and copied pages. */
#include "analyze/findings/python_time.h"

#define LEAST_COPIED_BYTES (64 * MIB)
#define LEAST_PAGE_BYTES (4 * KIB)

enum {
    CELLS = 50
};

/* The threads that ran or were ready to, in each cell of the run. */
struct ready_threads {
    double all[CELLS], python[CELLS];
};

static double value_at(const struct run *run, uint32_t task, enum metric metric, int64_t time_ns)
{
    struct curve curve = {0};

    curve_from_series(run, run_series(run, run_task_track(run, task), metric), &curve);
    double value =
        curve.points.count > 0 ? curve.points.items[curve_index_at(&curve, time_ns)].value : NAN;
    curve_free(&curve);
    return value;
}

static double rise_of(const struct run *run, uint32_t task, enum metric metric, int64_t from_ns,
                      int64_t to_ns)
{
    return counter_rise(run, run_series(run, run_task_track(run, task), metric), from_ns, to_ns);
}

/* Adds the mean number of the process's Python threads that were ready, in each cell. */
static void add_sampled_threads(const struct run *run, uint32_t task, double threads[CELLS])
{
    double cell_ns = (double)run_duration_ns(run) / CELLS;
    size_t count, cell = 0;
    const struct python_sample *samples = python_task_samples(run, &task, &count);

    for (const struct python_sample *sample = samples; sample < samples + count; sample++) {
        while (cell + 1 < CELLS && cell_start_ns(run, cell + 1, CELLS) <= sample->start_ns)
            cell++;
        if (sample->flags & PYTHON_SAMPLE_RUNNING)
            threads[cell] += (double)(sample->end_ns - sample->start_ns) / cell_ns;
    }
}

/* Returns the mean number of its ready threads that were not Python's, over the whole run. */
static double add_ready_threads(const struct run *run, uint32_t task, struct ready_threads *ready)
{
    double running[CELLS], queued[CELLS], existing[CELLS], sampled[CELLS] = {0}, native = 0;
    double cell_ns = (double)run_duration_ns(run) / CELLS;
    uint32_t track = run_task_track(run, task);

    series_cell_means(run, track, METRIC_CPU_TIME, running, CELLS);
    series_cell_means(run, track, METRIC_CPU_WAIT, queued, CELLS);
    series_cell_means(run, track, METRIC_THREADS, existing, CELLS);
    add_sampled_threads(run, task, sampled);
    for (size_t i = 0; i < CELLS; i++) {
        /* A mean is over the part of the cell in which the process lived. */
        double lived =
            (double)task_overlap_ns(&run->tasks.items[task], cell_start_ns(run, i, CELLS),
                                    cell_start_ns(run, i + 1, CELLS)) /
            cell_ns;
        double all = lived * fmin(fmax(running[i], 0) + fmax(queued[i], 0), fmax(existing[i], 1));
        /* Samples miss much on a crowded machine, so one ready thread always counts as Python's. */
        double python = fmax(sampled[i], fmin(all, lived));

        ready->all[i] += all;
        ready->python[i] += python;
        native += all - python;
    }
    return native / CELLS;
}

/* This finding says more than the general one, whose place it takes. */
static void drop_oversubscription(finding_array *findings)
{
    for (size_t i = findings->count; i-- > 0;)
        if (findings->items[i].kind == FINDING_OVERSUBSCRIBED)
            findings->items[i] = findings->items[--findings->count];
}

int find_native_threads(const struct evidence *evidence, finding_array *out)
{
    const struct run *run = evidence->run;
    double cores = evidence->timeline->core_limit, summed = 0, cells = 0;
    struct finding finding = {FINDING_NATIVE_THREADS, UNKNOWN};
    struct ready_threads ready = {0};

    if (!has_python(evidence) || !(cores >= 1) || !worth_naming(evidence, run_duration_ns(run)))
        return 0;
    for (size_t first = 0, count; first < run->python_samples.count; first += count) {
        uint32_t task =
            python_task_samples(run, &run->python_samples.items[first].task, &count)->task;
        double native =
            run_task_track(run, task) == NO_ID ? 0 : add_ready_threads(run, task, &ready);

        if (native >= 0.1) {
            top_tasks_offer(&finding.tasks, task, llround(native * 1000));
            finding.step_count++;
        }
    }
    for (size_t i = 0; i < CELLS; i++) {
        if (ready.all[i] < 1.5 * cores + 0.5 || ready.python[i] > 0.6 * ready.all[i])
            continue;
        finding_extend(&finding, cell_start_ns(run, i, CELLS), cell_start_ns(run, i + 1, CELLS), 1);
        summed += ready.all[i];
        cells++;
    }
    if (cells == 0 || finding.tasks.count == 0)
        return 0;
    finding.python.threads = summed / cells;
    finding.saving_ns = (int64_t)((double)finding.cost_ns * (1 - cores / finding.python.threads));
    if (!worth_advising(evidence, &finding))
        return 0;
    drop_oversubscription(out);
    struct python_filter filter = {finding.start_ns, finding.end_ns, &finding.tasks.ids[0]};
    return python_top_line(evidence, &filter, &finding.line) ? findings_add(out, finding) : -ENOMEM;
}

/*
 * What the fork added that is no copy. Its samples see that sooner than its series, and what came
 * before either shows in how far it has outgrown the parent that it began as.
 */
static double new_bytes(const struct run *run, uint32_t task, int64_t from_ns, int64_t to_ns)
{
    size_t count;
    const struct python_sample *samples = python_task_samples(run, &task, &count);
    double sampled = 0;

    for (size_t i = 0; i < count && samples[i].start_ns < to_ns; i++)
        sampled += samples[i].end_ns > from_ns ? (double)samples[i].memory_bytes : 0;
    uint32_t parent = run->tasks.items[task].parent;
    double inherited = fmax(value_at(run, parent, METRIC_RSS, from_ns),
                            value_at(run, parent, METRIC_RSS, from_ns + run_interval_ns(run)));
    double first = fmin(value_at(run, task, METRIC_RSS, from_ns), inherited);
    return fmax(fmax(sampled, 0), value_at(run, task, METRIC_RSS, to_ns) - first);
}

static bool is_live_fork(const struct run *run, uint32_t id, int64_t time_ns)
{
    const struct task *task = &run->tasks.items[id];
    size_t count;

    return (task->flags & TASK_FORKED) && task->start_ns < time_ns && task->end_ns >= time_ns &&
           python_task_samples(run, &id, &count);
}

/* The forks' page faults are those copies, and need no finding of their own. */
static bool explain_copying(const struct evidence *evidence, const struct finding *finding)
{
    struct python_filter filter = {finding->start_ns, finding->end_ns, .states = PYTHON_RUNNING,
                                   .among = finding->tasks.ids,
                                   .among_count = finding->tasks.count};
    struct python_time time = {0};
    bool ok = python_time_add(evidence, &filter, true, &time);

    intervals_unite(&time.spans);
    python_time_explain(evidence, &time);
    ARRAY_FREE(&time.spans);
    return ok;
}

/* A copy makes the family hold more, with each page counted once, while none of it grows. */
static int find_copies_of(const struct evidence *evidence, uint32_t parent, finding_array *out)
{
    const struct run *run = evidence->run;
    int64_t peak_ns = evidence->totals->peak_memory_time_ns, forked_ns = peak_ns;
    struct finding finding = {FINDING_COPIED_PAGES, .end_ns = peak_ns};
    size_t count;
    const uint32_t *children = family_children(evidence->family, parent, &count);
    double added = 0, faults = 0, most_system_ns = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t id = children[i];
        int64_t start_ns = run->tasks.items[id].start_ns;

        if (!is_live_fork(run, id, peak_ns))
            continue;
        double held = value_at(run, id, METRIC_MEMORY, peak_ns);
        added += held - new_bytes(run, id, start_ns, peak_ns);
        faults += rise_of(run, id, METRIC_PAGE_FAULTS, start_ns, peak_ns);
        most_system_ns =
            fmax(most_system_ns, rise_of(run, id, METRIC_SYSTEM_TIME, start_ns, peak_ns));
        forked_ns = MIN(forked_ns, start_ns);
        top_tasks_offer(&finding.tasks, id, known_from_double(held));
        finding.step_count++;
    }
    if (finding.step_count == 0)
        return 0;
    /* Its resident size is no less than its share was, whenever that was last read. */
    double shared = value_at(run, parent, METRIC_RSS, peak_ns);
    added += value_at(run, parent, METRIC_MEMORY, peak_ns) - shared;
    if (!(added >= LEAST_COPIED_BYTES &&
          added >= (double)evidence->totals->peak_memory_bytes / 5) ||
        faults * LEAST_PAGE_BYTES < added / 2)
        return 0;
    finding.start_ns = forked_ns;
    finding.cost_ns = peak_ns - forked_ns;
    finding.saving_ns = (int64_t)most_system_ns;
    finding.python.bytes = added;
    struct python_filter filter = {forked_ns, peak_ns, &finding.tasks.ids[0], PYTHON_RUNNING};
    return python_top_line(evidence, &filter, &finding.line) && explain_copying(evidence, &finding)
               ? findings_add(out, finding)
               : -ENOMEM;
}

int find_copied_pages(const struct evidence *evidence, finding_array *out)
{
    const struct run *run = evidence->run;
    size_t before = out->count;
    int rc = 0;

    if (!has_python(evidence) || !known(evidence->totals->peak_memory_time_ns) ||
        evidence->totals->peak_memory_bytes < 2 * LEAST_COPIED_BYTES)
        return 0;
    for (size_t first = 0, count; rc == 0 && first < run->python_samples.count; first += count)
        rc = find_copies_of(
            evidence,
            python_task_samples(run, &run->python_samples.items[first].task, &count)->task, out);
    return rc < 0 ? rc : keep_costliest(out, before, 1);
}
