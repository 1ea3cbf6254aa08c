/* Tells the failures that mattered from those that a parent expected, such as a configure probe's.
 */
#ifndef RUNCHART_ANALYZE_TASKS_HARMLESS_H
#define RUNCHART_ANALYZE_TASKS_HARMLESS_H

#include "analyze/tasks/steps.h"

/*
 * By task, whether it is a process that failed without crashing and without failing the command.
 * `failure` is as failure_find gives it. The caller frees the array; NULL if memory ran out.
 */
bool *harmless_failures(const struct steps *steps, uint32_t failure);

#endif
