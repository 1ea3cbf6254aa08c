/* Makes one finished run of several sources. *out is NULL after an error. */
#ifndef RUNCHART_LOAD_JOIN_H
#define RUNCHART_LOAD_JOIN_H

#include "import/import.h"
#include "transform/merge/merge.h"

/* A single source is taken from the list as it is. Several get the format of the first. */
int join_sources(struct imported *sources, struct run **out, struct error *err);

/* Merges even a single source, with corrections to the hosts' clocks. */
int join_ranks(const struct imported *sources, const struct merge_offset *offsets,
               size_t offset_count, struct run **out, struct error *err);

/* Writes a joined run as a recording, whole or not at all. */
int join_save(const struct run *run, const char *path, struct error *err);

#endif
