#include "import/text/numbers.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "model/records.h"

enum {
    LARGEST_EXPONENT = 400,
    SAFE_DIGITS = 18, /* that stay below TIME_LIMIT_NS */
};

static size_t count_digits(const char *at, const char *end)
{
    const char *start = at;

    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return (size_t)(at - start);
}

/* Reads what follows the digits: nothing, or an exponent. */
static bool parse_exponent(const char *at, const char *end, int *exponent)
{
    *exponent = 0;
    if (at == end)
        return true;
    if ((*at++ | 0x20) != 'e' || at == end)
        return false;
    int sign = *at == '-' ? -1 : 1;
    at += *at == '-' || *at == '+';
    if (at == end || count_digits(at, end) != (size_t)(end - at))
        return false;
    for (; at < end && abs(*exponent) < LARGEST_EXPONENT; at++)
        *exponent = *exponent * 10 + sign * (*at - '0');
    return true;
}

/* Takes up to *wanted digits, and lowers that by how many it took. */
static inline bool append_digits(int64_t *value, const char *digits, size_t count, int64_t *wanted)
{
    int64_t taken = CLAMP(*wanted, 0, (int64_t)count), result = *value;

    for (int64_t i = 0; i < taken; i++) {
        if (result >= TIME_LIMIT_NS / 10)
            return false;
        result = result * 10 + (digits[i] - '0');
    }
    *value = result;
    *wanted -= taken;
    return true;
}

/* Most numbers are a few digits, with no more decimals than are wanted. */
static bool parse_plain(const char *text, size_t size, int decimals, int64_t *out)
{
    const char *at = text, *end = text + size;
    int64_t value = 0;

    if (size == 0 || size > SAFE_DIGITS || decimals < 0)
        return false;
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        value = value * 10 + (*at - '0');
    if (at == text || at - text + decimals > SAFE_DIGITS)
        return false;
    if (at < end && *at == '.')
        for (at++; at < end && decimals > 0 && *at >= '0' && *at <= '9'; at++, decimals--)
            value = value * 10 + (*at - '0');
    for (; decimals > 0; decimals--)
        value *= 10;
    if (at == end)
        *out = value;
    return at == end;
}

static bool parse_any(const char *text, size_t size, int decimals, int64_t *out)
{
    const char *end = text + size;
    bool negative = size > 0 && *text == '-';
    const char *whole = text + (negative || (size > 0 && *text == '+'));
    size_t whole_count = count_digits(whole, end);
    const char *fraction = whole + whole_count;
    int64_t value = 0;
    int exponent;

    fraction += fraction < end && *fraction == '.';
    size_t count = whole_count + count_digits(fraction, end);
    if (count == 0 || !parse_exponent(fraction + (count - whole_count), end, &exponent))
        return false;

    int64_t wanted = (int64_t)whole_count + exponent + decimals;
    if (!append_digits(&value, whole, whole_count, &wanted) ||
        !append_digits(&value, fraction, count - whole_count, &wanted))
        return false;
    for (; wanted > 0 && value != 0; wanted--) {
        if (value >= TIME_LIMIT_NS / 10)
            return false;
        value *= 10;
    }
    *out = negative ? -value : value;
    return true;
}

bool number_parse_fixed(const char *text, size_t size, int decimals, int64_t *out)
{
    return parse_plain(text, size, decimals, out) || parse_any(text, size, decimals, out);
}

bool number_scan_seconds(const char **cursor, int64_t *ns)
{
    const char *start = *cursor + strspn(*cursor, " \t");
    size_t size = strcspn(start, " \t");

    if (!number_parse_fixed(start, size, 9, ns))
        return false;
    *cursor = start + size;
    return true;
}

size_t number_scan_doubles(const char **cursor, double *out, size_t count)
{
    size_t found = 0;

    for (; found < count; found++) {
        char *end;
        double value = strtod(*cursor, &end);
        if (end == *cursor || !isfinite(value) || (*end && *end != ' ' && *end != '\t'))
            break;
        out[found] = value;
        *cursor = end;
    }
    return found;
}

bool number_scale(int64_t value, int64_t factor, int64_t *out)
{
    if (value < 0 || value > TIME_LIMIT_NS / factor)
        return false;
    *out = value * factor;
    return true;
}
