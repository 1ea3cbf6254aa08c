/* How often the stacks are read: as often as is wanted, within a share of one core. */
#ifndef RUNCHART_RECORD_PYTHON_PACE_H
#define RUNCHART_RECORD_PYTHON_PACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set the first two, and zero the rest. */
struct python_pace {
    int64_t start_ns;
    bool with_native; /* a profiler's samples are to be matched with these, which takes more */
    double cost_ns;   /* of a round, lately */
    double busy_processes;
    double spent_ns; /* of the allowance for bursts */
    int64_t rounds;
    int64_t wanted_ns, planned_ns; /* the sums of the periods, before and after the budget */
    double allowed_ns;             /* of CPU, in the planned periods */
};

/* Notes a round that took `cost_ns` of CPU and found `busy` processes at work. Returns the period.
 */
int64_t python_pace_advance(struct python_pace *pace, int64_t now_ns, int64_t cost_ns, size_t busy);

/* The time until the next round: near the period, but never in step with a program's own loop. */
int64_t python_pace_pause_ns(const struct python_pace *pace, int64_t period_ns);

/* The mean rates so far; NaN before the first round. */
double python_pace_rate_hz(const struct python_pace *pace);
double python_pace_wanted_rate_hz(const struct python_pace *pace);

/* The mean budget so far, as a share of one core. */
double python_pace_core_share(const struct python_pace *pace);

#endif
