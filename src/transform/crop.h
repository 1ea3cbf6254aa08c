/* Cutting a run down to a window, so that no view needs to know about --from and --to. */
#ifndef RUNCHART_TRANSFORM_CROP_H
#define RUNCHART_TRANSFORM_CROP_H

#include "model/run.h"

/*
 * Makes a finished run what it would be if only from..to had been recorded; either may be UNKNOWN.
 * Times keep their origin, so outcome.start_ns becomes `from`. Tasks outside go, which changes ids.
 * A task that crosses an edge is clipped, and its totals are those of its series, or else prorated
 * and flagged as estimates. Fails with -EINVAL, and changes nothing, if the window misses the run
 * or the run has no timeline. After -ENOMEM the run can only be freed.
 */
int run_crop(struct run *run, int64_t from_ns, int64_t to_ns, struct error *err);

#endif
