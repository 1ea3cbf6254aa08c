/* Many runs of one job, in order, and where their figures changed level. */
#ifndef RUNCHART_ANALYZE_TREND_TREND_H
#define RUNCHART_ANALYZE_TREND_TREND_H

#include "analyze/compare/limit.h"
#include "analyze/summary/sizing.h"
#include "analyze/trend/levels.h"

/* Only runs that are RUN_OK count towards a level. */
enum run_status {
    RUN_OK,
    RUN_FAILED,
    RUN_KILLED,
    RUN_INCOMPLETE,
};

/* What is kept of a run. The texts are the trend's. */
struct trend_run {
    size_t number; /* in the order in which runs were added */
    const char *input;
    const char *commit, *host;     /* or NULL */
    const char *command;           /* of a recording; or NULL */
    const char *hardware;          /* in words; empty if the run does not say */
    int64_t wall_clock_ns;         /* or UNKNOWN */
    int64_t order_ns;              /* the same, or else that of the run added before it */
    double figures[MEASURE_COUNT]; /* NaN where unknown */
    enum run_status status;

    /* Set by trend_finish. */
    uint32_t machine;
    uint32_t pool; /* of machines that took turns, and so can be measured against each other */
    bool is_new_machine; /* unlike that of the run before it */
    unsigned outliers;   /* a bit for each measure */
};

struct trend_change {
    enum measure measure;
    size_t index;       /* of the first run after it */
    size_t first, last; /* the first run of the level before, and the last of that after */
    size_t previous;    /* the last run before it that counts */
    struct change levels;
    const char *text, *reason; /* for the caller to set, as the trend's texts */
};

struct trend {
    ARRAY(struct trend_run) runs;       /* by start, once finished */
    ARRAY(struct trend_change) changes; /* by index, then by measure */
    level_array levels[MEASURE_COUNT];  /* whose indices are those of runs */
    struct sizing sizing;
    const char *title; /* of the latest run; or NULL */
    int64_t title_ns;
    ARRAY(const char *) warnings;
    struct pool texts;
    bool failed; /* memory ran out */
};

/* NULL if memory ran out. */
struct trend *trend_new(void);
void trend_free(struct trend *trend);

/* Takes what it needs from the run, which may then be freed. */
int trend_add(struct trend *trend, const char *input, const struct run *run, struct error *err);
void trend_warn(struct trend *trend, const char *format, ...) PRINTF_LIKE(2, 3);

/* The trend's copy of the text, or NULL for NULL. */
const char *trend_keep(struct trend *trend, const char *text);

/* Sorts the runs and finds the changes, among them any that would pass one of the limits. */
int trend_finish(struct trend *trend, const limit_array *limits, struct error *err);

enum {
    TREND_COMPARED_RUNS = 5
};

/* The indices of the runs nearest to a change that are typical of one side. Returns how many. */
size_t trend_typical_runs(const struct trend *trend, const struct trend_change *change,
                          enum side side, size_t indices[TREND_COMPARED_RUNS]);

/* NULL if the figure never changed. */
const struct trend_change *trend_latest_change(const struct trend *trend, enum measure measure);

/* Holds the latest change of its figure to the limit. Fails if no run that counts has the figure.
 */
int trend_judge(const struct trend *trend, struct limit *limit, struct error *err);

const char *run_status_name(enum run_status status);

static inline bool trend_run_counts(const struct trend_run *run, enum measure measure)
{
    return run->status == RUN_OK && run->figures[measure] >= 0 && isfinite(run->figures[measure]);
}

#endif
