/*
 * A text is split into its clock, its zone and the words of its date, and strptime reads each by a
 * table of formats. The program never sets a locale, so the names are always English.
 */
#include "import/text/dates.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/unknown.h"
#include "import/text/numbers.h"

enum {
    DAY_FIRST = 1 << DATE_DAY_FIRST,
    MONTH_FIRST = 1 << DATE_MONTH_FIRST,
    EITHER_ORDER = DAY_FIRST | MONTH_FIRST
};

/* Whatever stood between the words of a date has become a slash. */
static const struct {
    const char *format;
    unsigned orders;
} date_formats[] = {
    {"/%Y/%m/%d", EITHER_ORDER}, {"/%d/%m/%Y", DAY_FIRST},    {"/%m/%d/%Y", MONTH_FIRST},
    {"/%d/%m/%y", DAY_FIRST},    {"/%m/%d/%y", MONTH_FIRST},  {"/%b/%d/%Y", EITHER_ORDER},
    {"/%d/%b/%Y", EITHER_ORDER}, {"/%b/%d/%y", EITHER_ORDER}, {"/%d/%b/%y", EITHER_ORDER},
    {"/%Y/%b/%d", EITHER_ORDER}, {"/%Y%m%d", EITHER_ORDER},
};

/* %H ends at 23, and an elapsed time does not, so %y stands for up to 99 hours. */
static const char *const clock_formats[] = {"%y:%M:%S", "%y:%M", "%y%M%S", NULL};
static const char *const zone_formats[] = {"%H:%M", "%H", "%H%M", NULL};

static const char digits[] = "0123456789";

struct date_parts {
    char date[24];
    size_t date_size;
    bool dotted; /* as in 01.02.2024, which has the day first */
    bool has_clock, has_seconds, has_fraction, has_zone;
    int hour, minute, second, zone_minutes;
    int64_t fraction_ns;
    char half_of_day; /* 'a', 'p' or 0 */
};

/* By the first format that ends with a number. Like the others, returns what follows, or NULL. */
static const char *scan_formats(const char *text, const char *const *formats, struct tm *fields)
{
    for (; *formats; formats++) {
        *fields = (struct tm){.tm_sec = -1};
        const char *end = strptime(text, *formats, fields);

        if (end && !isdigit((unsigned char)*end))
            return end;
    }
    return NULL;
}

static const char *scan_zone(struct date_parts *parts, const char *text)
{
    struct tm fields;
    const char *end = scan_formats(text + 1, zone_formats, &fields);

    parts->zone_minutes = (*text == '-' ? -1 : 1) * (60 * fields.tm_hour + fields.tm_min);
    parts->has_zone = true;
    return isdigit((unsigned char)text[1]) ? end : NULL;
}

static const char *scan_clock(struct date_parts *parts, const char *text)
{
    struct tm fields;

    if (parts->has_clock || !(text = scan_formats(text, clock_formats, &fields)))
        return NULL;
    parts->has_clock = true;
    parts->has_seconds = fields.tm_sec >= 0;
    parts->hour = fields.tm_year % 100;
    parts->minute = fields.tm_min;
    parts->second = MAX(fields.tm_sec, 0);
    if ((*text == '.' || *text == ',') && isdigit((unsigned char)text[1])) {
        size_t width = strspn(text + 1, digits);

        number_parse_fixed(text + 1, MIN(width, 9), 9 - (int)MIN(width, 9), &parts->fraction_ns);
        parts->has_fraction = true;
        text += width + 1;
    }
    return text;
}

static bool add_to_date(struct date_parts *parts, const char *word, size_t size)
{
    if (parts->date_size + 1 + size >= sizeof(parts->date))
        return false;
    parts->date[parts->date_size] = '/';
    memcpy(parts->date + parts->date_size + 1, word, size);
    parts->date_size += 1 + size;
    return true;
}

static const char *scan_number(struct date_parts *parts, const char *text)
{
    size_t width = strspn(text, digits);

    if (text[width] == ':' || (width == 6 && parts->date_size > 0))
        return scan_clock(parts, text);
    parts->dotted |= parts->date_size == 0 && text[width] == '.';
    return (width <= 4 || width == 8) && add_to_date(parts, text, width) ? text + width : NULL;
}

/* Whether the word is three or more letters of a name that the format, %A or %B, stands for. */
static bool is_name(const char *word, size_t size, const char *format)
{
    struct tm fields = {0};
    char name[16];

    return size >= 3 && strptime(word, format, &fields) &&
           strftime(name, sizeof(name), format, &fields) && strncasecmp(word, name, size) == 0;
}

static bool is_one_of(const char *word, size_t size, const char *const *words)
{
    while (*words && (strlen(*words) != size || strncasecmp(word, *words, size) != 0))
        words++;
    return *words != NULL;
}

static const char *scan_word(struct date_parts *parts, const char *text)
{
    static const char *const fillers[] = {"t", "st", "nd", "rd", "th", "at", "of", NULL};
    static const char *const universal[] = {"z", "utc", "gmt", NULL};
    static const char *const halves[] = {"am", "pm", NULL};
    size_t size = 0;

    while (isalpha((unsigned char)text[size]))
        size++;
    if (is_one_of(text, size, universal))
        parts->has_zone = true;
    else if (is_one_of(text, size, halves))
        parts->half_of_day = (char)tolower((unsigned char)*text);
    else if (is_name(text, size, "%B"))
        return add_to_date(parts, text, 3) ? text + size : NULL;
    /* Names of zones are not unique, so such a time is treated as having none. */
    else if (!is_one_of(text, size, fillers) && !is_name(text, size, "%A") &&
             (!parts->has_clock || size > 5 || strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != size))
        return NULL;
    return text + size;
}

static bool split(struct date_parts *parts, const char *text)
{
    while (text && *text) {
        if (isdigit((unsigned char)*text))
            text = scan_number(parts, text);
        else if (isalpha((unsigned char)*text))
            text = scan_word(parts, text);
        else if ((*text == '+' || *text == '-') && parts->has_clock)
            text = scan_zone(parts, text);
        else /* bytes past ASCII are no-break spaces, or the marks of Chinese dates */
            text = strchr(" \t/-.,_", *text) || (unsigned char)*text >= 0x80 ? text + 1 : NULL;
    }
    return text != NULL;
}

static int64_t midnight_ns(const char *date, const char *format)
{
    struct tm fields = {0};
    const char *end = strptime(date, format, &fields);
    int day = fields.tm_mday, year = 1900 + fields.tm_year;

    /* West of Greenwich, time 0 is in 1969. Later years are past DATE_LIMIT_NS. */
    if (!end || *end || year < 1969 || year > 2115)
        return UNKNOWN;
    time_t seconds = timegm(&fields);
    return fields.tm_mday == day ? (int64_t)seconds * NS_PER_S : UNKNOWN;
}

/* Sets `ns` for each order that the date can be read in. */
static bool read_date(const struct date_parts *parts, int64_t clock_ns, struct date *out)
{
    unsigned missing = EITHER_ORDER;

    for (size_t i = 0; missing && i < COUNT_OF(date_formats); i++) {
        unsigned orders = date_formats[i].orders;

        if (parts->dotted)
            orders = orders & DAY_FIRST ? EITHER_ORDER : 0;
        orders &= missing;
        int64_t ns = orders ? midnight_ns(parts->date, date_formats[i].format) : UNKNOWN;
        if (!known(ns))
            continue;
        for (int order = 0; order < DATE_ORDER_COUNT; order++)
            if (orders & 1U << order)
                out->ns[order] = ns + clock_ns;
        missing &= ~orders;
    }
    return missing != EITHER_ORDER;
}

bool date_parse(const char *text, struct date *out)
{
    struct date_parts parts = {0};

    if (!split(&parts, text))
        return false;
    bool has_date = parts.date_size > 0;
    /* Excel shows a time with a fraction as minutes and seconds, and saves what it shows. */
    bool lacks_hour = parts.has_fraction && !parts.has_seconds;
    int hour = lacks_hour ? 0 : parts.hour, minute = lacks_hour ? parts.hour : parts.minute;
    int second = lacks_hour ? parts.minute : parts.second;

    if (parts.half_of_day)
        hour = hour % 12 + (parts.half_of_day == 'p' ? 12 : 0);
    if ((has_date ? hour > 24 : !parts.has_clock) || minute > 59 || second > 60)
        return false;
    int64_t clock_ns =
        ((hour * 60 + minute - parts.zone_minutes) * INT64_C(60) + second) * NS_PER_S +
        parts.fraction_ns;

    *out = (struct date){{UNKNOWN, UNKNOWN},
                         .has_zone = parts.has_zone,
                         .has_seconds = parts.has_seconds || lacks_hour,
                         .has_fraction = parts.has_fraction};
    if (has_date)
        return read_date(&parts, clock_ns, out);
    out->ns[DATE_DAY_FIRST] = out->ns[DATE_MONTH_FIRST] = clock_ns;
    out->wraps_ns = (lacks_hour ? 3600 : 86400) * NS_PER_S;
    return true;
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
