/* --event: every view shows a run's first event, so the chosen one is made the first. */
#ifndef RUNCHART_IMPORT_CHOOSE_EVENT_H
#define RUNCHART_IMPORT_CHOOSE_EVENT_H

#include "model/run.h"

/* "cycles" also finds "cycles:u". Fails, listing the run's events, if it has no such one. */
int run_choose_event(struct run *run, const char *name, struct error *err);

#endif
