/*
 * A run in memory: what every view reads.
 *
 * Fill it through `writer`, call run_finish, and then only read it. In a finished run, time 0 is
 * the start; every id refers to something that exists; readings and marks are in time order; and
 * texts are interned, so that equal ones have equal pointers. Data may lie outside the outcome's
 * span, as a process does that was running before the recording began.
 */
#ifndef RUNCHART_MODEL_RUN_H
#define RUNCHART_MODEL_RUN_H

#include "model/facts.h"
#include "model/readings.h"
#include "model/writer.h"

typedef ARRAY(uint32_t) id_array;

struct run_series {
    struct series about;
    struct readings readings;
};

struct run {
    struct run_writer writer;
    struct outcome outcome; /* views show outcome.start_ns to end_ns: 0 on, unless cropped */
    ARRAY(struct outcome) tree_outcomes; /* only in a merged run */
    ARRAY(struct track) tracks;
    ARRAY(struct task) tasks; /* parents first, but not by start time */
    ARRAY(struct run_series) series;
    ARRAY(struct frame) frames;
    ARRAY(struct stack) stacks;
    ARRAY(struct profile_event) events;
    ARRAY(struct stack_sample) stack_samples;
    ARRAY(struct thread_wait) waits; /* by task, then by start */
    ARRAY(struct edge) edges;
    ARRAY(struct python_line) python_lines;
    ARRAY(struct stack) python_stacks;
    ARRAY(struct python_sample) python_samples; /* by task, then by start */
    ARRAY(struct mark) marks;
    ARRAY(struct gap) gaps;
    ARRAY(struct fact) facts;
    ARRAY(const char *) warnings;

    struct pool texts;
    struct readings_space short_readings;
    id_array track_by_task;                 /* up to the last task that has one */
    id_array first_series_by_track;         /* likewise; most tracks have their series in one row */
    struct map stray_series;                /* by track and metric: those outside that row */
    const char *metric_names[METRIC_COUNT]; /* interned */
    struct map outcome_by_track, fact_by_key, warned, open_waits;
};

/* An empty run, or NULL if memory ran out. */
struct run *run_new(void);

/* Fills in the span, moves its start to time 0, and sorts. Fails if the writer dropped anything. */
int run_finish(struct run *run, struct error *err);
void run_free(struct run *run);

/* The track's first series of the metric, or NULL. NO_ID is accepted. */
const struct run_series *run_series(const struct run *run, uint32_t track, enum metric metric);

/* The track that holds a task's series, or NO_ID. */
uint32_t run_task_track(const struct run *run, uint32_t task);

/* For code that renumbers tasks: notes anew which track is whose. False if memory ran out. */
bool run_index_task_tracks(struct run *run);

/* The outcome of a merged run's tree, or else the run's. */
const struct outcome *run_track_outcome(const struct run *run, uint32_t track);

/* The waits of a task's threads, by start. */
const struct thread_wait *run_task_waits(const struct run *run, uint32_t task, size_t *count);

/* The first track of the kind with an id of `from` or more, or NO_ID. */
uint32_t run_find_track(const struct run *run, enum track_kind kind, uint32_t from);

/* The track itself or its nearest ancestor of the kind, or NO_ID. */
uint32_t run_enclosing_track(const struct run *run, uint32_t track, enum track_kind kind);

/* The track's fact (NO_ID: the run's). NULL, or NaN, if there is none. */
const char *run_fact(const struct run *run, uint32_t track, const char *key);
double run_fact_number(const struct run *run, uint32_t track, const char *key);

/* UNKNOWN for a source without a timeline. */
static inline int64_t run_duration_ns(const struct run *run)
{
    return run->outcome.flags & OUTCOME_UNTIMED ? UNKNOWN
                                                : run->outcome.end_ns - run->outcome.start_ns;
}

static inline bool run_is_cropped(const struct run *run)
{
    return run_fact(run, NO_ID, FACT_WHOLE_DURATION_NS) != NULL;
}

#endif
