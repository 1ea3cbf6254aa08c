/* What a process waits for, in words. All of these append raw bytes (see base/text.h). */
#ifndef RUNCHART_REPORT_LIVE_WAIT_WORDS_H
#define RUNCHART_REPORT_LIVE_WAIT_WORDS_H

#include "analyze/moment/moment.h"
#include "base/buffer.h"

/* A process or a run that uses less is idle. */
#define IDLE_CORES 0.1

/* How much a wait says about why a run is not getting on. */
enum wait_weight {
    WEIGHT_NONE,
    WEIGHT_ROUTINE, /* only if the whole run is idle */
    WEIGHT_INPUT,   /* likewise, since most pipes have a reader that waits */
    WEIGHT_HELD_UP,
    WEIGHT_LOCKED,
};

enum wait_weight wait_weigh(enum wait_kind kind, int64_t waited_ns, double run_cores);

/* Whether a wait of the kind is for something that should be coming, not for work or a time. */
bool wait_holds_up(enum wait_kind kind);

/* "lock on db, held by flock 4312". `other` is the other party's task, or NULL. */
void say_wait_briefly(struct buffer *out, const struct thread_wait *wait, const struct task *other);

/* The same for a row, or else "a core", "running" or its state; nothing if that is not known. */
void say_row_briefly(struct buffer *out, const struct moment *moment, const struct row *row);

/* "`flock db` (4312)" */
void say_process(struct buffer *out, const struct task *task);

/*
 * The rest of a sentence about a row: "has waited 12 s for the lock on /tmp/db, held by `x` (7)",
 * or without the time "waits for…". If moment_awaited has a row, it ends with that one's name.
 */
void say_row_waits(struct buffer *out, const struct moment *moment, const struct row *row,
                   bool with_time);

/* "train.py:12 in step: loss.backward()" */
void say_python_line(struct buffer *out, const struct python_line *line);

#endif
