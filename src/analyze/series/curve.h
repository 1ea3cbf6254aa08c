/*
 * A quantity over time, as steps: each point's value holds until the next point, and the last has
 * no length. NaN is unknown, and so is everything outside the points. A zeroed curve is empty.
 * Functions that fill a curve replace its contents, and return zero or -ENOMEM.
 */
#ifndef RUNCHART_ANALYZE_SERIES_CURVE_H
#define RUNCHART_ANALYZE_SERIES_CURVE_H

#include "model/run.h"

/* Times may be further apart than an integer can say. */
static inline double time_between_ns(int64_t from_ns, int64_t to_ns)
{
    return (double)((uint64_t)to_ns - (uint64_t)from_ns);
}

struct curve {
    point_array points; /* in time order */
};

/*
 * A gauge as it is, or a counter as its rate a second; a counter of nanoseconds gives seconds a
 * second, which for CPU time is cores. A counter that falls is unknown for that step. A task's
 * series covers the task's whole life. A NULL series gives an empty curve.
 */
int curve_from_series(const struct run *run, const struct run_series *series, struct curve *out);

enum {
    OUTLINE_POINTS = 1 << 20 /* over a day at 10 Hz, in 16 MiB */
};

/*
 * The same in bounded memory: a series of more readings than `most_points` is condensed to about
 * that many. Its mean, its extremes and their times, and its unknown stretches all stay exact.
 */
int curve_outline(const struct run *run, const struct run_series *series, size_t most_points,
                  struct curve *out);

/* The sum of the metric's outlines on every track of a kind; empty if there are none. */
int curve_from_tracks(const struct run *run, enum track_kind kind, enum metric metric,
                      struct curve *out);

/* Adds `other` to `sum`. Where only one of them is known, that one is the result. */
int curve_add(struct curve *sum, const struct curve *other);

/* Adds many curves in n log n time, and frees them. */
int curve_sum(struct curve *parts, size_t count, struct curve *out);

void curve_scale(struct curve *curve, double factor);
void curve_free(struct curve *curve);

/* The index of the last point at or before the time, or 0 if there is none. */
size_t curve_index_at(const struct curve *curve, int64_t time_ns);
double curve_value_at(const struct curve *curve, int64_t time_ns);

/* What a curve did between two times, both included. The doubles are NaN if nothing is known. */
struct curve_stats {
    double mean; /* weighted by time; the plain mean of the readings if they span none */
    double min, max;
    double area;         /* value times seconds: joules from watts, or a counter's rise */
    int64_t max_time_ns; /* when `max` was first reached, or UNKNOWN */
    int64_t known_ns;    /* the time for which the value is known */
};

struct curve_stats curve_stats(const struct curve *curve, int64_t from_ns, int64_t to_ns);

static inline struct curve_stats curve_whole_stats(const struct curve *curve)
{
    return curve_stats(curve, INT64_MIN, INT64_MAX);
}

/*
 * Cuts from..to into `count` equal buckets. A bucket's `max` and `min` take in every step that
 * touches it, so drawing fewer points hides no peak.
 */
void curve_buckets(const struct curve *curve, int64_t from_ns, int64_t to_ns,
                   struct curve_stats *buckets, size_t count);

/*
 * How much a counter rose between two times, in its own unit, without unpacking it; NaN for a NULL
 * series or if no step in that range is known.
 */
double counter_rise(const struct run *run, const struct run_series *series, int64_t from_ns,
                    int64_t to_ns);

/* A stretch of time, with a weight. */
struct interval {
    int64_t start_ns, end_ns;
    double weight;
};

typedef ARRAY(struct interval) interval_array;

/* The sum of the weights of the intervals that are open at each time; 0 between them. */
int curve_from_intervals(const interval_array *intervals, struct curve *out);

/*
 * The same for the tasks of a run. Between the inputs of a joined run nothing was watched, so
 * there the sum is unknown.
 */
int curve_from_tasks(const struct run *run, const interval_array *tasks, struct curve *out);

/* Makes the curve unknown outside the intervals, which it unites. */
int curve_keep_within(struct curve *curve, interval_array *spans);

/* Sorts the intervals and joins those that touch, each with weight 1. Returns their length. */
int64_t intervals_unite(interval_array *intervals);

#endif
