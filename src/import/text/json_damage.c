#include "import/text/json_damage.h"

#include <ctype.h>
#include <string.h>

const char *json_string_start(const char *start, const char *at)
{
    while (at > start && (at[-1] != '"' || (at - 1 > start && at[-2] == '\\')))
        at--;
    const char *before = at - (at > start);

    while (before > start && isspace((unsigned char)before[-1]))
        before--;
    return before > start && (before[-1] == ':' || before[-1] == ',' || before[-1] == '[') ? at
                                                                                           : NULL;
}

static const char *after_spaces(const char *at, const char *end)
{
    while (at < end && isspace((unsigned char)*at))
        at++;
    return at;
}

static bool is_key(const char *at, const char *end)
{
    const char *close = *at == '"' ? memchr(at + 1, '"', (size_t)(end - at - 1)) : NULL;

    return close && (at = after_spaces(close + 1, end)) < end && *at == ':';
}

static bool follows_value(const char *at, const char *end, bool in_array)
{
    if ((at = after_spaces(at, end)) == end)
        return false;
    const char *next = after_spaces(at + 1, end);

    if (*at == (in_array ? ']' : '}'))
        return next == end || *next == ',' || *next == ']' || *next == '}';
    return *at == ',' && next < end && (in_array ? *next == '"' : is_key(next, end));
}

const char *json_string_end(const char *at, const char *end, bool in_array)
{
    for (; at < end; at++) {
        if (*at == '"' && follows_value(at + 1, end, in_array))
            return at;
        const char *next = *at == '{' ? after_spaces(at + 1, end) : end;

        if (next < end && is_key(next, end))
            break;
    }
    return NULL;
}

const char *json_member_end(const char *at, const char *end)
{
    for (; at < end && *at != '"' && *at != '{' && *at != '[' && *at != ']'; at++) {
        const char *next = *at == ',' ? after_spaces(at + 1, end) : end;

        if (*at == '}' || (next < end && is_key(next, end)))
            return at;
    }
    return NULL;
}

/* A text that ends in a quote makes its closing quote open a string that holds the comma. */
static bool follows_two_quotes(const char *start, const char *at)
{
    while (at > start && (isspace((unsigned char)at[-1]) || at[-1] == '}'))
        at--;
    return at - start >= 2 && at[-1] == '"' && at[-2] == '"';
}

const char *json_last_break(const char *start, const char *end)
{
    for (const char *at = end; at-- > start;) {
        const char *next = *at == ',' ? after_spaces(at + 1, end) : NULL;

        if (next && (next == end || *next == '"' || *next == '{') && !follows_two_quotes(start, at))
            return at;
    }
    return end;
}
