/* The figures that are compared, and their changes, as people read them. */
#ifndef RUNCHART_REPORT_WORDING_MEASURE_H
#define RUNCHART_REPORT_WORDING_MEASURE_H

#include "analyze/compare/compare.h"
#include "base/units.h"

struct quantity measure_text(enum measure measure, double value);

/* "+1.20 s" */
struct quantity change_amount_text(enum measure measure, const struct change *change);

/* Empty where there is no change, or no base to measure it by. */
struct quantity change_percent_text(const struct change *change);

/* Times are in seconds, as in all of the program's JSON. */
static inline double measure_for_json(enum measure measure, double value)
{
    return measure_info(measure)->unit == UNIT_NANOSECONDS ? value / 1e9 : value;
}

#endif
