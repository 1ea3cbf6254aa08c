/* Tells a run that was given twice, as when a pattern matches a copy, from one that is alike. */
#ifndef RUNCHART_TRANSFORM_MERGE_COPIES_H
#define RUNCHART_TRANSFORM_MERGE_COPIES_H

#include "model/run.h"

/* The runs that have been seen. A zeroed one is empty. */
struct known_runs {
    ARRAY(const char *) names;
    struct map run_by_command; /* for each recorded command, also those inside a merged run */
};

/*
 * Sets *original to the name of an earlier run that holds all that this one does, or to NULL. A run
 * without a wall clock is never a copy. `name` must last as long as `runs`. Zero or -ENOMEM.
 */
int known_runs_add(struct known_runs *runs, const struct run *run, const char *name,
                   const char **original);
void known_runs_free(struct known_runs *runs);

#endif
