/* Percentiles, extremes and the time-weighted average of a series of readings. */
#ifndef RUNCHART_ANALYZE_SERIES_DISTRIBUTION_H
#define RUNCHART_ANALYZE_SERIES_DISTRIBUTION_H

#include "model/readings.h"

/* The time that a reading stands for. */
enum hold {
    HOLD_FORWARD,  /* until the next reading */
    HOLD_BACKWARD, /* since the previous one */
    HOLD_NONE,     /* the readings have no times */
};

enum statistic {
    STATISTIC_P5,
    STATISTIC_P25,
    STATISTIC_P50,
    STATISTIC_P75,
    STATISTIC_P95,
    STATISTIC_MIN,
    STATISTIC_MAX,
    STATISTIC_AVERAGE,
    STATISTIC_COUNT,
};

/* Only the average is weighted. The others count each known reading once. */
struct distribution {
    size_t count;                   /* of known readings */
    double values[STATISTIC_COUNT]; /* NaN if there are none */
    bool is_weighted;               /* false: the readings span no time, and the mean is plain */
};

/* Takes the points in the order given, even if time runs backwards. Zero or -ENOMEM. */
int distribution_of(const point_array *points, enum hold hold, struct distribution *out);

/* "P5" to "P95", "Min", "Max", "Average". */
const char *statistic_name(enum statistic statistic);

#endif
