#include "record/python/pace.h"

#include <math.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/map.h"

#define USUAL_PERIOD_NS (10 * NS_PER_MS)
#define NATIVE_PERIOD_NS (2 * NS_PER_MS)
#define LONGEST_WANTED_PERIOD_NS NS_PER_S

#define MOST_CORE_SHARE 0.04
#define FIRST_CORE_SHARE 0.008
#define FURTHER_CORE_SHARE 0.005 /* for each further process at work */

/* What finding an interpreter and first reading its code may cost, before the rate falls. */
#define BURST_NS (8.0 * NS_PER_MS)

enum {
    SMOOTHING = 16,
    /* The period grows with the run, so that a week's samples fit in memory. */
    PERIODS_IN_A_RUN = 30000,
};

int64_t python_pace_advance(struct python_pace *pace, int64_t now_ns, int64_t cost_ns, size_t busy)
{
    int64_t wanted_ns =
        CLAMP((now_ns - pace->start_ns) / PERIODS_IN_A_RUN,
              pace->with_native ? NATIVE_PERIOD_NS : USUAL_PERIOD_NS, LONGEST_WANTED_PERIOD_NS);

    pace->cost_ns += ((double)cost_ns - pace->cost_ns) / SMOOTHING;
    pace->busy_processes += ((double)busy - pace->busy_processes) / SMOOTHING;
    double share = FIRST_CORE_SHARE + FURTHER_CORE_SHARE * MAX(pace->busy_processes - 1, 0);
    share = pace->with_native ? MOST_CORE_SHARE : MIN(share, MOST_CORE_SHARE);
    /* The more of the allowance is gone, the nearer the period comes to what pays for a round. */
    double pressure = MIN(pace->spent_ns / BURST_NS, 2);
    int64_t period_ns = MAX(wanted_ns, (int64_t)(pressure * pace->cost_ns / share));

    pace->spent_ns = MAX(pace->spent_ns + (double)cost_ns - share * (double)period_ns, 0);
    pace->rounds++;
    pace->wanted_ns += wanted_ns;
    pace->planned_ns += period_ns;
    pace->allowed_ns += share * (double)period_ns;
    return period_ns;
}

int64_t python_pace_pause_ns(const struct python_pace *pace, int64_t period_ns)
{
    return period_ns * 3 / 4 + (int64_t)(hash_number((uint64_t)(pace->start_ns + pace->rounds)) %
                                         (uint64_t)(period_ns / 2));
}

double python_pace_rate_hz(const struct python_pace *pace)
{
    return pace->rounds > 0 ? (double)pace->rounds / clock_seconds(pace->planned_ns) : NAN;
}

double python_pace_core_share(const struct python_pace *pace)
{
    return pace->rounds > 0 ? pace->allowed_ns / (double)pace->planned_ns : NAN;
}

double python_pace_wanted_rate_hz(const struct python_pace *pace)
{
    return pace->rounds > 0 ? (double)pace->rounds / clock_seconds(pace->wanted_ns) : NAN;
}
