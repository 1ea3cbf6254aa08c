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
    struct point points[PACKED_POINTS];
    unsigned char block[PACKED_MOST_BYTES];

    for (int64_t i = 0; i < PACKED_POINTS; i++)
        points[i] = (struct point){i * 100000000, (double)(i % 3)};
    assert_in_range(packed_write(block, points, PACKED_POINTS).size, PACKED_POINTS / 8,
                    PACKED_POINTS / 4);
}

static double value_of_kind(uint64_t *seed, uint64_t kind)
{
    uint64_t bits = random_next(seed) >> (kind / 4 + 1);

    switch (kind % 4) {
    case 0:
        return (double)bits;
    case 1:
        return -(double)(bits % 1000) * 12288;
    case 2:
        return (double)(bits % 100000) / 8;
    default:
        return bits % 9 ? (double)bits / 7 : NAN;
    }
}

/* Blocks of any size and kind of value, some of them out of order, and points that come alone. */
static void append_anything(struct readings *readings, struct readings_space *space, uint64_t *seed,
                            point_array *given)
{
    int64_t time_ns = 0;

    for (uint64_t blocks = random_below(seed, 1 << random_below(seed, 7)) + 1; blocks-- > 0;) {
        size_t count = random_below(seed, 2) ? random_below(seed, 20) + 1 : PACKED_POINTS;
        uint64_t kind = random_below(seed, 252), jitter = random_below(seed, 3) * 1000 + 1;
        struct point points[PACKED_POINTS];
        unsigned char bytes[PACKED_MOST_BYTES];
        bool alone = random_below(seed, 3) == 0;

        time_ns -= random_below(seed, 40) == 0 ? 99000 : 0;
        for (size_t i = 0; i < count; i++) {
            time_ns += 700 - (int64_t)random_below(seed, jitter) / 100 * 50;
            points[i] = (struct point){time_ns, value_of_kind(seed, kind)};
            assert_true(ARRAY_PUSH(given, points[i]));
            assert_true(!alone || readings_append(readings, points[i]));
        }
        struct packed_points packed = packed_from_samples(bytes, points, count);
        assert_true(alone || readings_append_packed(readings, &packed, space));
    }
}

static int by_time(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(((const struct point *)a)->time_ns, ((const struct point *)b)->time_ns);
}

static void assert_finds(const struct readings *readings, const point_array *all, size_t wanted)
{
    bool skipped;
    struct readings_cursor cursor =
        readings_begin_before(readings, all->items[wanted].time_ns, &skipped);
    struct point first = {0}, point;
    size_t left = readings_next(&cursor, &first);

    while (readings_next(&cursor, &point))
        left++;
    assert_true(skipped == (left < all->count));
    assert_true(!skipped || first.time_ns < all->items[wanted].time_ns);
    assert_in_range(wanted - (all->count - left), 0, 2 * PACKED_POINTS);
}

static void test_any_points_are_sorted_moved_and_found(void **state UNUSED)
{
    struct readings_space space = {0};
    point_array given = {0}, got = {0};

    for (uint64_t round = 1, seed = 1; round <= 300; round++) {
        struct readings readings = {0};

        given.count = 0;
        append_anything(&readings, &space, &seed, &given);
        assert_int_equal(readings_finish(&readings, &space), 0);
        readings_shift(&readings, 5);
        assert_int_equal(readings_unpack(&readings, &got), 0);
        array_sort_stable(given.items, given.count, sizeof(struct point), by_time, NULL);
        assert_int_equal(got.count, given.count);
        for (size_t i = 0; i < given.count; i++) {
            assert_int_equal(got.items[i].time_ns, given.items[i].time_ns + 5);
            assert_true(got.items[i].value == given.items[i].value ||
                        (isnan(got.items[i].value) && isnan(given.items[i].value)));
        }
        assert_int_equal(readings.first_ns, got.items[0].time_ns);
        assert_int_equal(readings_last_ns(&readings), got.items[got.count - 1].time_ns);
        assert_finds(&readings, &got, random_below(&seed, got.count));
        readings_free(&readings);
    }
    readings_space_free(&space);
    ARRAY_FREE(&given);
    ARRAY_FREE(&got);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_points_come_back_as_they_went_in),
        cmocka_unit_test(test_any_points_are_sorted_moved_and_found),
        cmocka_unit_test(test_regular_times_take_almost_no_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
