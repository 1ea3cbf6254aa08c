/* A run's stack samples as a flame graph. */
#ifndef RUNCHART_REPORT_PICTURE_FLAME_H
#define RUNCHART_REPORT_PICTURE_FLAME_H

#include <stdio.h>

#include "analyze/summary/summary.h"
#include "report/picture/picture.h"

/* Fails with -EINVAL if there are no samples. */
int flame_draw(const struct summary *summary, const struct picture_options *options, FILE *out,
               struct error *err);

#endif
