#include "support.h"

#include <time.h>

#include "base/clock.h"
#include "base/unknown.h"
#include "import/text/dates.h"

static void every_spelling_gives_the_time_back(void **state UNUSED)
{
    static const struct {
        const char *format;
        enum date_order order;
        int ahead_s;
    } spellings[] = {
        {"%Y/%m/%d %H:%M:%S.000"},
        {"%Y%m%dT%H%M%SZ"},
        {"%Y-%m-%dT%H:%M:%S+05:30", .ahead_s = 19800},
        {"%d/%b/%Y %H:%M:%S -0800", .ahead_s = -28800},
        {"%H:%M:%S GMT+2 %d/%m/%Y", .ahead_s = 7200},
        {"%a %b %e %H:%M:%S CEST %Y"},
        {"%A, %eth of %B %y at %I:%M:%S %p"},
        {"%Y年%m月%d日 %H:%M:%S"},
        {"%d.%m.%Y %H:%M:%S,0", DATE_MONTH_FIRST},
        {"%m/%d/%y %I:%M:%S%p", DATE_MONTH_FIRST},
    };
    uint64_t seed = 1;

    for (size_t i = 0; i < 3000; i++) {
        size_t which = i % COUNT_OF(spellings);
        time_t seconds = (time_t)random_below(&seed, 2200000000);
        struct tm fields;
        struct date date;
        char text[80];

        strftime(text, sizeof(text), spellings[which].format, gmtime_r(&seconds, &fields));
        if (!date_parse(text, &date) ||
            date.ns[spellings[which].order] != (seconds - spellings[which].ahead_s) * NS_PER_S)
            fail_msg("misread: %s", text);
    }
}

static void a_clock_may_pass_a_day_or_lack_its_hour(void **state UNUSED)
{
    struct date date;

    assert_true(date_parse("72:00:01", &date));
    assert_int_equal(date.ns[DATE_DAY_FIRST], (72 * 3600 + 1) * NS_PER_S);
    assert_true(date_parse("27:52.2", &date));
    assert_int_equal(date.ns[DATE_DAY_FIRST], 1672200 * NS_PER_MS);
    assert_int_equal(date.wraps_ns, 3600 * NS_PER_S);
}

static void what_is_no_date_is_refused(void **state UNUSED)
{
    static const char *const texts[] = {"",       "2023-02-29",    "2024-01-05 25:00",
                                        "12:75",  "13/13/2024",    "1 2 3 4",
                                        "202419", "5 marker 2024", "12:00 + 2"};
    struct date date;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (date_parse(texts[i], &date))
            fail_msg("accepted: %s", texts[i]);
    assert_true(date_parse("13/01/2024", &date));
    assert_false(known(date.ns[DATE_MONTH_FIRST]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_time_back),
        cmocka_unit_test(a_clock_may_pass_a_day_or_lack_its_hour),
        cmocka_unit_test(what_is_no_date_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
