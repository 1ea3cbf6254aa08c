/* Finds the lines of a command's output that begin a phase. */
#ifndef RUNCHART_RECORD_MARKS_PHASE_PATTERN_H
#define RUNCHART_RECORD_MARKS_PHASE_PATTERN_H

#include <regex.h>
#include <stdbool.h>

#include "base/error.h"

enum {
    PHASE_LINE_BYTES = 4096
}; /* of a longer line, the start is matched */

/* A zeroed one is at the start of a line. */
struct line_scanner {
    char line[PHASE_LINE_BYTES + 1];
    size_t size;
    enum {
        SCAN_TEXT,
        SCAN_ESCAPE,
        SCAN_SEQUENCE
    } state;
};

/* A POSIX extended expression, in which \d also stands for a digit. Release it with regfree. */
int phase_pattern_compile(regex_t *pattern, const char *text, struct error *err);

/*
 * Calls `found` for each matching line that the bytes complete, without its colour codes. The name
 * is the first bracketed group, or else the line. A carriage return also ends a line.
 */
void phase_pattern_scan(const regex_t *pattern, struct line_scanner *scanner, const char *bytes,
                        size_t size, void (*found)(void *context, const char *name), void *context);

#endif
