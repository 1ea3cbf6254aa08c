#include "transform/crop.h"

#include <inttypes.h>

#include "analyze/figures/timeline.h"
#include "base/units.h"
#include "model/phase_spans.h"

struct crop {
    struct run *run;
    int64_t from_ns, to_ns;
    uint32_t *new_ids; /* by a task's old id: the new one, or NO_ID */
};

static bool inside(const struct crop *crop, int64_t time_ns)
{
    return time_ns >= crop->from_ns && time_ns <= crop->to_ns;
}

/* One that only touches an edge is outside, unless it is an instant. */
static bool overlaps(const struct crop *crop, int64_t start_ns, int64_t end_ns)
{
    return start_ns == end_ns ? inside(crop, start_ns)
                              : start_ns < crop->to_ns && end_ns > crop->from_ns;
}

static int64_t rise_inside(const struct crop *crop, uint32_t track, enum metric metric)
{
    return known_from_double(
        counter_rise(crop->run, run_series(crop->run, track, metric), crop->from_ns, crop->to_ns));
}

static void clip_total(const struct crop *crop, uint32_t track, enum metric metric, double share,
                       int64_t *total)
{
    *total = known_or(rise_inside(crop, track, metric),
                      known_from_double(known_to_double(*total) * share));
}

static int clip_task(const struct crop *crop, uint32_t id, struct task *task)
{
    if (inside(crop, task->start_ns) && inside(crop, task->end_ns))
        return 0;
    uint32_t track = run_task_track(crop->run, id);
    double share =
        (double)task_overlap_ns(task, crop->from_ns, crop->to_ns) / (double)task_duration_ns(task);
    struct curve rss = {0};
    int rc = curve_from_series(crop->run, run_series(crop->run, track, METRIC_RSS), &rss);

    clip_total(crop, track, METRIC_CPU_TIME, share, &task->cpu_ns);
    if (task->short_children_cpu_ns > 0)
        task->short_children_cpu_ns *= (float)share;
    clip_total(crop, track, METRIC_READ_BYTES, share, &task->read_bytes);
    clip_total(crop, track, METRIC_WRITE_BYTES, share, &task->write_bytes);
    task->peak_rss_bytes = known_or(
        known_from_double(curve_stats(&rss, crop->from_ns, crop->to_ns).max), task->peak_rss_bytes);
    curve_free(&rss);
    task->flags |= TASK_ESTIMATED;
    if (task->end_ns > crop->to_ns) {
        task->flags &= ~(TASK_FINISHED | TASK_FAILED | TASK_OOM_KILLED);
        task->exit_code = -1;
        task->signal = 0;
    }
    task->start_ns = MAX(task->start_ns, crop->from_ns);
    task->end_ns = MIN(task->end_ns, crop->to_ns);
    return rc;
}

static struct point point_between(struct point a, struct point b, int64_t time_ns, bool is_counter)
{
    double share = ((double)time_ns - (double)a.time_ns) / ((double)b.time_ns - (double)a.time_ns);

    if (is_counter && time_ns > a.time_ns)
        a.value = b.value >= a.value ? a.value + (b.value - a.value) * share : NAN;
    return (struct point){time_ns, a.value};
}

/* Keeps the readings inside, and adds the values that held at the edges. */
static int crop_series(const struct crop *crop, struct run_series *series)
{
    uint32_t owner = crop->run->tracks.items[series->about.track].task;
    const struct task *task = owner == NO_ID ? NULL : &crop->run->tasks.items[owner];
    bool is_counter = series->about.kind == METRIC_COUNTER, ok = true;
    struct readings_cursor cursor = readings_begin_before(&series->readings, crop->from_ns, NULL);
    struct point last = {task && is_counter ? task->start_ns : UNKNOWN, 0}, point;
    struct readings kept = {0};
    double base = 0; /* a task's counter counts from its start, which is now the window's */

    if (task && !overlaps(crop, task->start_ns, task->end_ns))
        cursor = (struct readings_cursor){0};
    for (; last.time_ns <= crop->to_ns && readings_next(&cursor, &point); last = point) {
        if (known(last.time_ns) && last.time_ns < crop->from_ns && point.time_ns >= crop->from_ns) {
            struct point edge = point_between(last, point, crop->from_ns, is_counter);
            base = task && is_counter && !isnan(edge.value) ? edge.value : 0;
            if (point.time_ns > crop->from_ns)
                ok &= readings_append(&kept, (struct point){edge.time_ns, edge.value - base});
        }
        struct point next = point;
        if (point.time_ns > crop->to_ns && known(last.time_ns) && last.time_ns < crop->to_ns)
            next = point_between(last, point, crop->to_ns, is_counter);
        if (inside(crop, next.time_ns))
            ok &= readings_append(&kept, (struct point){next.time_ns, next.value - base});
    }
    /* A task's series is written only when it changes, so an earlier reading still holds. */
    if (task && task->end_ns > crop->from_ns && series->readings.count > 0 &&
        readings_last_ns(&series->readings) < crop->from_ns)
        ok &= readings_append(&kept, (struct point){crop->from_ns, is_counter ? 0 : last.value});
    readings_free(&series->readings);
    series->readings = kept;
    return ok ? 0 : -ENOMEM;
}

/* Clipping reads the uncropped series, and cropping those reads the unclipped tasks. */
static int crop_tasks_and_series(struct crop *crop)
{
    struct run *run = crop->run;
    ARRAY(struct task) kept = {0};
    int rc = 0;

    for (uint32_t id = 0; rc == 0 && id < run->tasks.count; id++) {
        struct task task = run->tasks.items[id];
        crop->new_ids[id] = NO_ID;
        if (!overlaps(crop, task.start_ns, task.end_ns))
            continue;
        crop->new_ids[id] = (uint32_t)kept.count;
        task.parent = task.parent == NO_ID ? NO_ID : crop->new_ids[task.parent];
        rc = clip_task(crop, id, &task);
        if (!ARRAY_PUSH(&kept, task))
            rc = -ENOMEM;
    }
    for (size_t i = 0; rc == 0 && i < run->series.count; i++)
        rc = crop_series(crop, &run->series.items[i]);
    free(run->tasks.items);
    run->tasks.items = kept.items;
    run->tasks.count = kept.count;
    run->tasks.capacity = kept.capacity;
    return rc;
}

static int renumber_tracks(const struct crop *crop)
{
    struct run *run = crop->run;

    for (uint32_t id = 0; id < run->tracks.count; id++) {
        uint32_t *task = &run->tracks.items[id].task;
        *task = *task == NO_ID ? NO_ID : crop->new_ids[*task];
    }
    return run_index_task_tracks(run) ? 0 : -ENOMEM;
}

static void crop_stack_samples(const struct crop *crop)
{
    struct run *run = crop->run;
    size_t count = 0, untimed = 0;

    ARRAY_EACH(sample, &run->stack_samples) {
        untimed += !known(sample->time_ns);
        if (known(sample->time_ns) && !inside(crop, sample->time_ns))
            continue;
        sample->task = sample->task == NO_ID ? NO_ID : crop->new_ids[sample->task];
        run->stack_samples.items[count++] = *sample;
    }
    run->stack_samples.count = count;
    if (untimed > 0)
        writer_warn(&run->writer, "The profile has no times, so it covers the whole run.");
}

static void crop_python_samples(const struct crop *crop)
{
    struct run *run = crop->run;
    size_t count = 0;

    ARRAY_EACH(original, &run->python_samples) {
        struct python_sample sample = *original;

        sample.task = crop->new_ids[sample.task];
        sample.start_ns = MAX(sample.start_ns, crop->from_ns);
        sample.end_ns = MIN(sample.end_ns, crop->to_ns);
        if (sample.task == NO_ID || sample.start_ns >= sample.end_ns)
            continue;
        double share = (double)(sample.end_ns - sample.start_ns) /
                       (double)(original->end_ns - original->start_ns);
        sample.cpu_ns = known_from_double(known_to_double(sample.cpu_ns) * share);
        sample.memory_bytes = llround((double)sample.memory_bytes * share);
        run->python_samples.items[count++] = sample;
    }
    run->python_samples.count = count;
}

/* Clipping keeps the waits in order, since it moves no start past another. */
static void crop_waits_and_edges(const struct crop *crop)
{
    struct run *run = crop->run;
    size_t waits = 0, edges = 0;

    ARRAY_EACH(original, &run->waits) {
        struct thread_wait wait = *original;

        wait.task = crop->new_ids[wait.task];
        wait.other_task = wait.other_task == NO_ID ? NO_ID : crop->new_ids[wait.other_task];
        wait.start_ns = MAX(wait.start_ns, crop->from_ns);
        wait.end_ns = MIN(wait.end_ns, crop->to_ns);
        if (wait.task == NO_ID || wait.start_ns >= wait.end_ns)
            continue;
        double share =
            (double)(wait.end_ns - wait.start_ns) / (double)(original->end_ns - original->start_ns);
        wait.wakeups = known_from_double(known_to_double(wait.wakeups) * share);
        run->waits.items[waits++] = wait;
    }
    ARRAY_EACH(original, &run->edges) {
        struct edge edge = {crop->new_ids[original->before], crop->new_ids[original->after]};

        if (edge.before != NO_ID && edge.after != NO_ID)
            run->edges.items[edges++] = edge;
    }
    run->waits.count = waits;
    run->edges.count = edges;
}

static int by_time(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(((const struct mark *)a)->time_ns, ((const struct mark *)b)->time_ns);
}

/*
 * A phase that is under way at the window's start now begins there. Marks outside the window may
 * have told how phases nest, so each is marked anew, in a sequence of its own.
 */
static int crop_marks(const struct crop *crop)
{
    struct run *run = crop->run;
    phase_span_array spans = {0};
    __typeof__(run->marks) kept = {0};
    bool ok = phase_spans_find(run, &spans) == 0;

    for (size_t i = 0; ok && i < spans.count; i++) {
        const struct phase_span *span = &spans.items[i];
        struct mark mark = *span->begin;

        if (mark.time_ns < crop->from_ns && known_or(span->end_ns, INT64_MAX) > crop->from_ns)
            mark.time_ns = crop->from_ns;
        if (!inside(crop, mark.time_ns))
            continue;
        mark.sequence = i;
        mark.outer_sequence = span->parent;
        mark.is_nested = span->parent != NO_ID;
        struct mark end = {MARK_PHASE_END, span->end_ns, mark.track, "", .sequence = i};
        ok = ARRAY_PUSH(&kept, mark) &&
             (!known(end.time_ns) || !inside(crop, end.time_ns) || ARRAY_PUSH(&kept, end));
    }
    ARRAY_EACH(mark, &run->marks)
        if (ok && mark->kind == MARK_INSTANT && inside(crop, mark->time_ns))
            ok = ARRAY_PUSH(&kept, *mark);
    ok = ok && array_sort_stable(kept.items, kept.count, sizeof(struct mark), by_time, NULL) == 0;
    ARRAY_FREE(&spans);
    ARRAY_FREE(&run->marks);
    run->marks = kept;
    return ok ? 0 : -ENOMEM;
}

static void crop_gaps(const struct crop *crop)
{
    struct run *run = crop->run;
    size_t count = 0;

    ARRAY_EACH(gap, &run->gaps) {
        if (!overlaps(crop, gap->start_ns, gap->end_ns))
            continue;
        gap->start_ns = MAX(gap->start_ns, crop->from_ns);
        gap->end_ns = MIN(gap->end_ns, crop->to_ns);
        run->gaps.items[count++] = *gap;
    }
    run->gaps.count = count;
}

/* A boot's CPU time is the whole machine's, so a window has its share of the machine's load. */
static int64_t host_cpu_inside(const struct crop *crop, const struct outcome *outcome)
{
    const struct run *run = crop->run;
    struct curve busy = {0};

    if (!known(outcome->cpu_ns) || run_fact(run, outcome->track, FACT_CAPTURE) ||
        run_fact(run, NO_ID, FACT_CAPTURE) ||
        curve_from_tracks(run, TRACK_HOST, METRIC_HOST_CPU_BUSY, &busy) < 0)
        return UNKNOWN;
    double share =
        curve_stats(&busy, MAX(crop->from_ns, outcome->start_ns), MIN(crop->to_ns, outcome->end_ns))
            .area /
        curve_stats(&busy, outcome->start_ns, outcome->end_ns).area;

    curve_free(&busy);
    return known_from_double((double)outcome->cpu_ns * share);
}

/* The run's own totals become unknown, so that analysis derives them from what is left. */
static void crop_outcome(const struct crop *crop, struct outcome *outcome)
{
    if (inside(crop, outcome->start_ns) && inside(crop, outcome->end_ns))
        return;
    int64_t start_ns = CLAMP(outcome->start_ns, crop->from_ns, crop->to_ns);
    int64_t cpu_ns = rise_inside(crop, outcome->track, METRIC_CPU_TIME);

    outcome->cpu_ns = known(cpu_ns) ? cpu_ns : host_cpu_inside(crop, outcome);
    if (known(outcome->wall_clock_ns))
        outcome->wall_clock_ns = known_sum(outcome->wall_clock_ns, start_ns - outcome->start_ns);
    outcome->start_ns = start_ns;
    outcome->end_ns = CLAMP(outcome->end_ns, crop->from_ns, crop->to_ns);
    outcome->read_bytes = rise_inside(crop, outcome->track, METRIC_READ_BYTES);
    outcome->write_bytes = rise_inside(crop, outcome->track, METRIC_WRITE_BYTES);
    outcome->recorder_cpu_ns = UNKNOWN;
    outcome->peak_memory_min_bytes = outcome->peak_memory_max_bytes = UNKNOWN;
    if (!inside(crop, outcome->peak_memory_time_ns)) {
        outcome->peak_memory_bytes = outcome->peak_memory_time_ns = UNKNOWN;
        outcome->flags &= ~OUTCOME_PEAK_ESTIMATED;
    }
}

static int check_window(const struct run *run, int64_t from_ns, int64_t to_ns, struct error *err)
{
    if (run->outcome.flags & OUTCOME_UNTIMED)
        return error_set(err, -EINVAL, "--from and --to need times, and this input has none");
    if (known(to_ns) && to_ns <= known_or(from_ns, run->outcome.start_ns))
        return error_set(err, -EINVAL, "--to must be later than %s",
                         known(from_ns) ? "--from" : "the start of the run");
    if (from_ns > run->outcome.start_ns && from_ns >= run->outcome.end_ns)
        return error_set(err, -EINVAL, "--from %s is past the end of the run, which lasts %s",
                         units_duration(from_ns).text, units_duration(run_duration_ns(run)).text);
    return 0;
}

int run_crop(struct run *run, int64_t from_ns, int64_t to_ns, struct error *err)
{
    struct crop crop = {run, MAX(from_ns, run->outcome.start_ns),
                        MIN(known_or(to_ns, INT64_MAX), run->outcome.end_ns), NULL};
    int rc = known(from_ns) || known(to_ns) ? check_window(run, from_ns, to_ns, err) : 0;

    if (rc < 0 || (crop.from_ns == run->outcome.start_ns && crop.to_ns == run->outcome.end_ns))
        return rc;
    if (!run_is_cropped(run))
        writer_fact(&run->writer, NO_ID, FACT_WHOLE_DURATION_NS, "%" PRId64, run_duration_ns(run));
    crop_outcome(&crop, &run->outcome);
    ARRAY_EACH(outcome, &run->tree_outcomes)
        crop_outcome(&crop, outcome);
    crop_gaps(&crop);

    crop.new_ids = calloc(run->tasks.count + 1, sizeof(*crop.new_ids));
    bool done = crop.new_ids && crop_tasks_and_series(&crop) == 0 && renumber_tracks(&crop) == 0 &&
                crop_marks(&crop) == 0;
    if (done) {
        crop_stack_samples(&crop);
        crop_python_samples(&crop);
        crop_waits_and_edges(&crop);
    }
    free(crop.new_ids);
    return done ? writer_status(&run->writer, err) : error_no_memory(err);
}
