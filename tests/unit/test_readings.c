#include "base/map.h"
#include "model/readings.h"
#include "support.h"

/* Regular stretches of every length, around the 256 that one count can hold, between odd steps. */
static void test_points_come_back_as_they_went_in(void **state UNUSED)
{
    struct readings readings = {0};
    point_array given = {0}, got = {0};
    int64_t time_ns = 0;

    for (uint64_t length = 1; length < 600; length++) {
        int64_t step_ns = (int64_t)(hash_number(length) % 4) * 100000001;

        for (uint64_t i = 0; i < length; i++) {
            struct point point = {time_ns += step_ns, (double)hash_number(given.count) / 7};

            assert_true(ARRAY_PUSH(&given, point) && readings_append(&readings, point));
        }
    }
    assert_int_equal(readings_unpack(&readings, &got), 0);
    assert_int_equal(got.count, given.count);
    assert_memory_equal(got.items, given.items, given.count * sizeof(struct point));
    ARRAY_FREE(&given);
    ARRAY_FREE(&got);
    readings_free(&readings);
}

static void test_regular_times_take_almost_no_room(void **state UNUSED)
{
    struct readings readings = {0};

    for (int64_t i = 0; i < 10000; i++)
        assert_true(readings_append(&readings, (struct point){i * 100000000, (double)(i % 3)}));
    assert_in_range(readings.packed.size, 10000, 10100);
    readings_free(&readings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_points_come_back_as_they_went_in),
        cmocka_unit_test(test_regular_times_take_almost_no_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
