/* Which finding comes first, where two rules could explain one planted run. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "sketch.h"

static void add_wait(struct sketch *sketch, struct thread_wait wait, double start_s, double end_s)
{
    wait.task = 0;
    wait.start_ns = SECONDS(start_s);
    wait.end_ns = SECONDS(end_s);
    wait.flags = WAIT_OF_PROCESS;
    writer_wait(sketch->writer, &wait);
}

static void expect_first(struct sketch *sketch, enum finding_kind kind, const char *words)
{
    const struct summary *summary = sketch_summarize(sketch);

    assert_true(summary->findings.count > 0);
    assert_string_equal(finding_topic(summary->findings.items[0].kind), finding_topic(kind));
    assert_non_null(strstr(sentence_of(summary, summary->findings.items), words));
    sketch_free(sketch);
}

static void the_limit_of_a_background_loop_is_no_timeout(void **state UNUSED)
{
    for (int is_background = 0; is_background < 2; is_background++) {
        struct sketch sketch = sketch_begin(3);
        struct thread_wait wait = wait_blank(WAIT_RECEIVE);

        sketch_process(&sketch, NO_ID, "client", 0, 3, 0);
        sketch.run->tasks.items[0].pid = 100;
        wait.tid = 100 + is_background;
        wait.timeout_ns = SECONDS(3);
        wait.wakeups = 0;
        add_wait(&sketch, wait, 0, 3);
        expect_first(&sketch, is_background ? FINDING_NETWORK : FINDING_TIMEOUT, "`client`");
    }
}

static void a_kill_at_a_round_time_is_a_timeout_only_if_the_parent_set_a_timer(void **state UNUSED)
{
    for (int has_timer = 0; has_timer < 2; has_timer++) {
        struct sketch sketch = sketch_begin(4.1);
        uint32_t parent = sketch_process(&sketch, NO_ID, "pool", 0, 4.1, 0);
        bool is_timeout = false;

        sketch_process(&sketch, parent, "worker", 0.05, 4.06, 4);
        struct task *worker = &sketch.run->tasks.items[1];
        worker->signal = SIGTERM;
        worker->exit_code = -1;
        struct thread_wait wait = wait_blank(WAIT_CHILD);
        wait.timeout_ns = has_timer ? SECONDS(4) : UNKNOWN;
        add_wait(&sketch, wait, 0.05, 4.06);
        const struct summary *summary = sketch_summarize(&sketch);
        ARRAY_EACH(finding, &summary->findings)
            is_timeout |= finding->kind == FINDING_TIMEOUT;
        assert_int_equal(is_timeout, has_timer);
        sketch_free(&sketch);
    }
}

/* Its cells of 24 ms are shorter than its samples. */
static void a_short_crowded_run_could_save_all_that_it_waited(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(1.2);
    uint32_t track = sketch_track_of(&sketch, sketch_process(&sketch, NO_ID, "gzip", 0, 1.2, 0.48));

    SKETCH_LEVELS(&sketch, track, METRIC_CPU_TIME, {0.4, 1.2});
    SKETCH_LEVELS(&sketch, track, METRIC_CPU_WAIT, {0.6, 1.2});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CPU_TIME, {0.4, 1.2});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_RUNNING, {1, 1.2});
    SKETCH_LEVELS(&sketch, sketch.host, METRIC_HOST_CPU_BUSY, {100, 1.2});
    const struct summary *summary = sketch_summarize(&sketch);
    bool is_found = false;
    ARRAY_EACH(finding, &summary->findings)
        if (finding->kind == FINDING_CONTENDED) {
            assert_in_range(finding->saving_ns, SECONDS(0.66), SECONDS(0.73));
            is_found = true;
        }
    assert_true(is_found);
    sketch_free(&sketch);
}

/* 10 s of syncing, with 6 s of CPU in the kernel. */
static struct sketch syncing(double faults_a_second)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t track = sketch_track_of(&sketch, sketch_process(&sketch, NO_ID, "git", 0, 10, 6));

    SKETCH_LEVELS(&sketch, track, METRIC_CPU_TIME, {0.6, 10});
    SKETCH_LEVELS(&sketch, track, METRIC_SYSTEM_TIME, {0.55, 10});
    SKETCH_LEVELS(&sketch, track, METRIC_PAGE_FAULTS, {faults_a_second, 10});
    add_wait(&sketch, wait_blank(WAIT_FILE_SYNC), 0, 10);
    return sketch;
}

static void page_faults_are_blamed_only_for_time_that_they_can_fill(void **state UNUSED)
{
    struct sketch few = syncing(30e3), many = syncing(300e3);

    expect_first(&few, FINDING_SYNC, "to sync");
    expect_first(&many, FINDING_PAGE_FAULTS, "page faults");
}

static void compressors_that_run_side_by_side_are_not_on_one_core(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t shell = sketch_process(&sketch, NO_ID, "sh pack.sh", 0, 10, 0);

    for (int i = 0; i < 12; i++) {
        char command[16];
        snprintf(command, sizeof(command), "xz small%d", i);
        sketch_process(&sketch, shell, command, i % 3 * 2, i % 3 * 2 + 2, 2);
    }
    sketch_process(&sketch, shell, "xz huge", 6, 10, 4);
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CPU_TIME, {4, 6}, {1, 10});
    expect_first(&sketch, FINDING_LATE_START, "`xz huge`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_of_a_background_loop_is_no_timeout),
        cmocka_unit_test(a_kill_at_a_round_time_is_a_timeout_only_if_the_parent_set_a_timer),
        cmocka_unit_test(a_short_crowded_run_could_save_all_that_it_waited),
        cmocka_unit_test(page_faults_are_blamed_only_for_time_that_they_can_fill),
        cmocka_unit_test(compressors_that_run_side_by_side_are_not_on_one_core),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
