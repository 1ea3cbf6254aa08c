/* Putting tasks in the order of time. The sorts return zero or -ENOMEM. */
#ifndef RUNCHART_ANALYZE_TASKS_ORDER_H
#define RUNCHART_ANALYZE_TASKS_ORDER_H

#include "model/run.h"

/* Orders task ids by start, then the longer first, then by id: a task before those inside it. */
int tasks_sort(const struct run *run, uint32_t *tasks, size_t count);

/* The same within each track, with the tracks in the order of their ids. */
int tasks_sort_by_track(const struct run *run, uint32_t *tasks, size_t count);

/* Every task's id, by start and then by id, for the caller to free. NULL if memory ran out. */
uint32_t *tasks_by_start(const struct run *run);

#endif
