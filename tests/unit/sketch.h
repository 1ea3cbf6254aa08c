/* Builds small runs for the tests of analysis. Times are in seconds. */
#ifndef RUNCHART_TESTS_SKETCH_H
#define RUNCHART_TESTS_SKETCH_H

#include "analyze/summary/summary.h"
#include "base/units.h"
#include "support.h"

#define SECONDS(seconds) ((int64_t)llround((seconds)*1e9))

/* A recording of a command on a host with 8 CPUs and 16 GiB. */
struct sketch {
    struct run *run;
    struct run_writer *writer;
    uint32_t host, tree;
    struct outcome outcome;
    struct summary *summary;
};

struct sketch sketch_begin(double duration_s);

/* A process that exited 0. Its arguments are the words of `command`, or between its tabs. */
uint32_t sketch_process(struct sketch *sketch, uint32_t parent, const char *command, double start_s,
                        double end_s, double cpu_s);
uint32_t sketch_step(struct sketch *sketch, enum task_kind kind, uint32_t parent, uint32_t track,
                     const char *name, double start_s, double end_s);
uint32_t sketch_track_of(struct sketch *sketch, uint32_t task);

/* A value that holds until a time; of a counter, its rate (in cores, for nanoseconds). */
struct level {
    double value, until_s;
};

/* Samples the levels every 100 ms from time 0. A zeroed level ends them. */
void sketch_levels(struct sketch *sketch, uint32_t track, enum metric metric,
                   const struct level *levels);
#define SKETCH_LEVELS(sketch, track, metric, ...) \
    sketch_levels((sketch), (track), (metric), (const struct level[]){__VA_ARGS__, {0, 0}})

void sketch_finish(struct sketch *sketch);

/* Finishes the run unless that is done, and builds its summary anew. */
const struct summary *sketch_summarize(struct sketch *sketch);
void sketch_free(struct sketch *sketch);

/* The finding's sentence and advice. Each lasts until the next call of either. */
const char *sentence_of(const struct summary *summary, const struct finding *finding);
const char *advice_of(const struct summary *summary, const struct finding *finding);

#endif
