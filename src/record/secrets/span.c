#include "record/secrets/span.h"

#include <strings.h>

/* Enough for four levels of quoting. */
enum {
    MOST_BACKSLASHES = 15
};

void found_add(struct found_secrets *found, struct span secret)
{
    if (secret.at < secret.end && !ARRAY_PUSH(&found->spans, secret))
        found->failed = true;
}

const char *skip_to(const char *at, const char *end, const char *stops)
{
    while (at < end && !is_one_of(*at, stops))
        at++;
    return at;
}

const char *skip_over(const char *at, const char *end, const char *set)
{
    while (at < end && is_one_of(*at, set))
        at++;
    return at;
}

const char *skip_name(const char *at, const char *end)
{
    while (at < end && is_name_byte(*at))
        at++;
    return at;
}

const char *span_find(struct span span, const char *text)
{
    return memmem(span.at, span_length(span), text, strlen(text));
}

bool span_starts_with(struct span span, const char *prefix)
{
    return span_length(span) >= strlen(prefix) && memcmp(span.at, prefix, strlen(prefix)) == 0;
}

static bool is_listed(struct span span, const char *list,
                      int (*compare)(const char *, const char *, size_t))
{
    for (const char *word = list, *next; *word; word = next + (*next == ' ')) {
        next = word + strcspn(word, " ");
        bool wild_start = *word == '*', wild_end = next[-1] == '*';
        size_t length = (size_t)(next - word) - (wild_start || wild_end);

        if ((wild_start || wild_end ? span_length(span) >= length : span_length(span) == length) &&
            compare(wild_start ? span.end - length : span.at, word + wild_start, length) == 0)
            return true;
    }
    return false;
}

bool span_in(struct span span, const char *list)
{
    return is_listed(span, list, strncmp);
}

bool span_in_any_case(struct span span, const char *list)
{
    return is_listed(span, list, strncasecmp);
}

struct span quote_at(const char *at, const char *end)
{
    const char *mark = at;

    while (mark < end && *mark == '\\' && mark - at < MOST_BACKSLASHES)
        mark++;
    return (struct span){at, mark < end && (*mark == '"' || *mark == '\'') ? mark + 1 : at};
}

bool quotes_match(struct span a, struct span b)
{
    return span_length(a) == span_length(b) && a.at < a.end && a.end[-1] == b.end[-1];
}

const char *quote_close(struct span opening, const char *end)
{
    size_t length = span_length(opening);

    for (const char *at = opening.end; at < end;) {
        struct span mark = quote_at(at, end);

        /* At this depth an escaped backslash takes twice as many bytes as the mark does. */
        if (mark.at < mark.end && mark.end[-1] == opening.end[-1] &&
            (span_length(mark) % (2 * length) == length || (length == 1 && *opening.at == '\'')))
            return mark.end - length;
        at = MAX(mark.end, at + 1);
    }
    return end;
}

const char *shell_word_end(const char *at, const char *end)
{
    const char *start = at;

    while (at < end && !is_one_of(*at, BLANKS)) {
        struct span quote = quote_at(at, end);
        const char *close = span_length(quote) == 1 ? quote_close(quote, end) : end;

        at = close < end ? close + 1 : at + 1 + (*at == '\\' && at + 1 < end);
    }
    while (at > start && is_one_of(at[-1], ";&|"))
        at--;
    return at;
}
