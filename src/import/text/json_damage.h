/* Finds the ends of a JSON value that its writer spoiled, as by not escaping a string. */
#ifndef RUNCHART_IMPORT_TEXT_JSON_DAMAGE_H
#define RUNCHART_IMPORT_TEXT_JSON_DAMAGE_H

#include <stdbool.h>

/* The byte after the quote that opens the value in which `at` lies; NULL if it lies in none. */
const char *json_string_start(const char *start, const char *at);

/*
 * The first quote from `at` on that is followed by what may follow a value there. NULL if another
 * object or the end comes first.
 */
const char *json_string_end(const char *at, const char *end, bool in_array);

/* The comma or brace that ends an object's member. NULL if a string or a container comes first. */
const char *json_member_end(const char *at, const char *end);

/* The last comma that a string or an object follows, or else `end`: a cut there splits no string.
 */
const char *json_last_break(const char *start, const char *end);

#endif
