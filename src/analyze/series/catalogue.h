/* The series of a run under the labels that `runchart metrics` gives them. */
#ifndef RUNCHART_ANALYZE_SERIES_CATALOGUE_H
#define RUNCHART_ANALYZE_SERIES_CATALOGUE_H

#include "model/run.h"

struct catalogue_entry {
    const struct run_series *series;
    const char *label; /* ASCII and distinct: "Gpu", or "Gpu1" where there are several */
};

struct catalogue {
    ARRAY(struct catalogue_entry) entries; /* GPU utilization first, then in the table's order */
    struct pool texts;
};

/* The series of single processes are left out unless asked for. Zero or -ENOMEM. */
int catalogue_build(const struct run *run, bool with_processes, struct catalogue *out);
void catalogue_free(struct catalogue *catalogue);

/* Whether the name, in any letter case, is the entry's label, or its metric's label or name. */
bool catalogue_matches(const struct catalogue_entry *entry, const char *name);

/* The unit of curve_from_series' values, which for a counter is that of a rate. */
const char *catalogue_unit(const struct series *series);

#endif
