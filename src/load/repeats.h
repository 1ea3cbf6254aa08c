/* Reads one side of a comparison: an input, or a folder or archive of repeats. */
#ifndef RUNCHART_LOAD_REPEATS_H
#define RUNCHART_LOAD_REPEATS_H

#include "load/load.h"

/*
 * Gives a cropped run for each repeat. The ranks of one job are joined into one, and so are sources
 * of different formats. What was left out is in the runs' warnings. Free `out` in any case.
 */
int load_repeats(const char *path, const struct load_options *options, struct imported *out,
                 struct error *err);

/* Fills `names` with what a folder holds; with nothing for any other path, or for one run's folder.
 */
int load_list_repeats(const char *path, struct imported *entries, struct error *err);

/* Whether the path can be read only once. */
bool load_is_pipe(const char *path);

#endif
