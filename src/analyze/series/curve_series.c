/* Reads a series as a curve. */
#include "analyze/series/curve.h"

enum {
    POINTS_OF_A_BLOCK = 5 /* its highest, its lowest, and the means around them */
};

/* Walks a series, with the points that a task's series implies at the task's start and end. */
struct walk {
    struct readings_cursor cursor;
    struct point last;
    int64_t start_ns, end_ns; /* of the implied points that are still to come, or UNKNOWN */
    bool is_counter;
};

/* It begins before `from_ns`, but may leave out what is earlier still. */
static struct walk walk_begin(const struct run *run, const struct run_series *series,
                              int64_t from_ns)
{
    uint32_t owner = run->tracks.items[series->about.track].task;
    bool skipped;
    struct walk walk = {.cursor = readings_begin_before(&series->readings, from_ns, &skipped),
                        .start_ns = UNKNOWN,
                        .end_ns = UNKNOWN,
                        .is_counter = series->about.kind == METRIC_COUNTER};

    if (owner == NO_ID || series->readings.count == 0)
        return walk;
    const struct task *task = &run->tasks.items[owner];
    if (walk.is_counter && !skipped && task->start_ns < series->readings.first_ns)
        walk.start_ns = task->start_ns;
    if (task->end_ns > readings_last_ns(&series->readings))
        walk.end_ns = task->end_ns;
    return walk;
}

static inline bool walk_next(struct walk *walk, struct point *point)
{
    if (known(walk->start_ns)) {
        *point = (struct point){walk->start_ns, 0};
        walk->start_ns = UNKNOWN;
    } else if (!readings_next(&walk->cursor, point)) {
        if (!known(walk->end_ns))
            return false;
        *point = (struct point){walk->end_ns, walk->is_counter ? walk->last.value : NAN};
        walk->end_ns = UNKNOWN;
    }
    walk->last = *point;
    return true;
}

/* Walks a series as steps: a gauge's readings, or a counter's rates. */
struct steps {
    struct walk walk;
    struct point from; /* where a counter's next step begins */
    double per_ns;
    bool has_begun, has_ended;
};

static struct steps steps_begin(const struct run *run, const struct run_series *series)
{
    struct steps steps = {walk_begin(run, series, INT64_MIN),
                          .per_ns = series->about.unit == UNIT_NANOSECONDS ? 1 : 1e9};

    steps.has_ended = steps.walk.is_counter && !walk_next(&steps.walk, &steps.from);
    return steps;
}

static inline bool steps_next(struct steps *steps, struct point *step)
{
    struct point to;

    if (!steps->walk.is_counter)
        return walk_next(&steps->walk, step);
    while (walk_next(&steps->walk, &to)) {
        struct point from = steps->from;
        double rise = to.value - from.value;
        /* A rise that took no time joins the next step. */
        if (to.time_ns == from.time_ns && rise >= 0)
            continue;
        steps->from = to;
        if (to.time_ns == from.time_ns)
            continue;
        double rate = rise * steps->per_ns / time_between_ns(from.time_ns, to.time_ns);
        *step = (struct point){from.time_ns, rise >= 0 ? rate : NAN};
        steps->has_begun = true;
        return true;
    }
    bool is_due = steps->has_begun && !steps->has_ended;
    *step = (struct point){steps->from.time_ns, NAN};
    steps->has_ended = true;
    return is_due;
}

/*
 * Keeps the highest, lowest and unknown steps of a block, and replaces each row of others by its
 * mean. The last point only ends the block, and is kept. Returns the new count.
 */
static size_t condense(struct point *block, size_t count)
{
    size_t highest = 0, lowest = 0, kept = 0;

    for (size_t i = 1; i + 1 < count; i++) {
        highest =
            block[i].value > block[highest].value || isnan(block[highest].value) ? i : highest;
        lowest = block[i].value < block[lowest].value || isnan(block[lowest].value) ? i : lowest;
    }
    for (size_t i = 0; i < count;) {
        struct point first = block[i];
        size_t end = i;
        double area = 0;
        for (; end + 1 < count && end != highest && end != lowest && !isnan(block[end].value);
             end++)
            area += block[end].value * time_between_ns(block[end].time_ns, block[end + 1].time_ns);
        if (block[end].time_ns > first.time_ns)
            first.value = area / time_between_ns(first.time_ns, block[end].time_ns);
        block[kept++] = first;
        i = MAX(end, i + 1);
    }
    return kept;
}

/* Condenses each `block_size` steps, unless that is 0. */
static int unpack(const struct run *run, const struct run_series *series, size_t block_size,
                  point_array *points)
{
    struct point step;
    size_t block_start = 0;

    points->count = 0;
    if (!series || series->readings.count == 0)
        return 0;
    if (block_size == 0 && !ARRAY_RESERVE(points, series->readings.count + 2))
        return -ENOMEM;
    for (struct steps steps = steps_begin(run, series); steps_next(&steps, &step);) {
        if (!ARRAY_PUSH(points, step))
            return -ENOMEM;
        if (block_size > 0 && points->count - block_start > block_size) {
            points->count = block_start + condense(&points->items[block_start], block_size + 1);
            block_start = points->count - 1;
        }
    }
    return 0;
}

int curve_from_series(const struct run *run, const struct run_series *series, struct curve *out)
{
    return unpack(run, series, 0, &out->points);
}

int curve_outline(const struct run *run, const struct run_series *series, size_t most_points,
                  struct curve *out)
{
    size_t count = series ? series->readings.count : 0;

    return unpack(run, series,
                  count > most_points ? POINTS_OF_A_BLOCK * count / MAX(most_points, 1) + 1 : 0,
                  &out->points);
}

double counter_rise(const struct run *run, const struct run_series *series, int64_t from_ns,
                    int64_t to_ns)
{
    struct point from, to;
    double total = NAN;

    if (!series)
        return NAN;
    struct walk walk = walk_begin(run, series, from_ns);
    if (!walk_next(&walk, &from))
        return NAN;
    for (; from.time_ns <= to_ns && walk_next(&walk, &to); from = to) {
        double rise = to.value - from.value;
        if (!(rise >= 0) || to.time_ns < from_ns)
            continue;
        if (from.time_ns < from_ns || to.time_ns > to_ns)
            rise *= time_between_ns(MAX(from.time_ns, from_ns), MIN(to.time_ns, to_ns)) /
                    time_between_ns(from.time_ns, to.time_ns);
        total = isnan(total) ? rise : total + rise;
    }
    return total;
}
