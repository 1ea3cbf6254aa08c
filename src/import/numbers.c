#include "import/numbers.h"

#include <stdlib.h>
#include <string.h>

#include "model/records.h"

enum {
    LARGEST_EXPONENT = 400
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

bool number_parse_fixed(const char *text, size_t size, int decimals, int64_t *out)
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

    for (int64_t i = 0; i < (int64_t)whole_count + exponent + decimals; i++) {
        size_t at = (size_t)i;
        int digit = at >= count ? '0' : at < whole_count ? whole[at] : fraction[at - whole_count];
        if (value > TIME_LIMIT_NS / 10 - 1)
            return false;
        value = value * 10 + (digit - '0');
    }
    *out = negative ? -value : value;
    return true;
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
