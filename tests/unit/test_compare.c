#include "support.h"

#include <stdio.h>
#include <string.h>

#include "analyze/compare/limit.h"
#include "analyze/compare/names.h"
#include "base/clock.h"

#define ESTIMATE(...) estimate_of((double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))

/* The expected values are SciPy's: t.sf, and ttest_ind with equal_var=False, without 14 and 30. */
static void test_statistics_match_scipy(void **state UNUSED)
{
    assert_near(student_tail(2.132, 4), 0.049991386369570706, 1e-12);
    assert_near(student_tail(0.5, 1), 0.3524163823495668, 1e-12);
    assert_near(student_tail(-1, 2.7), 0.8008378263896138, 1e-12);
    assert_near(student_tail(6, 40), 2.3632275663940914e-07, 1e-13);
    assert_near(student_tail(1.9, 2000), 0.028788410279832675, 1e-10);
    assert_near(student_tail(0, 3), 0.5, 1e-15);

    struct estimate disturbed = ESTIMATE(10.1, 9.8, 10.3, 10.0, 14.0);
    assert_near(disturbed.centre, 10.05, 1e-12);
    assert_near(estimate_p_value(disturbed, ESTIMATE(11.9, 12.2, 12.0, 11.5, 12.4), 0),
                1.008485426203351e-05, 1e-12);
    assert_near(estimate_p_value(ESTIMATE(1, 2, 3), ESTIMATE(2.5, 3.5, 6, 4), 0),
                0.04280356215850026, 1e-12);
    assert_near(estimate_p_value(ESTIMATE(5, 7, 6, 9, 4, 8, 6.5, 7.5, 30, 5.5),
                                 ESTIMATE(6, 8, 7, 9, 5, 9.5, 7), 0),
                0.15118220422725948, 1e-12);
}

static void test_statistics_at_the_edges(void **state UNUSED)
{
    assert_true(isnan(estimate_p_value(ESTIMATE(1), ESTIMATE(2), 0)));
    assert_true(isnan(ESTIMATE(1, NAN, 3).centre));
    /* Tables give 1.715 as Grubbs' limit for five values: these reach 1.711 and 1.722. */
    assert_int_equal(ESTIMATE(-1, 0, 0, 1, 5.2).kept, 5);
    assert_int_equal(ESTIMATE(-1, 0, 0, 1, -5.6).kept, 4);
    assert_int_equal(ESTIMATE(0, 0, 0, 9).kept, 4);
    assert_near(estimate_p_value(ESTIMATE(0.1, 0.1, 0.1), ESTIMATE(0.2, 0.2), 0), 0, 0);
    assert_near(estimate_p_value(ESTIMATE(0.1, 0.1, 0.1), ESTIMATE(0.1, 0.1), 0), 1, 0);
    /* One run against three with a deviation of 1: t = 4 / sqrt(1 + 1/3), with two degrees. */
    assert_near(estimate_p_value(ESTIMATE(9, 10, 11), ESTIMATE(14), 0),
                student_tail(4 / sqrt(4.0 / 3), 2), 1e-12);
}

static void test_equal_work_is_seldom_beyond_the_noise(void **state UNUSED)
{
    uint64_t seed = 8;
    int alarms = 0, trials = 4000;

    for (int trial = 0; trial < trials; trial++) {
        double values[10];

        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = (double)(random_below(&seed, 1000) + random_below(&seed, 1000) +
                                 random_below(&seed, 1000));
        alarms += estimate_p_value(estimate_of(values, 5), estimate_of(values + 5, 5), 0) <
                  NOISE_SIGNIFICANCE;
    }
    assert_in_range(alarms, trials * 2 / 100, trials * 7 / 100);
}

static void test_limits_are_read(void **state UNUSED)
{
    static const struct limit good[] = {
        {"cpu>10%", MEASURE_CPU, true, true, 10},
        {" wall > 1.5 m", MEASURE_WALL, true, false, 90e9},
        {"wall>5", MEASURE_WALL, true, false, 5e9},
        {"gpu-util<-10%", MEASURE_GPU_UTILIZATION, false, true, -10},
        {"gpu-util<-4", MEASURE_GPU_UTILIZATION, false, false, -4},
        {"memory>+2MiB", MEASURE_MEMORY, true, false, 2097152},
        {"tasks>0", MEASURE_TASKS, true, false, 0},
        {"energy>2Wh", MEASURE_ENERGY, true, false, 7200},
    };
    static const char *const bad[] = {"",        "cpu",      "cpu>",     ">5",      "cpus>5%",
                                      "cp>5%",   "cpu>=5%",  "cpu>5MiB", "cpu>--5", "cpu>nan%",
                                      "cpu>5%%", "tasks>5s", "read>1s",  "cpu>%",   "cpu>1e999%"};
    struct limit limit;

    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_int_equal(limit_parse(good[i].text, &limit, NULL), 0);
        assert_int_equal(limit.measure, good[i].measure);
        assert_int_equal(limit.is_ceiling, good[i].is_ceiling);
        assert_int_equal(limit.is_percent, good[i].is_percent);
        assert_near(limit.amount, good[i].amount, 0);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (limit_parse(bad[i], &limit, NULL) != -EINVAL)
            fail_msg("'%s' was accepted", bad[i]);
}

static enum verdict judge(const char *text, struct estimate base, struct estimate new)
{
    struct comparison comparison = {.totals[MEASURE_TASKS] = {{base, new}}};
    struct limit limit;

    assert_int_equal(limit_parse(text, &limit, NULL), 0);
    assert_int_equal(limit_judge(&limit, &comparison, NULL), 0);
    return limit.verdict;
}

static void test_limits_are_judged(void **state UNUSED)
{
    assert_int_equal(judge("tasks>10%", ESTIMATE(100), ESTIMATE(110)), VERDICT_PASSED);
    assert_int_equal(judge("tasks>10%", ESTIMATE(100), ESTIMATE(111)), VERDICT_FAILED);
    assert_int_equal(judge("tasks>10%", ESTIMATE(100), ESTIMATE(10)), VERDICT_PASSED);
    assert_int_equal(judge("tasks>10%", ESTIMATE(0), ESTIMATE(0)), VERDICT_PASSED);
    assert_int_equal(judge("tasks>10%", ESTIMATE(0), ESTIMATE(1)), VERDICT_FAILED);
    assert_int_equal(judge("tasks<-10%", ESTIMATE(50), ESTIMATE(44)), VERDICT_FAILED);
    assert_int_equal(judge("tasks<-10", ESTIMATE(50), ESTIMATE(44)), VERDICT_PASSED);
    assert_int_equal(judge("tasks<-10%", ESTIMATE(50, 51), ESTIMATE(30, 31)), VERDICT_FAILED);
    assert_int_equal(judge("tasks>10%", ESTIMATE(50, 100, 150), ESTIMATE(70, 120, 170)),
                     VERDICT_WITHIN_NOISE);
    /* A demand for a gain is missed by standing still. */
    assert_int_equal(judge("tasks>-10%", ESTIMATE(99, 100, 101), ESTIMATE(99, 100, 101)),
                     VERDICT_FAILED);
}

static void test_temporary_names_are_masked(void **state UNUSED)
{
    static const char *const cases[][2] = {
        {"-o /tmp/ccX3fk2a.s", "-o /tmp/cc*.s"},
        {"/tmp/tmp.a1B2c3D4e5/a.c", "/tmp/*/a.c"},
        {"/scratch/tmp.abcdefghij", "/scratch/tmp.*"},
        {"/tmp/parser-0a1b2c.o", "/tmp/parser-*.o"},
        {"/tmp/parser.c", "/tmp/parser.c"},
        {"deps/serde-9f8e7d6c5b4a3921.rlib", "deps/serde-*.rlib"},
        {"lock.4242 part.4243", "lock.* part.4243"},
        {"src/facade.c sha256.c", "src/facade.c sha256.c"},
    };
    struct buffer out = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buffer_clear(&out);
        name_append_steady(&out, cases[i][0], strlen(cases[i][0]), &(int64_t){4242}, 1);
        assert_string_equal(buffer_text(&out), cases[i][1]);
    }
    buffer_clear(&out);
    name_append_relative(&out, "-I/w/a /w/a/x.c /w/ab", 21, "/w/a");
    assert_string_equal(buffer_text(&out), "-I. ./x.c /w/ab");
    buffer_free(&out);
}

static void test_recipes_lose_their_versions(void **state UNUSED)
{
    static const char *const cases[][2] = {
        {"busybox-1.36.1-r0", "busybox"},
        {"gcc-cross-x86_64-13.2.0-r0", "gcc-cross-x86_64"},
        {"gcc-source-13.2.0-13.2.0-r0", "gcc-source-13.2.0"},
        {"vim-2_9.0-rc1-r3", "vim"},
        {"u-boot-tools-git-r0", "u-boot-tools"},
        {"plain", "plain"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(name_recipe_length(cases[i][0], strlen(cases[i][0])), strlen(cases[i][1]));
}

/* Adds a process, with the words of `command` as its arguments, that starts at time 0. */
static uint32_t add_process(struct run *run, uint32_t parent, const char *command, int64_t ms)
{
    struct task task = task_blank(TASK_PROCESS);
    char argv[256];

    task.argv_size = (uint32_t)snprintf(argv, sizeof(argv), "%s", command) + 1;
    for (char *blank = argv; (blank = strchr(blank, ' '));)
        *blank++ = '\0';
    task.name = task.argv = argv;
    task.parent = parent;
    task.start_ns = 0;
    task.end_ns = task.cpu_ns = ms * NS_PER_MS;
    task.flags = TASK_FINISHED;
    return writer_add_task(&run->writer, &task);
}

static void add_run(struct comparison *comparison, enum side side, struct run *run)
{
    assert_int_equal(run_finish(run, NULL), 0);
    assert_int_equal(comparison_add(comparison, side, "run", run, NULL), 0);
    run_free(run);
}

static void assert_cause(const struct contributor *cause, const char *name,
                         enum contributor_status status, double change_ms)
{
    assert_string_equal(cause->name, name);
    assert_int_equal(cause->status, status);
    assert_near(change_amount(&cause->change) / 1e6, change_ms, 1e-6);
}

static void test_tasks_are_matched_by_what_they_do(void **state UNUSED)
{
    struct comparison *comparison = comparison_new();
    struct run *base = run_new(), *new = run_new();

    writer_fact(&base->writer, NO_ID, FACT_DIRECTORY, "/ci/main");
    uint32_t make = add_process(base, NO_ID, "make", 1000);
    add_process(base, make, "cc1 a.c -o /tmp/ccAAAAAA.s", 1000);
    add_process(base, make, "cc1 -O0 b.c", 100);
    add_process(base, make, "cc1 /ci/main/same.c", 90);
    add_process(base, make, "cc1 old.c", 30);
    add_process(base, make, "sleep 1", 10);
    add_run(comparison, SIDE_BASE, base);

    writer_fact(&new->writer, NO_ID, FACT_DIRECTORY, "/ci/branch");
    make = add_process(new, NO_ID, "make", 1500);
    add_process(new, make, "sleep 2", 20);
    add_process(new, make, "cc1 fresh.c", 40);
    add_process(new, make, "cc1 /ci/branch/same.c", 90);
    add_process(new, make, "cc1 -O2 b.c", 300);
    add_process(new, make, "cc1 a.c -o /tmp/ccBBBBBB.s", 1500);
    add_run(comparison, SIDE_NEW, new);
    assert_int_equal(comparison_finish(comparison, 0, NULL), 0);

    /* By wall time, make is not blamed for waiting. */
    const contributor_array *tasks = &comparison->causes[MEASURE_WALL][CONTRIBUTOR_TASK];
    assert_int_equal(tasks->count, 5);
    assert_cause(&tasks->items[0], "cc1 a.c", CONTRIBUTOR_GREW, 500);
    assert_cause(&tasks->items[1], "cc1 b.c", CONTRIBUTOR_GREW, 200);
    assert_cause(&tasks->items[2], "cc1 fresh.c", CONTRIBUTOR_APPEARED, 40);
    assert_cause(&tasks->items[3], "cc1 old.c", CONTRIBUTOR_WENT, -30);
    assert_cause(&tasks->items[4], "sleep *", CONTRIBUTOR_GREW, 10);
    assert_cause(comparison->causes[MEASURE_CPU][CONTRIBUTOR_PROGRAM].items, "cc1",
                 CONTRIBUTOR_GREW, 710);
    comparison_free(comparison);
}

/* However tasks are matched, none may be lost or counted twice. */
static void test_causes_add_up_to_the_change(void **state UNUSED)
{
    for (uint64_t round = 1; round <= 50; round++) {
        struct comparison *comparison = comparison_new();
        uint64_t seed = round;
        double sum = 0;

        for (uint64_t i = 0, runs = 2 + 2 * random_below(&seed, 4); i < runs; i++) {
            struct run *run = run_new();

            for (uint64_t left = 1 + random_below(&seed, 30); left > 0; left--) {
                char command[64];

                snprintf(command, sizeof(command), "cc%d -O%d f%d.c /tmp/ccAAAAA%d.s",
                         (int)random_below(&seed, 2), (int)random_below(&seed, 3),
                         (int)random_below(&seed, 6), (int)random_below(&seed, 3));
                add_process(run, NO_ID, command, (int64_t)random_below(&seed, 1000));
            }
            add_run(comparison, i % 2 ? SIDE_NEW : SIDE_BASE, run);
        }
        assert_int_equal(comparison_finish(comparison, 0, NULL), 0);
        ARRAY_EACH(cause, &comparison->causes[MEASURE_CPU][CONTRIBUTOR_TASK])
            sum += change_amount(&cause->change);
        assert_near(sum, change_amount(&comparison->totals[MEASURE_CPU]), 1);
        comparison_free(comparison);
    }
}

static void test_unequal_conditions_are_warned_of(void **state UNUSED)
{
    struct comparison *comparison = comparison_new();

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct run *run = run_new();
        uint32_t host = writer_track(&run->writer, TRACK_HOST, NO_ID, "ci", UNKNOWN);

        writer_fact(&run->writer, NO_ID, FACT_VERSION, "1");
        writer_fact(&run->writer, host, FACT_CPUS, "%d", side == SIDE_BASE ? 8 : 4);
        writer_fact(&run->writer, host, FACT_KERNEL, "6.1");
        if (side == SIDE_NEW)
            writer_fact(&run->writer, NO_ID, FACT_SETTING_PREFIX "OMP_NUM_THREADS", "2");
        run->outcome.exit_code = side;
        add_run(comparison, side, run);
    }
    assert_int_equal(comparison_finish(comparison, 0, NULL), 0);
    assert_int_equal(comparison->warnings.count, 3);
    assert_string_equal(comparison->warnings.items[0],
                        "The machines differ: the number of CPUs is 8 in BASE and 4 in NEW.");
    assert_string_equal(comparison->warnings.items[1],
                        "The outcomes differ: the exit status is 0 in BASE and 1 in NEW.");
    assert_string_equal(comparison->warnings.items[2],
                        "The settings differ: OMP_NUM_THREADS is unset in BASE and 2 in NEW.");
    comparison_free(comparison);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_statistics_match_scipy),
        cmocka_unit_test(test_statistics_at_the_edges),
        cmocka_unit_test(test_equal_work_is_seldom_beyond_the_noise),
        cmocka_unit_test(test_limits_are_read),
        cmocka_unit_test(test_limits_are_judged),
        cmocka_unit_test(test_temporary_names_are_masked),
        cmocka_unit_test(test_recipes_lose_their_versions),
        cmocka_unit_test(test_tasks_are_matched_by_what_they_do),
        cmocka_unit_test(test_causes_add_up_to_the_change),
        cmocka_unit_test(test_unequal_conditions_are_warned_of),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
