#include "import/text/dates.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/unknown.h"
#include "import/text/numbers.h"

static const char digits[] = "0123456789";

struct date_parts {
    int numbers[3], widths[3], count; /* of the date, as they come */
    int month;                        /* from its name, or 0 */
    bool dotted;
    int clock[3], clock_count;
    int64_t fraction_ns;
    int zone_minutes;
    char half_of_day; /* 'a', 'p' or 0 */
    bool has_fraction, has_zone;
};

static int number_of(const char *text, size_t width)
{
    int value = 0;

    for (size_t i = 0; i < width; i++)
        value = value * 10 + (text[i] - '0');
    return value;
}

static bool add_number(struct date_parts *parts, const char *text, size_t width)
{
    if (parts->count == 3 || width > 4)
        return false;
    parts->widths[parts->count] = (int)width;
    parts->numbers[parts->count++] = number_of(text, width);
    return true;
}

/* "+02:00", "-0800" or "+02". Like the others, it returns what follows, or NULL. */
static const char *scan_zone(struct date_parts *parts, const char *text)
{
    size_t width = strspn(text + 1, digits);
    const char *minutes = width == 4 ? text + 3 : text + width + 2;
    bool has_minutes = width == 4 || (text[width + 1] == ':' && strspn(minutes, digits) == 2);

    if (width == 0 || width == 3 || width > 4)
        return NULL;
    parts->zone_minutes =
        60 * number_of(text + 1, MIN(width, 2)) + (has_minutes ? number_of(minutes, 2) : 0);
    parts->zone_minutes *= *text == '-' ? -1 : 1;
    parts->has_zone = true;
    return has_minutes ? minutes + 2 : text + width + 1;
}

/* "1:02", "01:02:03.5" or "010203". */
static const char *scan_clock(struct date_parts *parts, const char *text)
{
    bool compact = strspn(text, digits) == 6;

    do {
        text += !compact && parts->clock_count > 0;
        size_t width = compact ? 2 : strspn(text, digits);
        if (width == 0 || width > 2)
            return NULL;
        parts->clock[parts->clock_count++] = number_of(text, width);
        text += width;
    } while (parts->clock_count < 3 && (compact || *text == ':'));

    if ((*text == '.' || *text == ',') && isdigit((unsigned char)text[1])) {
        size_t width = strspn(text + 1, digits);
        number_parse_fixed(text + 1, MIN(width, 9), 9 - (int)MIN(width, 9), &parts->fraction_ns);
        parts->has_fraction = true;
        text += width + 1;
    }
    return text;
}

static const char *scan_digits(struct date_parts *parts, const char *text)
{
    size_t width = strspn(text, digits);

    if (text[width] == ':' || (width == 6 && parts->count == 3))
        return parts->clock_count == 0 ? scan_clock(parts, text) : NULL;
    if (width == 8)
        return add_number(parts, text, 4) && add_number(parts, text + 4, 2) &&
                       add_number(parts, text + 6, 2)
                   ? text + width
                   : NULL;
    parts->dotted |= parts->count == 0 && text[width] == '.';
    return add_number(parts, text, width) ? text + width : NULL;
}

/* Which of the names the word is, or is short for, from 1; or 0. */
static int find_name(const char *word, size_t size, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (size >= MIN(3, strlen(names[i])) && strncasecmp(word, names[i], size) == 0)
            return (int)i + 1;
    return 0;
}

static const char *scan_word(struct date_parts *parts, const char *text)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    static const char *const fillers[] = {"monday",   "tuesday", "wednesday", "thursday", "friday",
                                          "saturday", "sunday",  "t",         "st",       "nd",
                                          "rd",       "th",      "at",        "of"};
    static const char *const universal[] = {"z", "utc", "gmt"};
    static const char *const halves[] = {"am", "pm"};
    size_t size = 0;

    while (isalpha((unsigned char)text[size]))
        size++;
    if (find_name(text, size, months, COUNT_OF(months)))
        parts->month = find_name(text, size, months, COUNT_OF(months));
    else if (find_name(text, size, universal, COUNT_OF(universal)))
        parts->has_zone = true;
    else if (find_name(text, size, halves, COUNT_OF(halves)))
        parts->half_of_day = (char)tolower((unsigned char)*text);
    /* Names of zones are not unique, so such a time is treated as having none. */
    else if (!find_name(text, size, fillers, COUNT_OF(fillers)) &&
             (parts->clock_count == 0 || size > 5 ||
              strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != size))
        return NULL;
    return text + size;
}

static bool scan_parts(struct date_parts *parts, const char *text)
{
    while (text && *text) {
        if (isdigit((unsigned char)*text))
            text = scan_digits(parts, text);
        else if (isalpha((unsigned char)*text))
            text = scan_word(parts, text);
        else if ((*text == '+' || *text == '-') && parts->clock_count > 0)
            text = scan_zone(parts, text);
        else /* bytes past ASCII are no-break spaces, or the marks of Chinese dates */
            text = strchr(" \t/-.,_", *text) || (unsigned char)*text >= 0x80 ? text + 1 : NULL;
    }
    return text != NULL;
}

static int64_t day_ns(int year, int month, int day)
{
    year += year < 70 ? 2000 : year < 100 ? 1900 : 0;
    struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    time_t seconds = timegm(&parts);

    /* Later times are past TIME_LIMIT_NS. */
    if (year < 1970 || year > 2042 || parts.tm_mon != month - 1 || parts.tm_mday != day)
        return UNKNOWN;
    return (int64_t)seconds * NS_PER_S;
}

static int64_t date_ns(const struct date_parts *parts, enum date_order order)
{
    const int *number = parts->numbers;
    bool year_first = parts->widths[0] == 4;

    if (parts->count != (parts->month ? 2 : 3))
        return UNKNOWN;
    if (parts->month)
        return day_ns(number[!year_first], parts->month, number[year_first]);
    if (year_first)
        return day_ns(number[0], number[1], number[2]);
    bool day_first = parts->dotted || order == DATE_DAY_FIRST;
    return day_ns(number[2], number[day_first], number[!day_first]);
}

bool date_parse(const char *text, struct date *out)
{
    struct date_parts parts = {0};

    if (!scan_parts(&parts, text))
        return false;
    bool has_date = parts.count > 0 || parts.month;
    /* Excel shows a time with a fraction as minutes and seconds, and saves what it shows. */
    bool lacks_hour = parts.clock_count == 2 && parts.has_fraction;
    int hour = lacks_hour ? 0 : parts.clock[0];
    int minute = parts.clock[!lacks_hour], second = parts.clock[2 - lacks_hour];

    if (parts.half_of_day)
        hour = hour % 12 + (parts.half_of_day == 'p' ? 12 : 0);
    if ((!has_date && parts.clock_count == 0) || (has_date && hour > 24) || minute > 59 ||
        second > 60)
        return false;
    int64_t clock_ns =
        ((hour * 60 + minute - parts.zone_minutes) * INT64_C(60) + second) * NS_PER_S +
        parts.fraction_ns;

    *out = (struct date){.has_zone = parts.has_zone,
                         .has_seconds = parts.clock_count == 3 || lacks_hour,
                         .has_fraction = parts.has_fraction};
    if (!has_date)
        out->wraps_ns = (lacks_hour ? 3600 : 86400) * NS_PER_S;
    for (int order = 0; order < DATE_ORDER_COUNT; order++) {
        int64_t midnight_ns = has_date ? date_ns(&parts, (enum date_order)order) : 0;
        out->ns[order] = known(midnight_ns) ? midnight_ns + clock_ns : UNKNOWN;
    }
    return known(out->ns[DATE_DAY_FIRST]) || known(out->ns[DATE_MONTH_FIRST]);
}

int64_t date_local_to_unix(int64_t ns)
{
    time_t seconds = (time_t)(ns / NS_PER_S);
    struct tm parts;

    if (!gmtime_r(&seconds, &parts))
        return UNKNOWN;
    parts.tm_isdst = -1;
    seconds = mktime(&parts);
    return seconds < 0 ? UNKNOWN : (int64_t)seconds * NS_PER_S + ns % NS_PER_S;
}
