#include "support.h"

#include <math.h>

#include "analyze/trend/levels.h"
#include "base/map.h"

enum {
    RUNS = 50,
    SERIES = 400,
};

struct found {
    size_t change_count, starts[RUNS];
    bool is_outlier[RUNS];
};

static double uniform(uint64_t *seed)
{
    return ((double)(hash_number(++*seed) >> 11) + 0.5) / 0x1p53;
}

static void fill_steady(double values[RUNS], uint64_t *seed)
{
    for (size_t i = 0; i < RUNS; i++) {
        double radius = sqrt(-2 * log(uniform(seed)));
        values[i] = 1000 * (1 + 0.05 * radius * cos(2 * M_PI * uniform(seed)));
    }
}

static void scale(double values[RUNS], size_t first, size_t end, double factor)
{
    for (size_t i = first; i < end; i++)
        values[i] *= factor;
}

static bool matters(double before, double after, const void *context UNUSED)
{
    return fabs(after - before) >= 0.05 * before;
}

static struct found find(const double *values, size_t count)
{
    struct found found = {0};
    level_array levels = {0};
    size_t next = 0;

    assert_int_equal(
        levels_find(&(struct level_series){values, count, 1, matters}, &levels, found.is_outlier),
        0);
    ARRAY_EACH(level, &levels) {
        assert_int_equal(level->first, next);
        assert_true(level->last >= level->first && isfinite(level->mean));
        if (next > 0)
            found.starts[found.change_count++] = next;
        next = level->last + 1;
    }
    assert_int_equal(next, count);
    ARRAY_FREE(&levels);
    return found;
}

static void test_a_step_is_placed_and_noise_is_not(void **state UNUSED)
{
    size_t placed = 0, false_alarms = 0;
    uint64_t seed = 1;

    for (size_t series = 0; series < SERIES; series++) {
        double values[RUNS];
        size_t at = 5 + series % (RUNS - 9);

        fill_steady(values, &seed);
        false_alarms += find(values, RUNS).change_count > 0;
        scale(values, at, RUNS, series % 2 ? 1.15 : 0.85);
        struct found found = find(values, RUNS);
        placed += found.change_count == 1 && found.starts[0] + 1 >= at && found.starts[0] <= at + 1;
    }
    assert_in_range(placed, SERIES * 9 / 10, SERIES);
    assert_in_range(false_alarms, 0, SERIES / 20);
}

/* Noise of 10%, of which each run keeps four fifths from the one before. */
static void test_noise_in_slow_waves_is_no_change(void **state UNUSED)
{
    size_t placed = 0, false_alarms = 0;
    uint64_t seed = 11;

    for (size_t series = 0; series < SERIES; series++) {
        double values[RUNS], wave = 0;

        fill_steady(values, &seed);
        for (size_t i = 0; i < RUNS; i++) {
            wave = 0.8 * wave + 1.2 * (values[i] - 1000);
            values[i] = 1000 + wave;
        }
        false_alarms += find(values, RUNS).change_count > 0;
        scale(values, 25, RUNS, 1.6);
        placed += find(values, RUNS).starts[0] == 25;
    }
    assert_in_range(placed, SERIES * 8 / 10, SERIES);
    assert_in_range(false_alarms, 0, SERIES / 10);
}

static void test_a_long_creep_is_a_change(void **state UNUSED)
{
    double values[RUNS];

    fill_steady(values, &(uint64_t){13});
    for (size_t i = 0; i < RUNS; i++)
        scale(values, i, RUNS, 1.015);
    assert_true(find(values, RUNS).change_count > 0);
}

static void test_one_or_two_outliers_are_no_change_wherever_they_are(void **state UNUSED)
{
    for (size_t width = 1; width <= 2; width++) {
        for (size_t at = 0; at + width <= RUNS; at++) {
            double values[RUNS];

            fill_steady(values, &(uint64_t){7});
            scale(values, at, at + width, at % 2 ? 3 : 0.2);
            struct found found = find(values, RUNS);
            assert_int_equal(found.change_count, 0);
            assert_true(found.is_outlier[at]);
        }
    }
}

static void test_a_regression_that_was_undone_is_two_changes(void **state UNUSED)
{
    double values[RUNS];

    fill_steady(values, &(uint64_t){3});
    scale(values, 20, 25, 1.5);
    scale(values, 40, 41, 4);
    scale(values, 46, RUNS, 2);
    struct found found = find(values, RUNS);
    assert_int_equal(found.change_count, 3);
    assert_memory_equal(found.starts, ((size_t[]){20, 25, 46}), 3 * sizeof(size_t));
}

static void test_exact_figures_and_short_series(void **state UNUSED)
{
    static const double values[] = {0, 0, 0, 13, 13, 13, 13, 13, 13.1, 13.1, 13.1, 13.1};

    for (size_t count = 0; count <= COUNT_OF(values); count++)
        assert_int_equal(find(values, count).change_count, count >= 6);
}

static void test_any_series_is_covered(void **state UNUSED)
{
    uint64_t seed = 5;

    for (size_t series = 0; series < 2000; series++) {
        double values[RUNS];

        for (size_t i = 0; i < RUNS; i++)
            values[i] = i > 0 && uniform(&seed) < 0.6 ? values[i - 1]
                                                      : floor(exp(40 * uniform(&seed) - 10));
        find(values, 1 + series % RUNS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_step_is_placed_and_noise_is_not),
        cmocka_unit_test(test_noise_in_slow_waves_is_no_change),
        cmocka_unit_test(test_a_long_creep_is_a_change),
        cmocka_unit_test(test_one_or_two_outliers_are_no_change_wherever_they_are),
        cmocka_unit_test(test_a_regression_that_was_undone_is_two_changes),
        cmocka_unit_test(test_exact_figures_and_short_series),
        cmocka_unit_test(test_any_series_is_covered),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
