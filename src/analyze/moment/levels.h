/* What a run, or one of its processes, was using at a time. What is not known is NaN. */
#ifndef RUNCHART_ANALYZE_MOMENT_LEVELS_H
#define RUNCHART_ANALYZE_MOMENT_LEVELS_H

#include "analyze/moment/history.h"

struct levels {
    double cores, memory_bytes, gpu_pct, gpu_memory_bytes;
};

#define LEVELS_UNKNOWN ((struct levels){NAN, NAN, NAN, NAN})

/* The stretch that a rate is taken over. */
struct level_window {
    int64_t from_ns, to_ns;
};

/* That long, or one interval between samples; it ends at the time, or at the last sample before. */
struct level_window level_window_before(const struct history *history, int64_t time_ns,
                                        int64_t length_ns);

struct levels levels_of_task(const struct run *run, uint32_t task, struct level_window window);

/* How many of a process's threads, on average, were ready to run but had no core. */
double level_of_core_wait(const struct run *run, uint32_t task, struct level_window window);

/* Of the recorded processes, or without those of the hosts. The GPUs' utilization is their mean. */
struct levels levels_of_run(const struct history *history, struct level_window window);

/* The cores that the run may use. */
double levels_core_limit(const struct history *history);

/* Adds what is known. Shares of a GPU's time overlap, so that is the larger of the two. */
void levels_add(struct levels *sum, struct levels part);

/* The gauge's last reading up to the time. */
double level_at(const struct run *run, uint32_t track, enum metric metric, int64_t time_ns);

#endif
