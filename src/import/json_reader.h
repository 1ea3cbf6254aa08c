/*
 * Streams JSON as tokens. It also takes what real writers get wrong: NaN and infinities, which
 * become null, a missing value, a comma before a closing bracket, and text that is not UTF-8.
 */
#ifndef RUNCHART_IMPORT_JSON_READER_H
#define RUNCHART_IMPORT_JSON_READER_H

#include "import/input.h"

enum json_token {
    JSON_KEY,
    JSON_STRING,
    JSON_NUMBER,
    JSON_LITERAL, /* true, false or null */
    JSON_OBJECT,
    JSON_ARRAY,
    JSON_END, /* of either */
};

struct json_text {
    const char *bytes; /* without a NUL; valid during the call */
    size_t size;
};

struct json_reader {
    /* `depth` counts the containers around the token. A negative errno stops the reading. */
    int (*on_token)(struct json_reader *reader, enum json_token token, struct json_text text,
                    size_t depth);

    /* The handler sets this on JSON_KEY to get no tokens of the value, or of a container just
     * begun. */
    bool skip;
};

/* Reads to the end. JSON that stops early marks the input as cut, and is no error. */
int json_read(struct input *in, struct json_reader *reader, struct error *err);

#define json_is(text, literal)             \
    ((text).size == sizeof(literal) - 1 && \
     memcmp((text).bytes, (literal), sizeof(literal) - 1) == 0)

#endif
