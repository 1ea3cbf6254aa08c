/* A stretch of an argument, which need not end in a NUL. */
#ifndef RUNCHART_RECORD_SECRETS_SPAN_H
#define RUNCHART_RECORD_SECRETS_SPAN_H

#include <ctype.h>
#include <string.h>

#include "base/array.h"

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

struct span {
    const char *at, *end;
};

/* The secrets that were found, in any order. They may overlap. A zeroed one is empty. */
struct found_secrets {
    ARRAY(struct span) spans;
    bool failed; /* memory ran out */
};

static inline size_t span_length(struct span span)
{
    return (size_t)(span.end - span.at);
}

static inline bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static inline bool is_name_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

void found_add(struct found_secrets *found, struct span secret);

/* These return `end` if nothing stops them. */
const char *skip_to(const char *at, const char *end, const char *stops);
const char *skip_over(const char *at, const char *end, const char *set);
const char *skip_name(const char *at, const char *end);

/* Where the text first occurs in the span, or NULL. */
const char *span_find(struct span span, const char *text);
bool span_starts_with(struct span span, const char *prefix);

/* Whether it is one of a list of words with blanks between them. A * at either end of one is wild.
 */
bool span_in(struct span span, const char *list);
bool span_in_any_case(struct span span, const char *list);

/*
 * The quotation mark at `at`, with the backslashes before it that tell how deep it is nested, as in
 * JSON within JSON. Empty if there is none.
 */
struct span quote_at(const char *at, const char *end);
bool quotes_match(struct span a, struct span b);

/* Where the mark that closes `opening` begins, or `end`. */
const char *quote_close(struct span opening, const char *end);

/* Where the shell word that `at` is in ends, before any operator at its end; at most at `end`. */
const char *shell_word_end(const char *at, const char *end);

#endif
