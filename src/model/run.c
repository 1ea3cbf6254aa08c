#include "model/run.h"

#include "base/parse.h"

struct extent {
    int64_t first_ns, last_ns;
};

static void extend(struct extent *extent, int64_t time_ns)
{
    if (!known(time_ns))
        return;
    extent->first_ns = MIN(known_or(extent->first_ns, time_ns), time_ns);
    extent->last_ns = MAX(extent->last_ns, time_ns);
}

static struct extent data_extent(const struct run *run)
{
    struct extent extent = {UNKNOWN, UNKNOWN};

    ARRAY_EACH(task, &run->tasks) {
        extend(&extent, task->start_ns);
        extend(&extent, task->end_ns);
    }
    ARRAY_EACH(series, &run->series) {
        if (series->readings.count == 0 || (series->about.flags & SERIES_UNTIMED))
            continue;
        extend(&extent, series->readings.first_ns);
        extend(&extent, readings_last_ns(&series->readings));
    }
    ARRAY_EACH(sample, &run->stack_samples)
        extend(&extent, sample->time_ns);
    ARRAY_EACH(mark, &run->marks)
        extend(&extent, mark->time_ns);
    return extent;
}

static void complete_span(struct outcome *outcome, struct extent fallback)
{
    if (!known(outcome->end_ns) && !known(fallback.last_ns))
        outcome->flags |= OUTCOME_UNTIMED;
    outcome->start_ns = known_or(outcome->start_ns, known_or(fallback.first_ns, 0));
    outcome->end_ns = MAX(outcome->start_ns, known_or(outcome->end_ns, fallback.last_ns));
}

static void shift(int64_t *time_ns, int64_t by_ns)
{
    if (known(*time_ns))
        *time_ns += by_ns;
}

static void shift_outcome(struct outcome *outcome, int64_t by_ns)
{
    shift(&outcome->start_ns, by_ns);
    shift(&outcome->end_ns, by_ns);
    shift(&outcome->peak_memory_time_ns, by_ns);
}

static int by_mark_time(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(((const struct mark *)a)->time_ns, ((const struct mark *)b)->time_ns);
}

static int by_task_and_start(const void *left, const void *right, void *context UNUSED)
{
    const struct thread_wait *a = left, *b = right;

    return a->task != b->task ? COMPARE(a->task, b->task) : COMPARE(a->start_ns, b->start_ns);
}

static int by_python_task_and_start(const void *left, const void *right, void *context UNUSED)
{
    const struct python_sample *a = left, *b = right;

    return a->task != b->task ? COMPARE(a->task, b->task) : COMPARE(a->start_ns, b->start_ns);
}

static void shift_times(struct run *run, int64_t by_ns)
{
    shift_outcome(&run->outcome, by_ns);
    ARRAY_EACH(outcome, &run->tree_outcomes)
        shift_outcome(outcome, by_ns);
    ARRAY_EACH(task, &run->tasks) {
        task->start_ns += by_ns;
        task->end_ns += by_ns;
    }
    ARRAY_EACH(series, &run->series)
        readings_shift(&series->readings, by_ns);
    ARRAY_EACH(sample, &run->stack_samples)
        shift(&sample->time_ns, by_ns);
    ARRAY_EACH(wait, &run->waits) {
        shift(&wait->start_ns, by_ns);
        shift(&wait->end_ns, by_ns);
        if ((wait->flags & WAIT_OPEN) && (run->outcome.flags & OUTCOME_INCOMPLETE))
            wait->end_ns = MAX(wait->start_ns, run->tasks.items[wait->task].end_ns);
        wait->flags &= (uint8_t)~WAIT_OPEN;
    }
    ARRAY_EACH(sample, &run->python_samples) {
        shift(&sample->start_ns, by_ns);
        shift(&sample->end_ns, by_ns);
    }
    ARRAY_EACH(mark, &run->marks)
        shift(&mark->time_ns, by_ns);
    ARRAY_EACH(gap, &run->gaps) {
        shift(&gap->start_ns, by_ns);
        shift(&gap->end_ns, by_ns);
    }
}

/* A task without a start or an end takes the run's. */
static void complete_tasks(struct run *run, struct extent span)
{
    ARRAY_EACH(task, &run->tasks) {
        task->start_ns = known_or(task->start_ns, span.first_ns);
        task->end_ns = MAX(task->start_ns, known_or(task->end_ns, span.last_ns));
    }
}

/* The sampler of Python is a thread of its own, which may be stopped some time after the run. */
static void cut_python_samples(struct run *run, int64_t end_ns)
{
    size_t kept = 0;

    ARRAY_EACH(sample, &run->python_samples) {
        if (sample->start_ns >= end_ns)
            continue;
        if (sample->end_ns > end_ns) {
            sample->end_ns = end_ns;
            sample->cpu_ns = MIN(sample->cpu_ns, end_ns - sample->start_ns);
        }
        run->python_samples.items[kept++] = *sample;
    }
    run->python_samples.count = kept;
}

static bool sort_by_time(struct run *run)
{
    ARRAY_EACH(series, &run->series)
        if (readings_finish(&series->readings, &run->short_readings) < 0)
            return false;
    return array_sort_stable(run->marks.items, run->marks.count, sizeof(struct mark), by_mark_time,
                             NULL) == 0 &&
           array_sort_stable(run->waits.items, run->waits.count, sizeof(struct thread_wait),
                             by_task_and_start, NULL) == 0 &&
           array_sort_stable(run->python_samples.items, run->python_samples.count,
                             sizeof(struct python_sample), by_python_task_and_start, NULL) == 0;
}

int run_finish(struct run *run, struct error *err)
{
    struct outcome *outcome = &run->outcome;
    int rc = writer_status(&run->writer, err);

    if (rc < 0)
        return rc;
    bool has_span = known(outcome->start_ns) && known(outcome->end_ns);
    complete_span(outcome, has_span ? (struct extent){UNKNOWN, UNKNOWN} : data_extent(run));
    struct extent span = {outcome->start_ns, outcome->end_ns};

    ARRAY_EACH(tree, &run->tree_outcomes)
        complete_span(tree, span);
    complete_tasks(run, span);
    if (has_span && !(outcome->flags & OUTCOME_INCOMPLETE))
        cut_python_samples(run, span.last_ns);
    if (!sort_by_time(run))
        return error_no_memory(err);
    if (span.first_ns != 0)
        shift_times(run, -span.first_ns);
    return 0;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    ARRAY_EACH(series, &run->series)
        readings_free(&series->readings);
    free(run->tree_outcomes.items);
    free(run->tracks.items);
    free(run->tasks.items);
    free(run->series.items);
    free(run->frames.items);
    free(run->stacks.items);
    free(run->events.items);
    free(run->stack_samples.items);
    free(run->waits.items);
    free(run->edges.items);
    free(run->python_lines.items);
    free(run->python_stacks.items);
    free(run->python_samples.items);
    free(run->marks.items);
    free(run->gaps.items);
    free(run->facts.items);
    free(run->warnings.items);
    pool_free(&run->texts);
    readings_space_free(&run->short_readings);
    free(run->track_by_task.items);
    free(run->first_series_by_track.items);
    map_free(&run->stray_series);
    map_free(&run->outcome_by_track);
    map_free(&run->fact_by_key);
    map_free(&run->warned);
    map_free(&run->open_waits);
    writer_release(&run->writer);
    free(run);
}

uint32_t run_task_track(const struct run *run, uint32_t task)
{
    return task < run->track_by_task.count ? run->track_by_task.items[task] : NO_ID;
}

const struct outcome *run_track_outcome(const struct run *run, uint32_t track)
{
    const uint64_t *index = map_find(&run->outcome_by_track, track);

    return index ? &run->tree_outcomes.items[*index] : &run->outcome;
}

static size_t first_wait_from(const struct run *run, uint64_t task)
{
    size_t low = 0, high = run->waits.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (run->waits.items[middle].task < task)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct thread_wait *run_task_waits(const struct run *run, uint32_t task, size_t *count)
{
    size_t first = first_wait_from(run, task);

    *count = first_wait_from(run, (uint64_t)task + 1) - first;
    return *count > 0 ? &run->waits.items[first] : NULL;
}

uint32_t run_find_track(const struct run *run, enum track_kind kind, uint32_t from)
{
    for (size_t id = from; id < run->tracks.count; id++)
        if (run->tracks.items[id].kind == kind)
            return (uint32_t)id;
    return NO_ID;
}

uint32_t run_enclosing_track(const struct run *run, uint32_t track, enum track_kind kind)
{
    while (track != NO_ID && run->tracks.items[track].kind != kind)
        track = run->tracks.items[track].parent;
    return track;
}

double run_fact_number(const struct run *run, uint32_t track, const char *key)
{
    const char *text = run_fact(run, track, key);
    double value = NAN;

    if (text)
        parse_double(text, &value);
    return value;
}
