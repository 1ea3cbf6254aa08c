/* Dates and times, as programs, locales and spreadsheets spell them. */
#ifndef RUNCHART_IMPORT_TEXT_DATES_H
#define RUNCHART_IMPORT_TEXT_DATES_H

#include <stdbool.h>
#include <stdint.h>

/* In 2116. That is more than a run's times can hold, but not its wall clock. */
#define DATE_LIMIT_NS (INT64_C(1) << 62)

enum date_order {
    DATE_DAY_FIRST,
    DATE_MONTH_FIRST,
    DATE_ORDER_COUNT
};

struct date {
    /* Since 1970 on the text's own clock. UNKNOWN where 13/01/2024 does not fit the order. */
    int64_t ns[DATE_ORDER_COUNT];
    int64_t wraps_ns; /* without a date: after a day, or for "27:52.2" after an hour; else 0 */
    bool has_zone;    /* so `ns` is Unix time */
    bool has_seconds, has_fraction;
};

/* All of the text must be a date, a time of day, or both. */
bool date_parse(const char *text, struct date *out);

/* The Unix time of a date without a zone, taken to be in this machine's; or UNKNOWN. */
int64_t date_local_to_unix(int64_t ns);

#endif
