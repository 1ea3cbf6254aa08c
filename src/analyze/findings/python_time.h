/* What the rules about Python share: when its threads were doing a certain thing. */
#ifndef RUNCHART_ANALYZE_FINDINGS_PYTHON_TIME_H
#define RUNCHART_ANALYZE_FINDINGS_PYTHON_TIME_H

#include "analyze/findings/rules.h"

/* Stretches of the run, and the tasks that had most of them. A zeroed one is empty. */
struct python_time {
    interval_array spans;
    struct top_tasks tasks;
    int64_t task_count;
};

/*
 * Adds the time of the samples that the filter lets through. With `on_path`, only that in which
 * their process held the critical path and no rule has explained it yet. False without memory.
 */
bool python_time_add(const struct evidence *evidence, const struct python_filter *filter,
                     bool on_path, struct python_time *time);

/* Keeps only what also lies in the other. False if memory ran out. */
bool python_time_keep_within(struct python_time *time, struct python_time *other);

/* A finding whose cost and saving are the time in which any of the stretches was under way. */
struct finding python_time_finding(struct python_time *time, enum finding_kind kind);

/* Marks as explained the segments of the path that lie mostly in the time of that finding. */
void python_time_explain(const struct evidence *evidence, const struct python_time *time);

/* The line with most of the time that the filter lets through; a zeroed one if there is none. */
bool python_top_line(const struct evidence *evidence, const struct python_filter *filter,
                     struct line_evidence *out);

/* Gives the finding the line that took most of the stalls, if one stands out. Zero or -ENOMEM. */
int name_line_of_idle_gpu(const struct evidence *evidence, const interval_array *stalls,
                          struct finding *finding);

static inline bool has_python(const struct evidence *evidence)
{
    return evidence->python->meanings != NULL;
}

#endif
