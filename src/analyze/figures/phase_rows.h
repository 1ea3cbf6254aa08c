/* Lays phases out in rows for a timeline. */
#ifndef RUNCHART_ANALYZE_FIGURES_PHASE_ROWS_H
#define RUNCHART_ANALYZE_FIGURES_PHASE_ROWS_H

#include "analyze/figures/phases.h"

/*
 * Sets each phase's `row`. A row has the phases of one track, thread and depth, and no two of them
 * overlap. Rows are numbered by track and thread, as those first appear, and then by depth. Zero or
 * -ENOMEM.
 */
int phase_rows_assign(phase_array *phases);

#endif
