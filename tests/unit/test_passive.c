/* The parts of the passive tier that depend on timing, with the times and readings given. */
#include <stdio.h>

#include "support.h"

#ifndef RUNCHART_POSIX
#include "model/run.h"
#include "record/capture/passive/pace.h"
#include "record/capture/passive/unread_cpu.h"
#include "record/tree/discovery.h"

enum {
    PARENT = 10,
    CHILD = 11
};

/* A shell, in a tree whose /proc has no files: every process is gone before its arguments are read.
 */
struct shell {
    struct record_options options;
    struct session session;
    struct run *run;
};

static int set_up(void **state)
{
    static struct shell shell;

    shell = (struct shell){.options.proc_root = "/dev/null", .run = run_new()};
    assert_non_null(shell.run);
    shell.session = (struct session){.options = &shell.options, .out = &shell.run->writer};
    shell.session.tree_track = writer_track(shell.session.out, TRACK_TREE, NO_ID, "", UNKNOWN);
    shell.session.tree = tree_new(&shell.session);
    assert_non_null(shell.session.tree);
    struct process *parent = tree_add(shell.session.tree, &(struct process_start){.pid = PARENT});
    tree_exec(shell.session.tree, parent,
              &(struct process_exec){"sh", "sh\0job", 7, false, UNKNOWN});
    *state = &shell;
    return 0;
}

static int tear_down(void **state)
{
    struct shell *shell = *state;

    tree_free(shell->session.tree);
    run_free(shell->run);
    return 0;
}

/* The task of a child that was seen as a running fork, then as `last` unless that is NULL. */
static const struct task *child_seen(struct shell *shell, const struct proc_stat *last)
{
    struct tree *tree = shell->session.tree;
    struct proc_stat fork = {"sh", 'R', PARENT, PROC_FLAG_FORKED, 1, .virtual_bytes = 1};
    struct process *child = discovery_add_seen(tree, CHILD, &fork, clock_now_ns() - NS_PER_S);

    assert_non_null(child);
    if (last)
        discovery_take_stat(tree, child, last);
    tree_end(tree, child, &PROCESS_END_UNKNOWN);
    return &shell->run->tasks.items[1];
}

static void a_fork_that_vanished_may_have_been_any_program(void **state)
{
    const struct task *task = child_seen(*state, NULL);

    assert_string_equal(task->name, "(unknown)");
    assert_null(task->argv);
    assert_false(task->flags & TASK_FORKED);
}

static void a_zombie_that_ran_a_program_has_its_name_and_no_arguments(void **state)
{
    const struct task *task =
        child_seen(*state, &(struct proc_stat){"sed", 'Z', PARENT, PROC_FLAG_EXITING, 1});

    assert_string_equal(task->name, "sed");
    assert_null(task->argv);
}

static void a_zombie_that_ran_none_has_its_parent_s_arguments(void **state)
{
    const struct task *task = child_seen(
        *state, &(struct proc_stat){"sh", 'Z', PARENT, PROC_FLAG_EXITING | PROC_FLAG_FORKED, 1});

    assert_memory_equal(task->argv, "sh\0job", 7);
    assert_true(task->flags & TASK_FORKED);
}

static void a_fork_that_was_seen_waiting_is_a_worker(void **state)
{
    const struct task *task =
        child_seen(*state, &(struct proc_stat){"sh", 'S', PARENT, PROC_FLAG_FORKED, 1});

    assert_memory_equal(task->argv, "sh\0job", 7);
}

static void looks_become_rare_while_nothing_starts_and_frequent_again_after(void **state UNUSED)
{
    struct pace pace = pace_start(0);
    int64_t now_ns = 0, looks = 0;

    for (; now_ns < 10 * NS_PER_S; now_ns += pace_pause_ns(&pace, now_ns, true), looks++)
        pace_note_look(&pace, &(struct look_result){.began_ns = now_ns, .ended_ns = now_ns});
    assert_in_range(looks, 80, 120);
    pace_note_look(&pace, &(struct look_result){.ends = 1, .began_ns = now_ns, .ended_ns = now_ns});
    assert_in_range(pace_pause_ns(&pace, now_ns, true), 1, 200 * NS_PER_US);
}

/* Of 10,000 notices in ten seconds. */
static int count_heeded(unsigned starts_each)
{
    struct pace pace = pace_start(0);
    int heeded = 0;

    for (int64_t now_ns = 0; now_ns < 10 * NS_PER_S; now_ns += NS_PER_MS) {
        bool heeds = pace_heeds_notices(&pace);
        pace_note_look(&pace, &(struct look_result){starts_each, 0, 0, heeds, now_ns, now_ns});
        heeded += heeds;
    }
    return heeded;
}

static void the_programs_of_strangers_seldom_wake_the_recorder(void **state UNUSED)
{
    assert_in_range(count_heeded(0), 50, 150);
    assert_int_equal(count_heeded(1), 10000);
}

static void unread_cpu_follows_the_last_readings(void **state UNUSED)
{
    struct process process = {0};
    struct cpu_calibration calibration = {0};
    struct cpu_history history = cpu_history_start(0, 0);

    cpu_history_add(&history, 50 * NS_PER_MS, true, 100 * NS_PER_MS);
    assert_in_range(cpu_estimate_unread_ns(&calibration, &history, &process, 140 * NS_PER_MS),
                    17 * NS_PER_MS, 20 * NS_PER_MS);
    cpu_history_add(&history, 50 * NS_PER_MS, false, 120 * NS_PER_MS);
    assert_int_equal(cpu_estimate_unread_ns(&calibration, &history, &process, 140 * NS_PER_MS), 0);
}

static void a_young_process_is_estimated_as_those_read_in_time_turned_out(void **state UNUSED)
{
    struct process process = {0};
    struct cpu_calibration calibration = {0};
    struct cpu_history history = cpu_history_start(0, 0);

    cpu_history_add(&history, 0, true, 0);
    for (int i = 0; i < 200; i++)
        cpu_calibrate(&calibration, &history, &process, NS_PER_MS, 200 * NS_PER_US);
    assert_in_range(cpu_estimate_unread_ns(&calibration, &history, &process, NS_PER_MS),
                    170 * NS_PER_US, 200 * NS_PER_US);
}

#define SHELL_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHELL_TEST(a_fork_that_vanished_may_have_been_any_program),
        SHELL_TEST(a_zombie_that_ran_a_program_has_its_name_and_no_arguments),
        SHELL_TEST(a_zombie_that_ran_none_has_its_parent_s_arguments),
        SHELL_TEST(a_fork_that_was_seen_waiting_is_a_worker),
        cmocka_unit_test(looks_become_rare_while_nothing_starts_and_frequent_again_after),
        cmocka_unit_test(the_programs_of_strangers_seldom_wake_the_recorder),
        cmocka_unit_test(unread_cpu_follows_the_last_readings),
        cmocka_unit_test(a_young_process_is_estimated_as_those_read_in_time_turned_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
    puts("skipped: the plain POSIX build has no passive tier");
    return 0;
}
#endif
