/*
 * Streams valid JSON to a file, whatever bytes it is given: one that is not UTF-8 becomes the four
 * characters \xNN. `key` is NULL for an array's items and for the outermost value. Write errors
 * are the stream's: see ferror.
 */
#ifndef RUNCHART_BASE_JSON_WRITER_H
#define RUNCHART_BASE_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json_writer {
    FILE *out;
    int indent_depth; /* containers down to this depth put each item on a line; 0 for none */
    int depth;
    bool has_items;
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

void json_null(struct json_writer *json, const char *key);
void json_bool(struct json_writer *json, const char *key, bool value);
void json_string(struct json_writer *json, const char *key, const char *text); /* NULL: null */
void json_int(struct json_writer *json, const char *key, int64_t value);       /* UNKNOWN: null */
void json_double(struct json_writer *json, const char *key, double value);     /* NaN: null */

/* value / 10^decimals, exactly: 9 turns nanoseconds into seconds. UNKNOWN is null. */
void json_decimal(struct json_writer *json, const char *key, int64_t value, int decimals);

static inline void json_seconds(struct json_writer *json, const char *key, int64_t ns)
{
    json_decimal(json, key, ns, 9);
}

#endif
