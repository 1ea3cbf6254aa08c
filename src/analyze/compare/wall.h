/* Why the wall time changed: more waiting, more work, or less of it at once. */
#ifndef RUNCHART_ANALYZE_COMPARE_WALL_H
#define RUNCHART_ANALYZE_COMPARE_WALL_H

#include "analyze/path/path.h"
#include "base/buffer.h"

struct summary;

/* The means over one side's runs, and how the first of them was started. A zeroed one is empty. */
struct wall_side {
    size_t run_count;
    bool lacks_path; /* one of its runs does */
    double by_cause_ns[CAUSE_COUNT];
    double work_ns;
    struct buffer command;
    struct buffer tools; /* a line for each program that takes a number of jobs: its command */
};

/* False if memory ran out. */
bool wall_side_add(struct wall_side *side, const struct summary *summary);
void wall_side_free(struct wall_side *side);

/* The amounts add up to the change of the wall time. Indices of two are BASE and NEW. */
struct wall_change {
    bool is_known;
    double waiting_ns[CAUSE_COUNT]; /* 0 for computing */
    double work_ns;                 /* from more or less work, had as much of it run at once */
    double parallelism_ns;          /* from more or less of it running at once */
    double at_once[2];              /* cores in use while the path computed */
    struct buffer program;          /* whose arguments differ; empty if none does */
    struct buffer arguments[2];     /* the words that differ; one side may have none */
};

/* False if memory ran out. */
bool wall_change_explain(struct wall_side sides[2], struct wall_change *out);
void wall_change_free(struct wall_change *change);

#endif
