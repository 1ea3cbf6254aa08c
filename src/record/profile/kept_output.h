/* Where an external profiler's own output goes. */
#ifndef RUNCHART_RECORD_PROFILE_KEPT_OUTPUT_H
#define RUNCHART_RECORD_PROFILE_KEPT_OUTPUT_H

#include "record/profile/profiler.h"

/* Sets profiling->output to a name after the recording's that is not in use, and holds it. */
int kept_output_choose(struct profiling *profiling, struct error *err);

/* If it holds anything, masks its secrets, and puts its path and the command that shows it in the
 * recording. */
void kept_output_announce(struct profiling *profiling);

/* Removes it if it is empty, or is a file of a recording that never began. */
void kept_output_tidy(struct profiling *profiling);

#endif
