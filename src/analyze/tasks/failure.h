/* The step that failed a run, among all those that failed without harm. */
#ifndef RUNCHART_ANALYZE_TASKS_FAILURE_H
#define RUNCHART_ANALYZE_TASKS_FAILURE_H

#include "analyze/tasks/family.h"
#include "analyze/tasks/steps.h"

/* The deepest failed task whose failure reached the command. NO_ID if the run did not fail. */
uint32_t failure_find(const struct family *family, const struct steps *steps);

#endif
