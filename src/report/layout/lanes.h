/* Laying tasks side by side in few lanes. Each function returns zero or -ENOMEM. */
#ifndef RUNCHART_REPORT_LAYOUT_LANES_H
#define RUNCHART_REPORT_LAYOUT_LANES_H

#include "analyze/tasks/order.h"

/*
 * Gives each of the sorted tasks the lowest lane that is free at its start, in lanes[0..count).
 * No fewer lanes would do, and for nested spans the lane is the depth.
 */
int lanes_pack(const struct run *run, const uint32_t *tasks, size_t count, uint32_t *lanes,
               uint32_t *lane_count);

/*
 * Lanes for every task of the run, counted from 0 on each track, in which two tasks overlap only
 * if one is the other's ancestor and contains it. `order` gets the ids by track and then as
 * tasks_sort has them; `lanes` is indexed by id. The caller frees both.
 */
int lanes_nest(const struct run *run, id_array *order, id_array *lanes);

#endif
