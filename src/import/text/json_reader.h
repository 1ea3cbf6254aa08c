/*
 * Streams JSON as tokens. It also takes what real writers get wrong: NaN and infinities, which
 * become null, a missing value, a comma before a closing bracket, and text that is not UTF-8.
 */
#ifndef RUNCHART_IMPORT_TEXT_JSON_READER_H
#define RUNCHART_IMPORT_TEXT_JSON_READER_H

#include "import/source/input.h"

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

    /*
     * For formats whose items refer to each other by position, so that none can be dropped. With a
     * warning, an unescaped string is taken up to its first quote, and an unreadable member as
     * null.
     */
    bool mends_values;

    /* The handler sets this on JSON_KEY to get no tokens of the value, or of a container just
     * begun. */
    bool skip;

    /*
     * The handler sets `pause` on the JSON_END of a list's item. Then on_pause is called with the
     * input just after the item, and may take further whole items, each with the comma before it.
     */
    bool pause;
    int (*on_pause)(struct json_reader *reader, struct input *in);

    /*
     * Optional. Called at syntax that cannot be mended, with the error described, and with the
     * fault `ahead` bytes into the input. It may skip to the start of a member of one of the *depth
     * open containers, and lowers *depth to that one's. After the outermost value *depth is 0, and
     * 1 opens that value again.
     */
    int (*on_damage)(struct json_reader *reader, size_t ahead, size_t *depth);
};

/* What follows the comments or the Markdown fence that may come before the JSON. */
const char *json_skip_remarks(const char *text);

/* Reads to the end. JSON that stops early marks the input as cut, and is no error. */
int json_read(struct input *in, struct json_reader *reader, struct error *err);

/*
 * Replaces a string, with its quotes, by what it stands for, until the next call. *unescaper starts
 * as NULL. False if the string is not valid or memory ran out.
 */
struct json_unescaper;
bool json_unescape(struct json_unescaper **unescaper, struct json_text *text);
void json_unescaper_free(struct json_unescaper *unescaper);

#define json_is(text, literal)             \
    ((text).size == sizeof(literal) - 1 && \
     memcmp((text).bytes, (literal), sizeof(literal) - 1) == 0)

#endif
