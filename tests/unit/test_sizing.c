#include "sketch.h"

#include <signal.h>
#include <string.h>

#include "report/wording/sizing.h"

/* A job of 100 s that holds 1 GiB, and uses `burst` cores for `burst_s` and then `cores`. */
static struct sketch job(double burst, double burst_s, double cores)
{
    struct sketch sketch = sketch_begin(100);
    double cpu_s = burst * burst_s + cores * (100 - burst_s);

    writer_fact(sketch.writer, NO_ID, FACT_CAPTURE, "bpf");
    sketch_process(&sketch, NO_ID, "solve", 0, 100, cpu_s);
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CPU_TIME, {burst, burst_s}, {cores, 100});
    sketch.outcome.cpu_ns = SECONDS(cpu_s);
    sketch.outcome.peak_memory_bytes = GIB;
    return sketch;
}

static void assert_says(void (*say)(struct buffer *, const struct sizing *),
                        const struct sizing *sizing, const char *part)
{
    struct buffer text = {0};

    say(&text, sizing);
    if (!strstr(buffer_text(&text), part))
        fail_msg("'%s' lacks '%s'", buffer_text(&text), part);
    buffer_free(&text);
}

static void test_cpus_follow_the_work_and_not_a_burst(void **state UNUSED)
{
    static const double cases[][4] = {{0.01, 50, 0.01, 1}, {1, 50, 1, 1}, {8, 0.5, 1, 1},
                                      {3, 50, 3, 3},       {6, 60, 1, 6}, {8, 50, 8, 8}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sketch sketch = job(cases[i][0], cases[i][1], cases[i][2]);
        const struct summary *summary = sketch_summarize(&sketch);
        const struct request *requests = summary->sizing.of;

        assert_int_equal(requests[RESOURCE_CPUS].amount, (int64_t)cases[i][3]);
        assert_in_range(requests[RESOURCE_TIME].amount, SECONDS(120), SECONDS(300));
        ARRAY_EACH(row, &summary->scaling)
            if (row->cores >= requests[RESOURCE_CPUS].amount)
                assert_true(requests[RESOURCE_TIME].amount > row->max_ns);
        assert_int_equal(requests[RESOURCE_TIME].shortfall, SHORTFALL_NONE);
        sketch_free(&sketch);
    }
}

static void test_memory_comes_from_the_upper_bound(void **state UNUSED)
{
    struct sketch sketch = job(2, 50, 2);

    sketch.outcome.flags |= OUTCOME_PEAK_ESTIMATED;
    sketch.outcome.peak_memory_min_bytes = GIB / 2;
    sketch.outcome.peak_memory_max_bytes = 10 * GIB;
    const struct sizing *sizing = &sketch_summarize(&sketch)->sizing;
    assert_int_equal(sizing->of[RESOURCE_MEMORY].amount, 12 * GIB);
    assert_false(known(sizing->of[RESOURCE_GPU_MEMORY].amount));
    assert_says(say_slurm_options, sizing, "--cpus-per-task=2 --mem=12G --time=00:0");
    assert_says(say_kubernetes_fields, sizing, "{cpu: 2, memory: 12Gi}");
    sketch_free(&sketch);
}

static void test_a_job_killed_at_its_limit_needs_more_than_that(void **state UNUSED)
{
    struct sketch sketch = job(1, 50, 1);
    struct task *task = &sketch.run->tasks.items[0];

    writer_fact(sketch.writer, sketch.tree, FACT_MEMORY_LIMIT_BYTES, "%d", 2000 << 20);
    task->flags |= TASK_OOM_KILLED;
    task->signal = SIGKILL;
    task->exit_code = -1;
    const struct sizing *sizing = &sketch_summarize(&sketch)->sizing;
    assert_int_equal(sizing->of[RESOURCE_MEMORY].amount, 2400 * MIB);
    assert_says(say_sizing, sizing, "at least 2400 MiB");
    assert_says(say_sizing, sizing, "killed for lack of memory, so that is only a lower bound");
    assert_says(say_sizing, sizing, "51% of 2000 MiB");
    sketch_free(&sketch);
}

static void test_a_throttled_job_bounds_only_its_cpus(void **state UNUSED)
{
    struct sketch sketch = job(2, 50, 2);

    writer_fact(sketch.writer, sketch.tree, FACT_CPU_QUOTA, "2");
    writer_fact(sketch.writer, sketch.tree, FACT_CPU_LIMIT, "2");
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CGROUP_PERIODS, {10, 100});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CGROUP_THROTTLED_PERIODS, {9, 100});
    const struct sizing *sizing = &sketch_summarize(&sketch)->sizing;
    assert_says(say_sizing, sizing, "at least 2 CPUs, 1300 MiB");
    assert_says(say_sizing, sizing, "throttled");
    assert_says(say_sizing, sizing, "100% of 2 CPUs");
    sketch_free(&sketch);
}

static void test_gpu_memory_leaves_out_other_people(void **state UNUSED)
{
    struct sketch sketch = job(1, 50, 1);
    uint32_t used = writer_track(sketch.writer, TRACK_GPU, sketch.host, "NVIDIA L4", 0);
    uint32_t other = writer_track(sketch.writer, TRACK_GPU, sketch.host, "NVIDIA L4", 1);

    writer_fact(sketch.writer, used, FACT_GPU_IN_USE, "1");
    SKETCH_LEVELS(&sketch, used, METRIC_GPU_MEMORY, {15 * GIB, 100});
    SKETCH_LEVELS(&sketch, other, METRIC_GPU_MEMORY, {20 * GIB, 100});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_GPU_MEMORY, {10 * GIB, 100});
    const struct sizing *sizing = &sketch_summarize(&sketch)->sizing;
    assert_int_equal(sizing->of[RESOURCE_GPU_MEMORY].amount, 12 * GIB);
    assert_says(say_slurm_options, sizing, "--gpus=1");
    assert_says(say_kubernetes_fields, sizing, "limits: {nvidia.com/gpu: 1}");
    sketch_free(&sketch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cpus_follow_the_work_and_not_a_burst),
        cmocka_unit_test(test_memory_comes_from_the_upper_bound),
        cmocka_unit_test(test_a_job_killed_at_its_limit_needs_more_than_that),
        cmocka_unit_test(test_a_throttled_job_bounds_only_its_cpus),
        cmocka_unit_test(test_gpu_memory_leaves_out_other_people),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
