/* Chooses the rows of a task chart. It only reads the run, so it cannot change a total. */
#ifndef RUNCHART_TRANSFORM_PRUNE_PRUNE_H
#define RUNCHART_TRANSFORM_PRUNE_PRUNE_H

#include "analyze/tasks/order.h"

/* So few tasks are legible as they are. */
#define PRUNE_FEW_TASKS 24

enum row_kind {
    ROW_HEADING, /* the rank or host, in `track`, of the rows that follow; it has no tasks */
    ROW_TASKS,   /* one process or build step, or several like siblings */
    ROW_TRACK,   /* the spans of a thread or GPU stream */
    ROW_HIDDEN,  /* all that was pruned; last, if there is one */
};

struct row {
    enum row_kind kind;
    uint32_t depth; /* in the tree of rows */
    uint32_t track;
    size_t first, count; /* its part of `tasks`, which is in the order of tasks_sort */
};

/* Every task that was offered is in exactly one row. */
struct rows {
    ARRAY(struct row) list;
    id_array tasks;
    size_t hidden_count;
    size_t merged_count; /* of the tasks that share a ROW_TASKS with others */
};

struct prune_options {
    int64_t start_ns, end_ns; /* what the chart shows */
    bool keep_all;
    const uint32_t *pinned; /* tasks that get a row of their own, if they were offered */
    size_t pinned_count;
};

/* Lays out tasks that are in the order of tasks_sort. Zero or -ENOMEM; free the rows either way. */
int prune_tasks(const struct run *run, const uint32_t *tasks, size_t count,
                const struct prune_options *options, struct rows *out);
void rows_free(struct rows *rows);

/* Whether it is drawn in the lanes of its thread or stream, rather than in the tree. */
static inline bool task_is_traced(const struct task *task)
{
    return task->kind != TASK_PROCESS && task->kind != TASK_BUILD_STEP;
}

/* What like tasks have in common: a build step's category, or else the name. May be NULL. */
static inline const char *prune_likeness(const struct task *task)
{
    return task->kind == TASK_BUILD_STEP ? task->category : task->name;
}

#endif
