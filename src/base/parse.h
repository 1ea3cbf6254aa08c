/* Numbers from text, whatever the locale. Each returns false, leaving *out alone, on bad text. */
#ifndef RUNCHART_BASE_PARSE_H
#define RUNCHART_BASE_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The whole text must be the value. */
bool parse_int(const char *text, int64_t *out);
bool parse_double(const char *text, double *out);   /* finite, decimal */
bool parse_duration(const char *text, int64_t *ns); /* "1.5", "100ms", "2m"; not negative */
bool parse_size(const char *text, int64_t *bytes);  /* "512", "64k", "1.5GiB", "2GB" (10^9) */

/* Skips blanks, reads a decimal integer, and moves *cursor past it. Fails on overflow. */
bool scan_int(const char **cursor, int64_t *out);

/* Reads up to `count` integers as scan_int does, and returns how many there were. */
size_t scan_ints(const char **cursor, int64_t *out, size_t count);

/* Moves *cursor past `count` blank-separated words of the current line. */
void scan_skip_words(const char **cursor, size_t count);

/* The first integer after `key`, which must begin a line: "MemTotal:" in /proc/meminfo. */
bool scan_keyed_int(const char *text, const char *key, int64_t *out);

#endif
