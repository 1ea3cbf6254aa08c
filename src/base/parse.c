#include "base/parse.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

struct suffix {
    const char *text;
    double factor;
};

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

bool scan_int(const char **cursor, int64_t *out)
{
    const char *at = *cursor;
    int64_t value = 0;

    while (is_blank(*at))
        at++;
    bool negative = *at == '-';
    at += negative || *at == '+';
    if (*at < '0' || *at > '9')
        return false;
    for (; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *at - '0', &value))
            return false;
    *out = negative ? -value : value;
    *cursor = at;
    return true;
}

size_t scan_ints(const char **cursor, int64_t *out, size_t count)
{
    size_t found = 0;

    while (found < count && scan_int(cursor, &out[found]))
        found++;
    return found;
}

void scan_skip_words(const char **cursor, size_t count)
{
    const char *at = *cursor;

    for (; count > 0; count--) {
        while (is_blank(*at))
            at++;
        while (*at && *at != '\n' && !is_blank(*at))
            at++;
    }
    *cursor = at;
}

bool scan_keyed_int(const char *text, const char *key, int64_t *out)
{
    for (const char *at = text; (at = strstr(at, key)); at++) {
        const char *value = at + strlen(key);
        if ((at == text || at[-1] == '\n') && scan_int(&value, out))
            return true;
    }
    return false;
}

bool parse_int(const char *text, int64_t *out)
{
    int64_t value;

    if (!scan_int(&text, &value) || *text)
        return false;
    *out = value;
    return true;
}

/* runchart never changes LC_NUMERIC, so strtod's decimal mark is the point. */
static bool scan_double(const char **cursor, double *out)
{
    char *end;

    *out = strtod(*cursor, &end);
    size_t length = (size_t)(end - *cursor);
    if (length == 0 || strspn(*cursor, " \t+-.0123456789eE") < length || !isfinite(*out))
        return false;
    *cursor = end;
    return true;
}

bool parse_double(const char *text, double *out)
{
    double value;

    if (!scan_double(&text, &value) || *text)
        return false;
    *out = value;
    return true;
}

static bool parse_scaled(const char *text, const struct suffix *suffixes, size_t count,
                         int64_t *out)
{
    double value;

    if (!scan_double(&text, &value) || value < 0)
        return false;
    text += *text == ' ';
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(text, suffixes[i].text) == 0 && value * suffixes[i].factor < 0x1p61) {
            *out = llround(value * suffixes[i].factor);
            return true;
        }
    }
    return false;
}

bool parse_duration(const char *text, int64_t *ns)
{
    static const struct suffix suffixes[] = {
        {"", 1e9},   {"ns", 1},     {"us", 1e3},   {"ms", 1e6},    {"s", 1e9},
        {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9},
    };

    return parse_scaled(text, suffixes, COUNT_OF(suffixes), ns);
}

bool parse_size(const char *text, int64_t *bytes)
{
    static const struct suffix suffixes[] = {
        {"", 1},       {"b", 1},        {"k", 0x1p10},   {"kib", 0x1p10}, {"kb", 1e3},
        {"m", 0x1p20}, {"mib", 0x1p20}, {"mb", 1e6},     {"g", 0x1p30},   {"gib", 0x1p30},
        {"gb", 1e9},   {"t", 0x1p40},   {"tib", 0x1p40}, {"tb", 1e12},
    };

    return parse_scaled(text, suffixes, COUNT_OF(suffixes), bytes);
}
