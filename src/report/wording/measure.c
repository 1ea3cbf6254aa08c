#include "report/wording/measure.h"

#include <stdio.h>

struct quantity measure_text(enum measure measure, double value)
{
    struct quantity result = units_number(value);
    enum unit unit = measure_info(measure)->unit;

    if (isnan(value))
        return result;
    if (unit == UNIT_NANOSECONDS)
        return units_duration(known_or(known_from_double(value), INT64_MAX));
    if (unit == UNIT_BYTES)
        return units_bytes(value);
    if (unit == UNIT_PERCENT)
        snprintf(result.text, sizeof(result.text), "%.1f%%", value);
    if (unit == UNIT_JOULES)
        snprintf(result.text, sizeof(result.text), "%.24s %s",
                 units_number(fabs(value) < 1e4 ? value : value / 1e3).text,
                 fabs(value) < 1e4 ? "J" : "kJ");
    return result;
}

struct quantity change_amount_text(enum measure measure, const struct change *change)
{
    double amount = change_amount(change);
    struct quantity result = {"0"};

    if (isnan(amount))
        return (struct quantity){"n/a"};
    if (amount != 0 && measure_info(measure)->unit == UNIT_PERCENT)
        snprintf(result.text, sizeof(result.text), "%+.1f points", amount);
    else if (amount != 0)
        snprintf(result.text, sizeof(result.text), "%c%.30s", amount > 0 ? '+' : '-',
                 measure_text(measure, fabs(amount)).text);
    return result;
}

struct quantity change_percent_text(const struct change *change)
{
    double percent = change_percent(change);
    struct quantity result = {""};

    if (percent >= 1000 && isfinite(percent))
        snprintf(result.text, sizeof(result.text), "×%.28s", units_number(1 + percent / 100).text);
    else if (percent != 0 && isfinite(percent))
        snprintf(result.text, sizeof(result.text), "%+.1f%%", percent);
    return result;
}
