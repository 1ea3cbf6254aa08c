/* Which finding comes first, where two rules could explain one planted run. */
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
        cmocka_unit_test(page_faults_are_blamed_only_for_time_that_they_can_fill),
        cmocka_unit_test(compressors_that_run_side_by_side_are_not_on_one_core),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
