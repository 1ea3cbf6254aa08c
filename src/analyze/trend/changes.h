/* The levels and changes of each figure of a trend. */
#ifndef RUNCHART_ANALYZE_TREND_CHANGES_H
#define RUNCHART_ANALYZE_TREND_CHANGES_H

#include "analyze/trend/trend.h"

/* The runs must be sorted, and have their pools. Zero or -ENOMEM. */
int changes_find(struct trend *trend, const limit_array *limits);

#endif
