/* The bounds of a peak of memory that is an estimate. */
#ifndef RUNCHART_ANALYZE_FIGURES_PEAK_BOUNDS_H
#define RUNCHART_ANALYZE_FIGURES_PEAK_BOUNDS_H

#include "analyze/figures/totals.h"

/*
 * Gives totals that have their peak its bounds, or UNKNOWN where it is no estimate or they cannot
 * be told. The peak of a window or of a merged run may turn out to be an estimate only here.
 */
void peak_bounds_find(const struct run *run, const struct timeline *timeline,
                      struct totals *totals);

#endif
