#include "support.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "same_runs.h"
#include "store/format.h"
#include "store/store.h"

static int64_t any_number(uint64_t *seed)
{
    static const int64_t edges[] = {UNKNOWN, 0, 1, -1, INT64_MAX, -INT64_MAX, TIME_LIMIT_NS};

    if (random_below(seed, 8) == 0)
        return edges[random_below(seed, COUNT_OF(edges))];
    uint64_t bits = random_next(seed);
    return (int64_t)(bits >> random_below(seed, 64));
}

static double any_value(uint64_t *seed)
{
    uint64_t bits = random_next(seed);
    double value;

    memcpy(&value, &bits, sizeof(value));
    switch (random_below(seed, 6)) {
    case 0:
        return value;
    case 1:
        return NAN;
    case 2:
        return (double)(bits % 2000000) / 1000 - 1000;
    case 3:
        return (double)(bits % 1000000) * 4096;
    default:
        return (double)any_number(seed);
    }
}

static const char *any_text(uint64_t *seed)
{
    static const char *const texts[] = {NULL, "", "cc1", "a) R 1 (\n", "\xff\x1b[0m", "naïve"};

    return texts[random_below(seed, COUNT_OF(texts))];
}

static uint32_t any_id(uint64_t *seed, uint32_t count)
{
    uint32_t id = (uint32_t)random_below(seed, count + 1);

    return id == count ? NO_ID : id;
}

static struct task any_task(uint64_t *seed, uint32_t tasks, uint32_t tracks)
{
    struct task task = task_blank(random_below(seed, TASK_KIND_COUNT));
    int64_t *numbers[] = {&task.start_ns,   &task.end_ns,      &task.cpu_ns, &task.peak_rss_bytes,
                          &task.read_bytes, &task.write_bytes, &task.pid};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = any_number(seed);
    task.name = any_text(seed);
    task.group = any_text(seed);
    task.category = any_text(seed);
    task.argv = "gcc\0\0-c\0\xfe.c";
    task.argv_size = (uint32_t)random_below(seed, 13);
    task.parent = any_id(seed, tasks);
    task.track = any_id(seed, tracks);
    task.exit_code = (int16_t)((int)random_below(seed, 257) - 1);
    task.signal = (uint8_t)random_below(seed, 65);
    task.flags = (uint16_t)random_next(seed);
    task.short_children_cpu_ns = (float)any_number(seed);
    return task;
}

/* The same seed makes the same calls, whatever the writer. */
static void write_anything(struct run_writer *out, uint64_t seed, int steps)
{
    uint32_t tracks = 0, tasks = 0, series = 0, stack = NO_ID;

    for (int step = 0; step < steps; step++) {
        uint64_t choice = random_below(&seed, 30);
        const char *text = any_text(&seed), *other = any_text(&seed);
        uint32_t track = any_id(&seed, tracks), task_id = any_id(&seed, tasks);
        int64_t number = any_number(&seed);
        struct task task = any_task(&seed, tasks, tracks);

        if (choice == 0) {
            enum track_kind kind = random_below(&seed, TRACK_KIND_COUNT);
            tracks = writer_add_track(out, &(struct track){kind, track, task_id, text, number}) + 1;
        } else if (choice < 4) {
            tasks = writer_add_task(out, &task) + 1;
        } else if (choice == 4) {
            writer_update_task(out, task_id, &task);
        } else if (choice == 5 && track != NO_ID) {
            struct series about = {track,         step % 2 ? METRIC_CUSTOM : step % METRIC_COUNT,
                                   step % 4,      step % UNIT_CODE,
                                   step % 3 == 0, text};
            series = writer_add_series(out, &about) + 1;
        } else if (choice == 6) {
            stack = writer_stack(out, step % 5 ? stack : NO_ID, writer_frame(out, text, other));
            writer_stack_sample(out, &(struct stack_sample){number, step, task.cpu_ns, stack,
                                                            writer_event(out, other, text), task_id,
                                                            text});
        } else if (choice == 7) {
            writer_mark(out, &(struct mark){step % MARK_KIND_COUNT, number, track, text});
        } else if (choice == 8) {
            writer_gap(out, &(struct gap){track, number, task.end_ns, task.pid, text});
        } else if (choice == 9 && text) {
            writer_fact(out, track, text, "%d", step);
            writer_warn(out, "%s", text);
        } else if (choice == 10) {
            writer_outcome(out, &(struct outcome){track, step % 4, task.start_ns, task.end_ns,
                                                  number, 1, 2, task.cpu_ns, 3, 4, 5, 6, 7});
        } else {
            uint32_t id = any_id(&seed, series);
            writer_sample(out, id, step % 9 ? step * 100 * NS_PER_MS : number, any_value(&seed));
        }
    }
    writer_fact(out, NO_ID, FACT_FORMAT, "runchart");
}

static struct buffer stored(void (*write)(struct run_writer *, uint64_t, int), uint64_t seed,
                            int steps)
{
    FILE *file = tmpfile();
    struct buffer bytes = {0};
    struct store *store = NULL;

    assert_int_equal(store_create(fileno(file), "test", STORE_BATCH, &store, NULL), 0);
    write(store_writer(store), seed, steps);
    assert_int_equal(store_close(store, NULL), 0);
    assert_int_equal(file_reread_all(fileno(file), &bytes), 0);
    fclose(file);
    return bytes;
}

/* Gives the bytes in odd portions, as a pipe might. */
static ssize_t read_some(void *context, void *bytes, size_t size, struct error *err UNUSED)
{
    struct byte_reader *in = context;

    size = MIN(MIN(size, 4099), (size_t)(in->end - in->at));
    if (size > 0)
        memcpy(bytes, in->at, size);
    in->at += size;
    return (ssize_t)size;
}

static struct run *loaded(const char *bytes, size_t size, struct error *err)
{
    struct byte_reader in = byte_reader_of(bytes, size);
    struct run *run = run_new();

    if (store_read((struct byte_source){read_some, &in}, &run->writer, err) == 0 &&
        run_finish(run, err) == 0)
        return run;
    run_free(run);
    return NULL;
}

static void assert_same_runs(struct run *a, struct run *b)
{
    assert_non_null(a);
    assert_non_null(b);
    assert_same_content(a, b);
    run_free(a);
    run_free(b);
}

static void any_run_reads_back_the_same(void **state UNUSED)
{
    for (uint64_t seed = 1; seed <= 60; seed++) {
        int steps = seed == 1 ? 200000 : (int)(seed * seed);
        struct buffer file = stored(write_anything, seed, steps);
        struct run *direct = run_new();

        write_anything(&direct->writer, seed, steps);
        assert_int_equal(run_finish(direct, NULL), 0);
        assert_same_runs(direct, loaded(file.data, file.size, NULL));
        buffer_free(&file);
    }
}

static void readings_keep_every_value_and_time(void **state UNUSED)
{
    struct readings readings = {0};
    uint64_t seed = 7, again = 7;

    for (int i = 0; i < 50000; i++) {
        int64_t time_ns = any_number(&seed);
        assert_true(readings_append(&readings, (struct point){time_ns, any_value(&seed)}));
    }
    struct readings_cursor cursor = readings_begin(&readings);
    for (int i = 0; i < 50000; i++) {
        struct point point = {0};
        assert_true(readings_next(&cursor, &point));
        assert_true(point.time_ns == any_number(&again));
        double value = any_value(&again);
        assert_true(point.value == value || (isnan(value) && isnan(point.value)));
    }
    readings_free(&readings);
}

static double ramp(int64_t step)
{
    return (double)(hash_number((uint64_t)step) >> 20);
}

static void write_ramp(struct run_writer *out, uint64_t seed UNUSED, int steps)
{
    uint32_t series = writer_series(out, writer_track(out, TRACK_HOST, NO_ID, "h", 0), METRIC_RSS);

    for (int step = 0; step < steps; step++)
        writer_sample(out, series, (step + 1) * NS_PER_MS, ramp(step));
}

/* Returns how many readings survived, all of which must be right. */
static size_t intact_readings(struct run *run)
{
    const struct readings *readings = &run->series.items[0].readings;
    struct readings_cursor cursor = readings_begin(readings);
    size_t count = readings->count;

    assert_true(run->outcome.flags & OUTCOME_INCOMPLETE);
    for (struct point point; readings_next(&cursor, &point);)
        assert_true(point.value == ramp(point.time_ns / NS_PER_MS));
    run_free(run);
    return count;
}

static void a_cut_file_gives_its_whole_frames(void **state UNUSED)
{
    struct buffer file = stored(write_ramp, 0, 100000);
    struct error err;
    size_t earlier = 0;

    for (size_t size = 0; size < file.size; size += size < 40 ? 1 : file.size / 23) {
        struct run *run = loaded(file.data, size, &err);
        size_t count = run ? intact_readings(run) : 0;
        assert_true(count >= earlier);
        assert_true(run || strstr(err.message, size < FILE_MAGIC_BYTES ? "not a" : "cut off"));
        earlier = count;
    }
    assert_int_equal(intact_readings(loaded(file.data, file.size - 1, NULL)), 100000);
    buffer_free(&file);
}

static void damage_costs_only_the_rest_of_its_segment(void **state UNUSED)
{
    struct buffer file = stored(write_ramp, 0, 600000);

    file.data[file.size / 4] ^= 1;
    struct run *run = loaded(file.data, file.size, NULL);
    assert_non_null(run);
    assert_int_equal(run->gaps.count, 1);
    assert_int_equal(run->outcome.end_ns, 599999 * NS_PER_MS);
    assert_non_null(strstr(run->warnings.items[0], "damaged"));
    assert_in_range(intact_readings(run), 400000, 599999);
    buffer_free(&file);
}

static void unknown_frames_are_skipped(void **state UNUSED)
{
    struct buffer file = stored(write_anything, 3, 500);
    struct run *plain = loaded(file.data, file.size, NULL);
    size_t end_at = file.size - FRAME_HEADER_BYTES;
    unsigned char end[FRAME_HEADER_BYTES];

    memcpy(end, file.data + end_at, sizeof(end));
    little_endian_put(end + FRAME_SEQUENCE_AT, 2,
                      little_endian_get(end + FRAME_SEQUENCE_AT, 2) + 1);
    little_endian_put(end + FRAME_CHECKSUM_AT, 4, frame_checksum(end, 0));
    buffer_puts(&file, "later");
    buffer_append(&file, end, sizeof(end));
    unsigned char *unknown = (unsigned char *)file.data + end_at;
    little_endian_put(unknown + FRAME_TYPE_AT, 2, 999);
    little_endian_put(unknown + FRAME_SIZE_AT, 4, 5);
    little_endian_put(unknown + FRAME_CHECKSUM_AT, 4, frame_checksum(unknown, 5));

    assert_same_runs(plain, loaded(file.data, file.size, NULL));
    buffer_free(&file);
}

static void a_newer_format_says_so(void **state UNUSED)
{
    struct buffer file = stored(write_ramp, 0, 10);
    struct error err;

    file.data[FILE_MAGIC_BYTES] = FORMAT_VERSION + 1;
    assert_null(loaded(file.data, file.size, &err));
    assert_non_null(strstr(err.message, "newer runchart"));
    buffer_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_run_reads_back_the_same),
        cmocka_unit_test(readings_keep_every_value_and_time),
        cmocka_unit_test(a_cut_file_gives_its_whole_frames),
        cmocka_unit_test(damage_costs_only_the_rest_of_its_segment),
        cmocka_unit_test(unknown_frames_are_skipped),
        cmocka_unit_test(a_newer_format_says_so),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
