/* Prints the results of `runchart metrics`. Write errors are the stream's. */
#ifndef RUNCHART_REPORT_TEXT_METRICS_H
#define RUNCHART_REPORT_TEXT_METRICS_H

#include "analyze/series/selection.h"
#include "base/json_writer.h"
#include "report/text/table.h"

/* The caller sets the fields down to `colour`, and zeroes the rest. */
struct metrics_printer {
    FILE *out;
    bool raw;          /* every value, and no statistics */
    bool as_json;      /* otherwise a table, or with `raw`, lines of tab-separated values */
    const char *suite; /* with as_json: write fuchsiaperf.json for this test suite; or NULL */
    bool colour;

    size_t printed_count, unweighted_count; /* of series */
    struct json_writer json;
    struct table table;
};

void metrics_begin(struct metrics_printer *printer);

/* A series without a known reading prints nothing. These return zero or -ENOMEM. */
int metrics_print(struct metrics_printer *printer, const struct run *run,
                  const struct catalogue *catalogue, const struct selection *selection);

/* The GPU metric whose `count` values and times are in the two custom series of these names. */
int metrics_print_fuchsia_2025(struct metrics_printer *printer, const struct run *run,
                               const char *values_name, const char *times_name, size_t *count);
int metrics_end(struct metrics_printer *printer);

#endif
