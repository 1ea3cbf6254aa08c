/* The checks that every format of profile needs, made on the run that it was read into. */
#ifndef RUNCHART_IMPORT_IMPOSSIBLE_SAMPLES_H
#define RUNCHART_IMPORT_IMPOSSIBLE_SAMPLES_H

#include "model/run.h"

/*
 * Before run_finish: takes impossible times off the stack samples and off the run's span, and
 * leaves out the samples of impossible weight, with warnings that name the file.
 */
int run_leave_out_impossible_samples(struct run *run, const char *name, struct error *err);

#endif
