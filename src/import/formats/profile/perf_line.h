/*
 * One line of `perf script`. A sample's own line has these fields, of which any may be missing:
 *
 *     NAME PID[/TID] [CPU] MODE DATE SECONDS: PERIOD EVENT: ... ADDRESS FUNCTION (MODULE) ...
 *
 * perf pads a pid to 5 or 7 columns, a period to 10 and an address to 16, which tells them apart
 * where no time or event stands between them.
 */
#ifndef RUNCHART_IMPORT_FORMATS_PROFILE_PERF_LINE_H
#define RUNCHART_IMPORT_FORMATS_PROFILE_PERF_LINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct perf_word {
    const char *text;
    size_t length;
    size_t width; /* with the blanks before it */
};

/* What is missing is empty or UNKNOWN. */
struct perf_line {
    struct perf_word program, event;
    int64_t pid, time_ns, period;
    size_t time_decimals;
    struct perf_word address; /* of the sampled instruction */
    struct perf_word frame;   /* what follows that: "FUNCTION+0x1f (MODULE)" */
};

/* The text ends at a NUL or a newline. */
struct perf_line perf_line_parse(const char *text);

/* What follows the address that begins the text, or NULL if it does not begin with one. */
const char *perf_after_address(const char *text);

#endif
