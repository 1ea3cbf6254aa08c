/* Reads one side of a comparison: an input, or a folder or archive of repeats. */
#ifndef RUNCHART_CLI_REPEATS_H
#define RUNCHART_CLI_REPEATS_H

#include "cli/options/input.h"

/*
 * Gives a run for each repeat. The ranks of one job are joined into one, and so are sources of
 * different formats. What was left out is in the first run's warnings. Free `out` in any case.
 */
int repeats_load(const char *path, const struct import_settings *settings, struct imported *out,
                 struct error *err);

#endif
