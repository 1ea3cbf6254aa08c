#include "support.h"

#include <string.h>

#include "base/clock.h"
#include "base/json_writer.h"
#include "base/parse.h"
#include "base/pool.h"
#include "base/text.h"
#include "base/units.h"
#include "base/unknown.h"
#include "record/os/procfs.h"
#include "record/ticker.h"

static void a_map_agrees_with_a_plain_array(void **state UNUSED)
{
    uint64_t plain[500] = {0}, seed = 1;
    struct map map = {0};

    for (uint64_t step = 1; step < 100000; step++) {
        uint64_t key = random_below(&seed, COUNT_OF(plain));
        assert_int_equal(map_get(&map, key, 0), plain[key]);
        plain[key] = random_below(&seed, 2) ? step : 0;
        if (plain[key])
            assert_true(map_put(&map, key, step));
        else
            map_remove(&map, key);
    }
    map_free(&map);
}

static void a_pool_keeps_one_copy(void **state UNUSED)
{
    struct pool pool = {0};
    const char *first = pool_add(&pool, "a\0b", 3);

    for (int i = 0; i < 20000; i++)
        assert_memory_equal(pool_add(&pool, &i, sizeof(i)), &i, sizeof(i));
    assert_ptr_equal(pool_add(&pool, "a\0b", 3), first);
    assert_ptr_not_equal(pool_add_text(&pool, "a"), first);
    pool_free(&pool);
}

static int by_high_digits(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(*(const int *)a / 1000, *(const int *)b / 1000);
}

static void a_stable_sort_keeps_equal_items_in_order(void **state UNUSED)
{
    uint64_t seed = 2;
    int items[999];

    for (int i = 0; i < (int)COUNT_OF(items); i++)
        items[i] = (int)random_below(&seed, 20) * 1000 + i;
    assert_int_equal(array_sort_stable(items, COUNT_OF(items), sizeof(int), by_high_digits, NULL),
                     0);
    for (size_t i = 1; i < COUNT_OF(items); i++)
        assert_true(items[i - 1] < items[i]);
}

static void durations_and_sizes_are_read_strictly(void **state UNUSED)
{
    static const char *const bad[] = {"", "ms", "-1", "1x", "nan", "inf", "0x10", "1e30", "1,5"};
    int64_t value;

    assert_true(parse_duration("1.5", &value) && value == 1500 * NS_PER_MS);
    assert_true(parse_duration("100ms", &value) && value == 100 * NS_PER_MS);
    assert_true(parse_duration("2m", &value) && value == 120 * NS_PER_S);
    assert_true(parse_size("1.5GiB", &value) && value == 1536 * MIB);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_duration(bad[i], &value));
    assert_false(parse_int("9223372036854775808", &value));
}

static void quantities_round_into_the_next_unit(void **state UNUSED)
{
    assert_string_equal(units_bytes(1023.7).text, "1.00 KiB");
    assert_string_equal(units_bytes(NAN).text, "n/a");
    assert_string_equal(units_duration(999600 * NS_PER_US).text, "1.00 s");
    assert_string_equal(units_duration(179600 * NS_PER_MS).text, "3m 00s");
    assert_string_equal(units_count(-1234567).text, "-1,234,567");
}

static void assert_escaped(void (*append)(struct buffer *, const char *), const char *text,
                           const char *wanted)
{
    struct buffer out = {0};

    append(&out, text);
    assert_string_equal(buffer_text(&out), wanted);
    buffer_free(&out);
}

static void text_stays_text(void **state UNUSED)
{
    assert_escaped(text_append_plain, "é\xff\x1b[0m\n\xc2\x9b", "é\\xff\\x1b[0m\\n\\xc2\\x9b");
    assert_escaped(text_append_plain, "\xed\xa0\x80\xc0\xaf", "\\xed\\xa0\\x80\\xc0\\xaf");
    assert_escaped(text_append_markup, "a<b>\"&", "a&#60;b&#62;&#34;&#38;");
    assert_escaped(text_append_markdown, "a|`b`", "a\\|\\`b\\`");
    assert_escaped(text_append_shell_word, "-I/a,b=c", "-I/a,b=c");
    assert_escaped(text_append_shell_word, "", "''");
    assert_escaped(text_append_shell_word, "it's $x", "'it'\\''s $x'");
    assert_escaped(text_append_shell_word, "a'\n\\", "$'a\\'\\n\\\\'");
}

static void fitted_text_is_never_too_wide(void **state UNUSED)
{
    /* An emoji from outside the main block, a Thai vowel sign and a combining accent. */
    assert_int_equal(text_width("\u2705\u0e01\u0e34e\u0301"), 4);
    for (size_t width = 0; width < 30; width++) {
        struct buffer out = {0};
        size_t written = text_append_fitted(&out, "cc1 日本語\x1b/path/é.c", width);

        assert_true(written <= width);
        assert_int_equal(text_width(buffer_text(&out)), written);
        buffer_free(&out);
    }
}

static void json_is_exact(void **state UNUSED)
{
    char text[200] = "";
    struct json_writer json = {.out = fmemopen(text, sizeof(text), "w")};

    json_begin_array(&json, NULL);
    json_seconds(&json, NULL, -1500);
    json_seconds(&json, NULL, 2 * NS_PER_S);
    json_int(&json, NULL, UNKNOWN);
    json_double(&json, NULL, 0.1);
    json_double(&json, NULL, INFINITY);
    json_string(&json, NULL, "\"\xff\n");
    json_end_array(&json);
    fclose(json.out);
    assert_string_equal(text, "[-0.0000015,2,null,0.1,null,\"\\\"\\\\xff\\u000a\"]\n");
}

static void a_stat_line_is_split_at_its_last_bracket(void **state UNUSED)
{
    struct proc_stat stat;

    assert_true(procfs_parse_stat("7 (a) R 1 (\n) S 3 0 0 0 -1 64 0 0 0 0 100 50 0 0 20 0 2 0 999 "
                                  "4096 1 18446744073709551615 0 0 77\n",
                                  &stat));
    assert_string_equal(stat.name, "a) R 1 (\n");
    assert_true(stat.state == 'S' && stat.parent == 3 && stat.threads == 2);
    assert_true(stat.start_ticks == 999 && stat.stack_start == 77 && !known(stat.wait_status));
    assert_false(procfs_parse_stat("7 (cut) S 3 0", &stat));
}

static void ticks_keep_to_their_grid_and_slow_down_under_load(void **state UNUSED)
{
    const int64_t interval_ns = 100 * NS_PER_MS;
    struct ticker ticker = ticker_start(5, interval_ns);
    uint64_t seed = 3;

    for (int tick = 0; tick < 300; tick++) {
        int64_t now_ns = ticker.next_ns + (int64_t)random_below(&seed, 250 * NS_PER_MS);
        ticker_advance(&ticker, now_ns, tick / 100 == 1 ? 70 * NS_PER_MS : NS_PER_MS);
        assert_true(ticker.next_ns > now_ns && ticker.next_ns % interval_ns == 5);
        if (tick % 100 == 99)
            assert_int_equal(ticker.stride, tick == 199 ? 4 : 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_a_plain_array),
        cmocka_unit_test(a_pool_keeps_one_copy),
        cmocka_unit_test(a_stable_sort_keeps_equal_items_in_order),
        cmocka_unit_test(durations_and_sizes_are_read_strictly),
        cmocka_unit_test(quantities_round_into_the_next_unit),
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(fitted_text_is_never_too_wide),
        cmocka_unit_test(json_is_exact),
        cmocka_unit_test(a_stat_line_is_split_at_its_last_bracket),
        cmocka_unit_test(ticks_keep_to_their_grid_and_slow_down_under_load),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
