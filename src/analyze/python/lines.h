/* Python's time by line. A library's time goes to the user's line that called it. */
#ifndef RUNCHART_ANALYZE_PYTHON_LINES_H
#define RUNCHART_ANALYZE_PYTHON_LINES_H

#include "analyze/path/path.h"
#include "analyze/python/stacks.h"
#include "analyze/series/curve.h"

/* A thread's state is a kind of wait, or one of these. */
enum {
    PYTHON_ON_CPU = WAIT_KIND_COUNT,
    PYTHON_QUEUED, /* ready, but without a core */
    PYTHON_GIL,
    PYTHON_STATE_COUNT,
};

#define PYTHON_STATE(state) (UINT32_C(1) << (state))
#define PYTHON_RUNNING (PYTHON_STATE(PYTHON_ON_CPU) | PYTHON_STATE(PYTHON_QUEUED))

/* Which samples count. A field that is zero or NULL lets all through. */
struct python_filter {
    int64_t from_ns, to_ns;
    const uint32_t *task;
    uint32_t states;     /* made of PYTHON_STATE; a running sample has both of its two */
    unsigned activities; /* any of these */
    unsigned not_these;  /* and none of these */
    const char *on;      /* the run's own copy of the text */
    bool only_main_thread;
    const interval_array *within; /* sorted and apart; only for totals, and instead of the times */
    const uint32_t *among;        /* any of `among_count` tasks */
    size_t among_count;
    const bool *skipped_modules; /* by line: imports of which it is the `module` do not count */
};

/* Times are summed over threads. */
struct python_line_total {
    const struct python_line *line;
    const struct python_line *callee; /* the library function with most of its time, or NULL */
    int64_t wall_ns, cpu_ns;          /* the second may be UNKNOWN */
    int64_t start_ns, end_ns;         /* of its first and last sample */
    int64_t state_ns[PYTHON_STATE_COUNT];
    int state;        /* the one with the most time */
    enum cause cause; /* of that state; python_figures_compute looks further */
    const char *on;   /* what it waited for longest in that state, or NULL */
    uint32_t task;    /* that was there longest */
    uint32_t thread_count, task_count;
    unsigned activities; /* that it had for most of its time */
};

struct python_lines {
    ARRAY(struct python_line_total) lines; /* by wall time, the longest first */
    int64_t wall_ns;
};

/* Zero or -ENOMEM; free the lines in either case. */
int python_lines_total(const struct run *run, const struct python_stack_meaning *meanings,
                       const struct python_filter *filter, struct python_lines *out);
void python_lines_free(struct python_lines *lines);

/* The samples of one task, by start; or of all, if `task` is NULL. */
const struct python_sample *python_task_samples(const struct run *run, const uint32_t *task,
                                                size_t *count);

/* How much of the sample the filter lets through. */
int64_t python_filtered_ns(const struct python_stack_meaning *meanings,
                           const struct python_filter *filter, const struct python_sample *sample);

/* The line that a sample's time goes to; NO_ID if its thread was only standing by. */
uint32_t python_sample_line(const struct python_stack_meaning *meanings,
                            const struct python_sample *sample);

int python_sample_state(const struct python_sample *sample);

enum cause python_state_cause(int state);

/* "running", "queued", "gil", or the kind of wait. */
const char *python_state_name(int state);

#endif
