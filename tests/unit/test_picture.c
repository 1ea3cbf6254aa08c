/* Any run that a writer accepts can be drawn and exported. The sanitizers do most of the checking.
 */
#include "support.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "export/export.h"
#include "report/picture/picture.h"

static const char *const names[] = {"", "a", "two words", "\xff\x1b", "`", "<&>", "a,b"};

struct dice {
    uint64_t seed;
    int64_t time_range_ns;
};

static uint32_t roll(struct dice *dice, size_t limit)
{
    return (uint32_t)random_below(&dice->seed, limit);
}

static uint32_t roll_id(struct dice *dice, size_t count)
{
    return roll(dice, count + 1) - 1;
}

static int64_t roll_time(struct dice *dice)
{
    int64_t range = dice->time_range_ns;

    return (int64_t)random_below(&dice->seed, (uint64_t)range) - range / 8;
}

static const char *roll_name(struct dice *dice)
{
    return names[roll(dice, COUNT_OF(names))];
}

static void add_task(struct run *run, struct dice *dice)
{
    struct task task = task_blank(roll(dice, TASK_KIND_COUNT));

    task.name = roll_name(dice);
    task.category = roll(dice, 2) ? roll_name(dice) : NULL;
    task.parent = roll_id(dice, run->tasks.count);
    task.track = roll_id(dice, run->tracks.count);
    task.start_ns = roll_time(dice);
    task.end_ns = roll_time(dice);
    task.cpu_ns = roll(dice, 2) ? llabs(roll_time(dice)) : UNKNOWN;
    task.signal = roll(dice, 9) ? 0 : 9;
    task.flags = (uint16_t)roll(dice, 256);
    writer_add_task(&run->writer, &task);
}

static void add_series(struct run *run, struct dice *dice)
{
    static const double values[] = {0, 1, 'D', -5, 1e-300, 1e18, 1e300, NAN};
    struct series about = {
        roll(dice, run->tracks.count), roll(dice, METRIC_COUNT),          roll(dice, 4),
        .name = roll_name(dice),       .unit = roll(dice, UNIT_CODE + 1), .kind = roll(dice, 2)};
    uint32_t series = writer_add_series(&run->writer, &about);

    for (uint32_t left = roll(dice, 6); left > 0; left--)
        writer_sample(&run->writer, series, roll_time(dice), values[roll(dice, COUNT_OF(values))]);
}

static struct run *random_run(struct dice *dice)
{
    struct run *run = run_new();

    dice->time_range_ns = TIME_LIMIT_NS >> roll(dice, 62);
    for (uint32_t left = 1 + roll(dice, 12); left > 0; left--) {
        struct track track = {roll(dice, TRACK_KIND_COUNT), roll_id(dice, run->tracks.count),
                              roll(dice, 3) ? NO_ID : roll_id(dice, run->tasks.count),
                              roll_name(dice), roll(dice, 2) ? UNKNOWN : (int64_t)left};
        uint32_t id = writer_add_track(&run->writer, &track);

        for (uint32_t tasks = roll(dice, 12); tasks > 0; tasks--)
            add_task(run, dice);
        add_series(run, dice);
        add_series(run, dice);
        writer_mark(&run->writer, &(struct mark){roll(dice, MARK_KIND_COUNT), roll_time(dice), id,
                                                 roll_name(dice)});
        writer_gap(&run->writer,
                   &(struct gap){id, roll_time(dice), roll_time(dice), UNKNOWN, roll_name(dice)});
    }
    assert_int_equal(run_finish(run, NULL), 0);
    return run;
}

static void check_file(const char *path, const char *ending)
{
    struct buffer text = {0};

    assert_int_equal(file_read_all(AT_FDCWD, path, &text), 0);
    for (const char *at = strstr(buffer_text(&text), "nan"); at; at = strstr(at + 1, "nan"))
        assert_true(text_starts_with(at, "nanoseconds"));
    assert_null(strchr(buffer_text(&text), '\x1b'));
    assert_string_equal(buffer_text(&text) + text.size - strlen(ending), ending);
    buffer_free(&text);
    assert_int_equal(remove(path), 0);
}

static void random_runs_are_drawn_and_exported(void **state UNUSED)
{
    static const char path[] = "test_picture.out";
    const char *rounds = getenv("RUNCHART_TEST_ROUNDS");
    struct dice dice = {.seed = 1};
    struct error err;

    for (long left = rounds ? strtol(rounds, NULL, 10) : 40; left > 0; left--) {
        struct run *run = random_run(&dice);
        const char *name = roll_name(&dice);
        struct picture_options options = {.min_duration_ns = roll(&dice, 4) ? UNKNOWN : 2,
                                          .show_all = roll(&dice, 2),
                                          .crop_after = roll_name(&dice),
                                          .annotate = &name,
                                          .annotate_count = 1};

        assert_int_equal(picture_write(run, &options, path, &err), 0);
        check_file(path, "</svg>\n");
        assert_int_equal(export_run(&chrome_exporter, run, &(struct export_options){0}, path, &err),
                         0);
        check_file(path, "}\n");
        struct export_options table = {roll(&dice, 2) ? "tasks" : "readings"};
        assert_int_equal(export_run(&csv_exporter, run, &table, path, &err), 0);
        check_file(path, "\n");
        run_free(run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_runs_are_drawn_and_exported)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
