#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/array.h"

static struct quantity three_digits(double value, const char *unit)
{
    struct quantity result;
    double size = fabs(value);
    int decimals = size < 9.995 ? 2 : size < 99.95 ? 1 : 0;

    snprintf(result.text, sizeof(result.text), "%.*f%s", decimals, value, unit);
    return result;
}

struct quantity units_bytes(double bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    struct quantity result = {"n/a"};
    size_t unit = 0;

    if (!isfinite(bytes))
        return result;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    if (unit > 0)
        return three_digits(bytes, units[unit]);
    snprintf(result.text, sizeof(result.text), "%.0f B", bytes);
    return result;
}

struct quantity units_duration(int64_t ns)
{
    struct quantity result = {"0 s"};
    double size = fabs((double)ns);
    const char *sign = ns < 0 ? "-" : "";
    long long seconds = llround(size / 1e9), minutes = (seconds + 30) / 60;
    long long hours = (minutes + 30) / 60;

    if (ns == 0)
        return result;
    if (size < 1000)
        snprintf(result.text, sizeof(result.text), "%" PRId64 " ns", ns);
    else if (size < 999.5e3)
        result = three_digits((double)ns / 1e3, " µs");
    else if (size < 999.5e6)
        result = three_digits((double)ns / 1e6, " ms");
    else if (size < 99.95e9)
        result = three_digits((double)ns / 1e9, " s");
    else if (seconds < 3600)
        snprintf(result.text, sizeof(result.text), "%s%lldm %02llds", sign, seconds / 60,
                 seconds % 60);
    else if (hours < 48)
        snprintf(result.text, sizeof(result.text), "%s%lldh %02lldm", sign, minutes / 60,
                 minutes % 60);
    else
        snprintf(result.text, sizeof(result.text), "%s%lldd %02lldh", sign, hours / 24, hours % 24);
    return result;
}

struct quantity units_count(int64_t count)
{
    struct quantity result = {""};
    char digits[24];
    int length = snprintf(digits, sizeof(digits), "%" PRId64, count), used = 0;

    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            result.text[used++] = ',';
        result.text[used++] = digits[i];
    }
    return result;
}

struct quantity units_number(double value)
{
    struct quantity result = {"n/a"};

    if (!isfinite(value))
        return result;
    if (fabs(value) < 1e15 && (fabs(value) >= 99.95 || value == floor(value)))
        return units_count(llround(value));
    snprintf(result.text, sizeof(result.text), "%.3g", value);
    return result;
}
