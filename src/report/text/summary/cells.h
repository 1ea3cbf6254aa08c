/* The cells of a summary's tables. An unknown one is empty, so that a column of such is left out.
 */
#ifndef RUNCHART_REPORT_TEXT_SUMMARY_CELLS_H
#define RUNCHART_REPORT_TEXT_SUMMARY_CELLS_H

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "base/unknown.h"
#include "report/text/table.h"

#define SET_TITLES(table, ...) \
    memcpy((table)->titles, (const char *[TABLE_MAX_COLUMNS]){__VA_ARGS__}, sizeof((table)->titles))

static inline void duration_cell(struct table *table, int64_t ns)
{
    table_cell(table, known(ns) ? units_duration(ns).text : "");
}

static inline void bytes_cell(struct table *table, int64_t bytes)
{
    table_cell(table, known(bytes) ? units_bytes((double)bytes).text : "");
}

static inline void count_cell(struct table *table, int64_t count)
{
    table_cell(table, count > 0 ? units_count(count).text : "");
}

static inline void number_cell(struct table *table, const char *format, double value)
{
    if (isfinite(value))
        table_cellf(table, fabs(value) < 1e7 ? format : "%.2g", value);
    else
        table_cell(table, "");
}

static inline double ratio(int64_t part, int64_t whole)
{
    return whole > 0 ? known_to_double(part) / (double)whole : NAN;
}

#endif
