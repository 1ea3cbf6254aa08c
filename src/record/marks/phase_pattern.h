/* Finds the lines of a command's output that begin a phase. */
#ifndef RUNCHART_RECORD_MARKS_PHASE_PATTERN_H
#define RUNCHART_RECORD_MARKS_PHASE_PATTERN_H

#include <regex.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Of a longer line, the start is matched. */
enum {
    PHASE_LINE_BYTES = 4096
};

struct phase_pattern {
    regex_t whole;
    regex_t filter; /* tells in one pass whether a line matches, where `whole` tries each start */
    bool has_filter;
};

/* A POSIX extended expression, in which \d also stands for a digit. */
int phase_pattern_compile(struct phase_pattern *pattern, const char *text, struct error *err);
void phase_pattern_free(struct phase_pattern *pattern);

/* Reads one stream. Set the first three members, and zero the rest. */
struct line_scanner {
    const struct phase_pattern *pattern;
    /* The name is the first bracketed group, or else the line, without colour codes. */
    void (*found)(void *context, const char *name, int64_t time_ns);
    void *context;

    char line[PHASE_LINE_BYTES + 1];
    size_t size, tried_size;
    int64_t matched_ns; /* since when the unfinished line has matched, or 0 */
    bool may_grow;      /* that match reaches the end of what there is */
    bool is_reported;
    enum {
        SCAN_TEXT,
        SCAN_ESCAPE,
        SCAN_SEQUENCE
    } state;
};

/*
 * Takes bytes that were written at now_ns. A carriage return also ends a line. A phase begins when
 * its line first matches, but is reported only once its name is certain.
 */
void line_scanner_read(struct line_scanner *scanner, const char *bytes, size_t size,
                       int64_t now_ns);

/* Reports an unfinished line that has matched for a while. Returns when to call it next. */
int64_t line_scanner_serve(struct line_scanner *scanner, int64_t now_ns);

#endif
