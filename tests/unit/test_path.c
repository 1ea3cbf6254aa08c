/* The critical path, its causes and what follows from it, on planted runs and on random ones. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "report/wording/phrases.h"
#include "sketch.h"

static struct thread_wait wait_of(uint32_t task, enum wait_kind kind, double start_s, double end_s)
{
    struct thread_wait wait = wait_blank(kind);

    wait.task = task;
    wait.start_ns = SECONDS(start_s);
    wait.end_ns = SECONDS(end_s);
    wait.flags = WAIT_OF_PROCESS;
    return wait;
}

static void add_wait(struct sketch *sketch, uint32_t task, enum wait_kind kind, double start_s,
                     double end_s, uint32_t other)
{
    struct thread_wait wait = wait_of(task, kind, start_s, end_s);

    wait.other_task = other;
    writer_wait(sketch->writer, &wait);
}

static double seconds_of(struct sketch *sketch, enum cause cause)
{
    return (double)sketch_summarize(sketch)->path.by_cause_ns[cause] / 1e9;
}

static uint32_t task_at(struct sketch *sketch, double time_s)
{
    const struct path *path = &sketch_summarize(sketch)->path;

    return path->segments.items[path_index_at(path, SECONDS(time_s))].task;
}

static void a_sleep_beside_a_busy_process_is_not_counted(void **state UNUSED)
{
    static const struct {
        double sleep_s, busy_s;
        int busy_signal;
        double counted_s;
    } cases[] = {{3, 5, 0, 0}, {5, 3, 0, 2}, {5, 5, SIGTERM, 5}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sketch sketch = sketch_begin(5);
        uint32_t shell = sketch_process(&sketch, NO_ID, "sh job.sh", 0, 5, 0);
        uint32_t busy = sketch_process(&sketch, shell, "app", 0, cases[i].busy_s, cases[i].busy_s);
        sketch.run->tasks.items[busy].signal = (uint8_t)cases[i].busy_signal;
        sketch_process(&sketch, shell, "sleep 9", 0, cases[i].sleep_s, 0);
        assert_near(seconds_of(&sketch, CAUSE_SLEEP), cases[i].counted_s, 0.01);
        assert_near(seconds_of(&sketch, CAUSE_CPU), 5 - cases[i].counted_s, 0.01);
        sketch_free(&sketch);
    }
}

static void sleeps_that_take_turns_with_work_are_counted(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(4);
    uint32_t shell = sketch_process(&sketch, NO_ID, "sh job.sh", 0, 4, 0);

    for (int i = 0; i < 50; i++) {
        sketch_process(&sketch, shell, "work", 0.08 * i, 0.08 * i + 0.05, 0.05);
        sketch_process(&sketch, shell, "sleep 0.03", 0.08 * i + 0.05, 0.08 * (i + 1), 0);
    }
    assert_near(seconds_of(&sketch, CAUSE_SLEEP), 1.5, 0.01);
    sketch_free(&sketch);
}

static void the_path_follows_pipes_to_the_slowest_stage(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(4);
    uint32_t shell = sketch_process(&sketch, NO_ID, "sh job.sh", 0, 4, 0);
    uint32_t first = sketch_process(&sketch, shell, "decode", 0, 3.99, 3.99);
    uint32_t second = sketch_process(&sketch, shell, "grep x", 0, 3.995, 0);
    uint32_t last = sketch_process(&sketch, shell, "wc", 0, 4, 0);

    sketch_process(&sketch, shell, "bystander", 0, 3, 3);
    add_wait(&sketch, second, WAIT_PIPE_READ, 0, 3.99, first);
    add_wait(&sketch, last, WAIT_PIPE_READ, 0, 4, second);
    assert_int_equal(task_at(&sketch, 2), first);
    assert_near(seconds_of(&sketch, CAUSE_CPU), 4, 0.02);
    sketch_free(&sketch);
}

static void a_pool_waits_for_the_worker_that_is_at_work(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(4);
    uint32_t parent = sketch_process(&sketch, NO_ID, "pool", 0, 4, 0);
    uint32_t fetcher = sketch_process(&sketch, parent, "worker", 0, 3.99, 0);
    uint32_t idler = sketch_process(&sketch, parent, "worker", 0, 4, 0);

    add_wait(&sketch, parent, WAIT_THREAD, 0, 4, NO_ID);
    add_wait(&sketch, idler, WAIT_THREAD, 0, 4, NO_ID);
    add_wait(&sketch, fetcher, WAIT_RECEIVE, 0, 3.99, NO_ID);
    assert_int_equal(task_at(&sketch, 2), fetcher);
    assert_near(seconds_of(&sketch, CAUSE_NETWORK), 4, 0.02);
    sketch_free(&sketch);
}

static void a_parent_that_waits_for_a_server_does_not_wait_for_its_child(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(4);
    uint32_t parent = sketch_process(&sketch, NO_ID, "app", 0, 4, 0);

    sketch_process(&sketch, parent, "helper", 0, 2, 2);
    add_wait(&sketch, parent, WAIT_RECEIVE, 0, 4, NO_ID);
    assert_near(seconds_of(&sketch, CAUSE_NETWORK), 4, 0.01);
    sketch_free(&sketch);
}

static void counters_split_the_time_and_samples_only_its_blocked_part(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t app = sketch_process(&sketch, NO_ID, "app", 0, 10, 2);
    uint32_t track = sketch_track_of(&sketch, app);

    SKETCH_LEVELS(&sketch, track, METRIC_CPU_TIME, {0.2, 10});
    SKETCH_LEVELS(&sketch, track, METRIC_CPU_WAIT, {0.3, 10});
    for (int i = 0; i < 20; i++)
        add_wait(&sketch, app, WAIT_FILE_SYNC, 0.5 * i, 0.5 * i + 0.1, NO_ID);
    assert_near(seconds_of(&sketch, CAUSE_CPU), 2, 0.01);
    assert_near(seconds_of(&sketch, CAUSE_CPU_WAIT), 3, 0.01);
    assert_near(seconds_of(&sketch, CAUSE_DISK), 5, 0.01);
    sketch_free(&sketch);
}

static void a_known_edge_beats_the_step_that_ended_last(void **state UNUSED)
{
    for (int has_edge = 0; has_edge < 2; has_edge++) {
        struct sketch sketch = sketch_begin(5);
        uint32_t needed = sketch_step(&sketch, TASK_BUILD_STEP, NO_ID, NO_ID, "syn", 0, 2.98);
        uint32_t other = sketch_step(&sketch, TASK_BUILD_STEP, NO_ID, NO_ID, "log", 0, 3);
        uint32_t last = sketch_step(&sketch, TASK_BUILD_STEP, NO_ID, NO_ID, "app", 3, 5);
        if (has_edge)
            writer_edge(sketch.writer, (struct edge){needed, last});
        assert_int_equal(task_at(&sketch, 1), has_edge ? needed : other);
        assert_int_equal(sketch.summary->path.is_inferred, !has_edge);
        sketch_free(&sketch);
    }
}

/* Compiles of a second each, as `jobs` at a time would run them. */
static struct sketch build_of(const char *command, int files, int jobs)
{
    double duration_s = ceil((double)files / jobs);
    struct sketch sketch = sketch_begin(duration_s);
    uint32_t make = sketch_process(&sketch, NO_ID, command, 0, duration_s, 0);

    for (int i = 0; i < files; i++) {
        char line[64];
        double at_s = floor((double)i / jobs);
        snprintf(line, sizeof(line), "g++ -c part%d.cc", i);
        uint32_t driver = sketch_process(&sketch, make, line, at_s, at_s + 1, 0);
        snprintf(line, sizeof(line), "cc1plus part%d.cc", i);
        sketch_process(&sketch, driver, line, at_s + 0.01, at_s + 0.9, 0.89);
        sketch_process(&sketch, driver, "as -o /tmp/ccAb12Cd.o", at_s + 0.9, at_s + 1, 0.1);
    }
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CPU_TIME, {jobs, duration_s});
    return sketch;
}

static void the_processes_of_one_compile_are_one_step(void **state UNUSED)
{
    struct sketch sketch = build_of("make", 38, 1);
    const struct summary *summary = sketch_summarize(&sketch);
    struct buffer name = {0};

    assert_int_equal(summary->waited_for.count, 1);
    say_part_name(&name, summary, summary->waited_for.items);
    assert_string_equal(buffer_text(&name), "38 runs of cc1plus");
    buffer_clear(&name);
    labels_append(summary->labels, &name, 3);
    assert_string_equal(buffer_text(&name), "as part0.cc");
    buffer_free(&name);
    sketch_free(&sketch);
}

static void scaling_contains_what_other_job_counts_take(void **state UNUSED)
{
    struct sketch sketch = build_of("make -j8", 32, 8);
    const struct summary *summary = sketch_summarize(&sketch);

    assert_true(summary->scaling.count >= 5);
    ARRAY_EACH(row, &summary->scaling) {
        int64_t real_ns = SECONDS(ceil(32.0 / (double)row->cores));
        assert_true(row->min_ns <= real_ns && real_ns <= row->max_ns);
    }
    assert_true(summary->scaling.items[0].max_ns < 1.5 * summary->scaling.items[0].min_ns);
    sketch_free(&sketch);
}

static void a_runner_is_told_its_flag_only_where_that_would_help(void **state UNUSED)
{
    static const struct {
        const char *command;
        int jobs;
        const char *advice;
    } cases[] = {
        {"make", 1, "`make -j8`"},
        {"make -kj2", 2, "`make -j8`"},
        {"ninja -j 1", 1, "`ninja -j 8`"},
        {"xargs -n1 cc", 1, "`xargs -P 8`"},
        {"make -j8", 1, NULL},
        {"ninja", 1, NULL},
        {"make --jobs=8", 8, NULL},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sketch sketch = build_of(cases[i].command, 16, cases[i].jobs);
        const struct summary *summary = sketch_summarize(&sketch);
        const struct finding *first = summary->findings.count ? summary->findings.items : NULL;
        assert_int_equal(first && first->kind == FINDING_PARALLEL_FLAG, cases[i].advice != NULL);
        if (first && cases[i].advice) {
            assert_non_null(strstr(advice_of(summary, first), cases[i].advice));
            assert_near(first->saving_ns, summary->totals.duration_ns - SECONDS(2), 1e8);
        }
        sketch_free(&sketch);
    }
}

static void fail_task(struct sketch *sketch, uint32_t id, int16_t exit_code)
{
    sketch->run->tasks.items[id].exit_code = exit_code;
    if (id == 0)
        sketch->outcome.exit_code = exit_code;
}

static void the_failure_is_the_deepest_that_reached_the_command(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t script = sketch_process(&sketch, NO_ID, "sh build.sh", 0, 10, 0);
    uint32_t configure = sketch_process(&sketch, script, "sh configure", 0, 4, 0);
    uint32_t probe = sketch_process(&sketch, configure, "cc conftest.c", 1, 2, 1);
    uint32_t make = sketch_process(&sketch, script, "make -j2", 4, 10, 0);
    uint32_t ignored = sketch_process(&sketch, make, "git describe", 4, 4.1, 0);
    uint32_t driver = sketch_process(&sketch, make, "cc -c bad.c", 5, 7, 0);
    uint32_t compiler = sketch_process(&sketch, driver, "cc1 bad.c", 5, 7, 2);
    uint32_t later = sketch_process(&sketch, make, "cc -c worse.c", 5, 10, 5);
    const uint32_t failed[] = {probe, ignored, driver, compiler, later};

    for (size_t i = 0; i < COUNT_OF(failed); i++)
        fail_task(&sketch, failed[i], 1);
    fail_task(&sketch, make, 2);
    fail_task(&sketch, script, 2);
    assert_int_equal(sketch_summarize(&sketch)->failure, compiler);
    sketch_free(&sketch);
}

static void a_script_that_went_on_after_a_failure_failed_by_itself(void **state UNUSED)
{
    static const struct {
        const char *child;
        double end_s;
        int16_t script_status;
        uint32_t failure;
    } cases[] = {
        {"grep -q x", 5, 3, 0}, {"cp a b", 2, 1, 0}, {"cp a b", 5, 1, 1}, {"cp a b", 5, 0, NO_ID}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sketch sketch = sketch_begin(5);
        uint32_t script = sketch_process(&sketch, NO_ID, "sh job.sh", 0, 5, 0);
        fail_task(&sketch, sketch_process(&sketch, script, cases[i].child, 1, cases[i].end_s, 0),
                  1);
        fail_task(&sketch, script, cases[i].script_status);
        assert_int_equal(sketch_summarize(&sketch)->failure, cases[i].failure);
        sketch_free(&sketch);
    }
}

static double random_up_to(uint64_t *seed, double limit)
{
    return (double)random_below(seed, 10000) / 10000 * limit;
}

/* Any shape at all: children that outlive their parents, waits in circles, edges that run back. */
static struct sketch random_run(uint64_t seed)
{
    static const char *const commands[] = {
        "make", "sh -c x",     "sleep 1",           "xz a",       "cc a.c", "cc1 a.c",
        "as",   "timeout 1 x", "python3 -m pytest", "./configure"};
    struct sketch sketch = sketch_begin(5);
    double count = 1 + floor(random_up_to(&seed, 40));
    bool is_build_log = random_below(&seed, 5) == 0;

    for (uint32_t id = 0; id < count; id++) {
        double start_s = id ? random_up_to(&seed, 5.5) - 0.3 : 0;
        double length_s = id ? random_up_to(&seed, 3) : 5;
        uint32_t parent = id && random_below(&seed, 7) ? (uint32_t)random_up_to(&seed, id) : NO_ID;
        if (is_build_log)
            sketch_step(&sketch, TASK_BUILD_STEP, NO_ID, NO_ID, "a.o", start_s, start_s + length_s);
        else
            sketch_process(&sketch, parent, commands[random_below(&seed, COUNT_OF(commands))],
                           start_s, start_s + length_s, random_up_to(&seed, 1.5 * length_s));
        fail_task(&sketch, id, (int16_t)(random_below(&seed, 3)));
    }
    for (int i = 0; i < 30; i++) {
        uint32_t task = (uint32_t)random_up_to(&seed, count),
                 other = (uint32_t)random_up_to(&seed, count);
        double start_s = random_up_to(&seed, 5);
        add_wait(&sketch, task, random_below(&seed, WAIT_KIND_COUNT), start_s,
                 start_s + random_up_to(&seed, 2), other);
        writer_edge(sketch.writer, (struct edge){task, other});
    }
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CPU_TIME, {random_up_to(&seed, 3), 2}, {1, 5});
    return sketch;
}

static void any_run_is_accounted_for_exactly(void **state UNUSED)
{
    for (uint64_t seed = 0; seed < 600; seed++) {
        struct sketch sketch = random_run(seed);
        const struct summary *summary = sketch_summarize(&sketch);
        const struct path *path = &summary->path;
        int64_t by_cause_ns[CAUSE_COUNT] = {0};

        assert_int_equal(path->segments.items[0].start_ns, 0);
        ARRAY_EACH(segment, &path->segments) {
            assert_true(path_length_ns(path, segment) > 0);
            by_cause_ns[segment->cause] += path_length_ns(path, segment);
            const struct task *task =
                segment->task == NO_ID ? NULL : &sketch.run->tasks.items[segment->task];
            assert_true(!task || (task->start_ns <= segment->start_ns &&
                                  task->end_ns >= path_end_ns(path, segment)));
        }
        assert_memory_equal(by_cause_ns, path->by_cause_ns, sizeof(by_cause_ns));
        ARRAY_EACH(row, &summary->scaling)
            assert_true(row->min_ns >= 0 && row->min_ns <= row->max_ns);
        ARRAY_EACH(finding, &summary->findings) {
            assert_true(finding->saving_ns <= SECONDS(5));
            assert_true(*sentence_of(summary, finding) && *advice_of(summary, finding));
        }
        sketch_free(&sketch);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sleep_beside_a_busy_process_is_not_counted),
        cmocka_unit_test(sleeps_that_take_turns_with_work_are_counted),
        cmocka_unit_test(the_path_follows_pipes_to_the_slowest_stage),
        cmocka_unit_test(a_pool_waits_for_the_worker_that_is_at_work),
        cmocka_unit_test(a_parent_that_waits_for_a_server_does_not_wait_for_its_child),
        cmocka_unit_test(counters_split_the_time_and_samples_only_its_blocked_part),
        cmocka_unit_test(a_known_edge_beats_the_step_that_ended_last),
        cmocka_unit_test(the_processes_of_one_compile_are_one_step),
        cmocka_unit_test(scaling_contains_what_other_job_counts_take),
        cmocka_unit_test(a_runner_is_told_its_flag_only_where_that_would_help),
        cmocka_unit_test(the_failure_is_the_deepest_that_reached_the_command),
        cmocka_unit_test(a_script_that_went_on_after_a_failure_failed_by_itself),
        cmocka_unit_test(any_run_is_accounted_for_exactly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
