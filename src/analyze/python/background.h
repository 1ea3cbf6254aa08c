/* Lines that wait beside the run's work, like a heartbeat's or an idle listener's. */
#ifndef RUNCHART_ANALYZE_PYTHON_BACKGROUND_H
#define RUNCHART_ANALYZE_PYTHON_BACKGROUND_H

#include "analyze/python/lines.h"

/* Whether the run was held up by something else while the line waited. */
bool python_line_is_background(const struct path *path, const struct python_stack_meaning *meanings,
                               const struct python_line_total *total);

#endif
