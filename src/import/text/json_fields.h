/* Streams the values at given places in JSON, and skips all else. */
#ifndef RUNCHART_IMPORT_TEXT_JSON_FIELDS_H
#define RUNCHART_IMPORT_TEXT_JSON_FIELDS_H

#include "import/text/json_reader.h"

struct json_fields {
    /* Up to 63, such as ".nodes[].id"; the first is NULL, as field 0 is none. */
    const char *const *paths;
    size_t count;

    /* Gets a value, or a container's start and later its JSON_END. Returns zero or a negative
     * errno. */
    int (*on_field)(void *context, int field, enum json_token token, struct json_text text);
    void *context;

    /* By field: another whose inner fields its container has too, or 0. May be NULL. */
    const uint8_t *same_as;
};

/* As json_read. */
int json_read_fields(struct input *in, const struct json_fields *fields, struct error *err);

/* NaN unless the token is a number, or a string that holds one. */
double json_number(enum json_token token, struct json_text text);

/* Whether the start of a file is an object, and shows the key as one of that object's own. */
bool json_head_has_key(const char *head, const char *key);

#endif
