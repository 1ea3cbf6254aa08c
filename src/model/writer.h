/*
 * How a run is written, to memory (model/run.h) or to a file (store/store.h).
 *
 * Times may be on any one clock, and in any order. Texts are copied. A failure is remembered and
 * later calls do nothing, so callers check once with writer_status; NO_ID, which the adding calls
 * then return, is accepted everywhere.
 */
#ifndef RUNCHART_MODEL_WRITER_H
#define RUNCHART_MODEL_WRITER_H

#include <stddef.h>

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "base/pool.h"
#include "model/packed.h"

struct run_writer;

/* A destination. Adding calls return the next id of their kind, counting from 0, or NO_ID. */
struct run_writer_ops {
    uint32_t (*track)(struct run_writer *writer, const struct track *track);
    uint32_t (*task)(struct run_writer *writer, uint32_t id, const struct task *task);
    uint32_t (*series)(struct run_writer *writer, const struct series *series);
    void (*sample)(struct run_writer *writer, uint32_t series, struct point point);
    uint32_t (*frame)(struct run_writer *writer, const struct frame *frame);
    uint32_t (*stack)(struct run_writer *writer, const struct stack *stack);
    uint32_t (*event)(struct run_writer *writer, const struct profile_event *event);
    void (*stack_sample)(struct run_writer *writer, const struct stack_sample *sample);
    void (*wait)(struct run_writer *writer, const struct thread_wait *wait);
    void (*edge)(struct run_writer *writer, struct edge edge);
    void (*mark)(struct run_writer *writer, const struct mark *mark);
    void (*gap)(struct run_writer *writer, const struct gap *gap);
    void (*fact)(struct run_writer *writer, const struct fact *fact);
    void (*warning)(struct run_writer *writer, const char *sentence);
    void (*outcome)(struct run_writer *writer, const struct outcome *outcome);
    uint32_t (*python_line)(struct run_writer *writer, const struct python_line *line);
    uint32_t (*python_stack)(struct run_writer *writer, const struct stack *stack);
    void (*python_sample)(struct run_writer *writer, const struct python_sample *sample);
    /* Optional: what `sample` does, for many points at once. */
    void (*packed_samples)(struct run_writer *writer, uint32_t series,
                           const struct packed_points *points);
};

struct run_writer {
    const struct run_writer_ops *ops;
    _Atomic bool out_of_memory;
    /* What makes equal frames, stacks and events share an id. */
    struct pool names;
    struct map frame_ids, stack_ids, event_ids, python_line_ids, python_stack_ids;
    struct pool python_names;
};

uint32_t writer_add_track(struct run_writer *writer, const struct track *track);

/* The usual track: one that belongs to no task. */
uint32_t writer_track(struct run_writer *writer, enum track_kind kind, uint32_t parent,
                      const char *name, int64_t number);

/* A task with an UNKNOWN end lasts until the run's. Updating replaces all of it. */
uint32_t writer_add_task(struct run_writer *writer, const struct task *task);
void writer_update_task(struct run_writer *writer, uint32_t id, const struct task *task);

uint32_t writer_add_series(struct run_writer *writer, const struct series *series);

/* The usual series: a metric of the table, without flags. */
uint32_t writer_series(struct run_writer *writer, uint32_t track, enum metric metric);

/* NaN or an infinity begins an unknown stretch. */
void writer_sample(struct run_writer *writer, uint32_t series, int64_t time_ns, double value);

/* The same for what packed_from_samples gave. */
void writer_packed_samples(struct run_writer *writer, uint32_t series,
                           const struct packed_points *points);

/* These three return the existing id for an equal one. One thread at a time may call them. */
uint32_t writer_frame(struct run_writer *writer, const char *function, const char *module);
uint32_t writer_stack(struct run_writer *writer, uint32_t caller, uint32_t frame);
uint32_t writer_event(struct run_writer *writer, const char *name, const char *unit);
void writer_stack_sample(struct run_writer *writer, const struct stack_sample *sample);

/* Likewise, but apart from the profile's, so that another thread may call them. */
uint32_t writer_python_line(struct run_writer *writer, const struct python_line *line);
uint32_t writer_python_stack(struct run_writer *writer, uint32_t caller, uint32_t line);
void writer_python_sample(struct run_writer *writer, const struct python_sample *sample);

/* A wait without a task or without times is dropped, as is an edge without both tasks. */
void writer_wait(struct run_writer *writer, const struct thread_wait *wait);
void writer_edge(struct run_writer *writer, struct edge edge);

void writer_mark(struct run_writer *writer, const struct mark *mark);
void writer_gap(struct run_writer *writer, const struct gap *gap);

/* Replaces the track's earlier fact with that key. */
void writer_fact(struct run_writer *writer, uint32_t track, const char *key, const char *format,
                 ...) PRINTF_LIKE(4, 5);

/* A whole sentence for the user. A run keeps one of equal sentences. */
void writer_warn(struct run_writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Replaces the earlier outcome of the same track. */
void writer_outcome(struct run_writer *writer, const struct outcome *outcome);

/* Zero, or -ENOMEM if anything was dropped. */
int writer_status(const struct run_writer *writer, struct error *err);

/* For a destination's destructor. */
void writer_release(struct run_writer *writer);

#endif
