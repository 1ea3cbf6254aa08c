/* A trend as a picture: a chart for each figure, with a dot for each run. */
#ifndef RUNCHART_REPORT_PICTURE_TREND_H
#define RUNCHART_REPORT_PICTURE_TREND_H

#include <stdio.h>

#include "analyze/trend/trend.h"
#include "report/picture/picture.h"

/* `with_heading` puts the title and the latest changes above the charts. */
int trend_draw(const struct trend *trend, enum picture_format format, bool with_heading, FILE *out,
               struct error *err);

#endif
