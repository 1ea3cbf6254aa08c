/* One moment of a run: the tasks under way, and what each was using and waiting for. */
#ifndef RUNCHART_ANALYZE_MOMENT_MOMENT_H
#define RUNCHART_ANALYZE_MOMENT_MOMENT_H

#include "analyze/moment/levels.h"

struct row {
    uint32_t id; /* of its task */
    const struct task *task;
    struct row *parent, *first_child, *next_sibling; /* the parent is the nearest that is left */
    struct levels own, total;                        /* the second includes its descendants */
    size_t descendant_count;
    const struct thread_wait *wait;     /* of the process as a whole, or NULL */
    const struct python_sample *python; /* or NULL */
    double core_wait;                   /* see level_of_core_wait; only if it has no wait */
    char state;                         /* as in METRIC_STATE, if it has no wait; or 0 */
};

struct current_phase {
    const struct mark *begin;
    const struct current_phase *outer; /* or NULL */
    bool has_inner;
};

/* A zeroed one is empty. It points into the run, and so lasts until that next grows. */
struct moment {
    const struct history *history;
    int64_t time_ns;
    struct levels levels;
    ARRAY(struct row) rows; /* by id, and so parents first */
    struct row *first_root;
    ARRAY(struct current_phase) phases; /* by start */
};

/* Replaces the moment. False if memory ran out. */
bool moment_take(struct moment *moment, const struct history *history, int64_t time_ns);
void moment_free(struct moment *moment);

/* The task's row, or NULL. NO_ID is accepted. */
struct row *moment_row(const struct moment *moment, uint32_t task);

/* How long the row's wait has lasted. UNKNOWN if it has none, or only a series of brief ones. */
int64_t moment_waited_ns(const struct moment *moment, const struct row *row);

/* The process that the row waits for, if that is one of the moment's; or NULL. */
const struct row *moment_awaited(const struct moment *moment, const struct row *row);

/* The user's innermost line, or without one the innermost of all; NULL if it has no Python. */
const struct python_line *moment_python_line(const struct moment *moment, const struct row *row);

#endif
