/* Reads a series as a curve. */
#include <string.h>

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

/* The same for many points at once, up to PACKED_POINTS. Returns 0 at the end. */
static size_t walk_next_block(struct walk *walk, struct point *points)
{
    size_t count = known(walk->start_ns) ? 0 : readings_next_block(&walk->cursor, points);

    if (count == 0)
        return walk_next(walk, points);
    walk->last = points[count - 1];
    return count;
}

/*
 * Replaces a counter's readings by the rates that lead up to them from *start, which it moves on.
 * Returns how many there are.
 */
static size_t to_rates(struct point *start, double per_ns, struct point *points, size_t count)
{
    struct point from = *start;
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        struct point to = points[i];
        double rise = to.value - from.value;

        if (to.time_ns != from.time_ns) {
            double rate = rise * per_ns / time_between_ns(from.time_ns, to.time_ns);
            points[kept++] = (struct point){from.time_ns, rise >= 0 ? rate : NAN};
        }
        /* A rise that took no time joins the next step. */
        if (to.time_ns != from.time_ns || !(rise >= 0))
            from = to;
    }
    *start = from;
    return kept;
}

/*
 * Keeps the highest, lowest and unknown steps of a block, and replaces each row of others by its
 * mean. The point after the block ends it. `out` may be the block or lie before it. Returns how
 * many points it got.
 */
static size_t condense(const struct point *block, size_t count, struct point *out)
{
    size_t highest = 0, lowest = 0, kept = 0;
    double high = -INFINITY, low = INFINITY;

    for (size_t i = 0; i < count; i++) {
        double value = block[i].value;

        highest = value > high ? i : highest;
        high = value > high ? value : high;
        lowest = value < low ? i : lowest;
        low = value < low ? value : low;
    }
    for (size_t i = 0; i < count;) {
        struct point first = block[i];
        size_t stop = MIN(highest >= i ? highest : count, lowest >= i ? lowest : count), end = i;
        double area = 0;

        for (; end < stop && !isnan(block[end].value); end++)
            area += block[end].value * time_between_ns(block[end].time_ns, block[end + 1].time_ns);
        if (block[end].time_ns > first.time_ns)
            first.value = area / time_between_ns(first.time_ns, block[end].time_ns);
        out[kept++] = first;
        i = MAX(end, i + 1);
    }
    return kept;
}

/* Condenses the whole blocks after the first `done` points. Returns how many are done then. */
static size_t condense_blocks(point_array *points, size_t done, size_t block_size)
{
    size_t next = done;

    for (; points->count - next > block_size; next += block_size)
        done += condense(&points->items[next], block_size, &points->items[done]);
    if (next > done)
        memmove(&points->items[done], &points->items[next],
                (points->count - next) * sizeof(struct point));
    points->count -= next - done;
    return done;
}

/* Condenses each `block_size` steps, unless that is 0. */
static int unpack(const struct run *run, const struct run_series *series, size_t block_size,
                  point_array *points)
{
    struct point from = {0};
    size_t done = 0;

    points->count = 0;
    if (!series || series->readings.count == 0)
        return 0;
    if (block_size == 0 && !ARRAY_RESERVE(points, series->readings.count + 2))
        return -ENOMEM;

    struct walk walk = walk_begin(run, series, INT64_MIN);
    double per_ns = series->about.unit == UNIT_NANOSECONDS ? 1 : 1e9;

    if (walk.is_counter && !walk_next(&walk, &from))
        return 0;
    for (size_t count = 1; count > 0;) {
        if (block_size > 0 && !ARRAY_RESERVE(points, points->count + PACKED_POINTS))
            return -ENOMEM;
        struct point *block = &points->items[points->count];

        count = walk_next_block(&walk, block);
        points->count += walk.is_counter ? to_rates(&from, per_ns, block, count) : count;
        if (block_size > 0)
            done = condense_blocks(points, done, block_size);
    }
    if (walk.is_counter && points->count > 0)
        points->items[points->count++] = (struct point){from.time_ns, NAN};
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
