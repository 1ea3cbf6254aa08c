/* Numbers as logs and traces write them. Each returns false, leaving *out alone, on bad text. */
#ifndef RUNCHART_IMPORT_TEXT_NUMBERS_H
#define RUNCHART_IMPORT_TEXT_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * The decimal number that is all of the text, times 10^decimals, cut to a whole number. It is
 * exact, where a double would lose the nanoseconds of a Unix time. Fails beyond TIME_LIMIT_NS.
 */
bool number_parse_fixed(const char *text, size_t size, int decimals, int64_t *out);

/* Skips blanks, reads a number of seconds up to the next blank, and moves *cursor past it. */
bool number_scan_seconds(const char **cursor, int64_t *ns);

/* Reads up to `count` finite numbers that blanks separate, and returns how many there were. */
size_t number_scan_doubles(const char **cursor, double *out, size_t count);

/* value × factor, for a value that is not negative and a product within TIME_LIMIT_NS. */
bool number_scale(int64_t value, int64_t factor, int64_t *out);

#endif
