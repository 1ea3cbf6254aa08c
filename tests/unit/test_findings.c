/* Each rule on a planted cause, and on the healthy runs that look most like it. */
#include <signal.h>
#include <string.h>

#include "sketch.h"

static const struct finding *find(struct sketch *sketch, enum finding_kind kind)
{
    const struct summary *summary = sketch_summarize(sketch);

    ARRAY_EACH(finding, &summary->findings)
        if (finding->kind == kind)
            return finding;
    return NULL;
}

/* Checks the costliest finding of a kind, and frees the sketch. */
static void expect(struct sketch *sketch, enum finding_kind kind, double start_s, double end_s,
                   uint32_t task, const char *text)
{
    const struct finding *finding = find(sketch, kind);

    if (!finding) {
        fail_msg("no finding says: %s", text);
        return;
    }
    assert_string_equal(sentence_of(sketch->summary, finding), text);
    assert_near(finding->start_ns, SECONDS(start_s), 2e7);
    assert_near(finding->end_ns, SECONDS(end_s), 2e7);
    assert_int_equal(finding->tasks.count ? finding->tasks.ids[0] : NO_ID, task);
    sketch_free(sketch);
}

static void expect_none(struct sketch *sketch, enum finding_kind kind)
{
    const struct finding *finding = find(sketch, kind);

    if (finding)
        fail_msg("false alarm: %s", sentence_of(sketch->summary, finding));
    sketch_free(sketch);
}

#define CORES(sketch, ...) SKETCH_LEVELS((sketch), (sketch)->tree, METRIC_CPU_TIME, __VA_ARGS__)

/* 40 s, of which the last 12 go to the linker, which is task 2. */
static struct sketch build_with_link(void)
{
    struct sketch sketch = sketch_begin(40);
    uint32_t make = sketch_process(&sketch, NO_ID, "make -j8", 0, 40, 0.1);

    sketch_process(&sketch, make, "cc1 big.c", 0, 28, 200);
    sketch_process(&sketch, make, "ld -m elf_x86_64 -o app a.o b.o", 28, 40, 12);
    CORES(&sketch, {7.5, 28}, {1, 40});
    return sketch;
}

static void serial_names_the_step(void **state UNUSED)
{
    struct sketch sketch = build_with_link();

    expect(&sketch, FINDING_SERIAL, 28, 40, 2,
           "12.0 s (30% of the run) on one of 8 cores, in `ld -o app`.");
}

static void serial_names_the_hottest_function_of_its_stretch(void **state UNUSED)
{
    struct sketch sketch = build_with_link();
    struct run_writer *writer = sketch.writer;
    uint32_t event = writer_event(writer, "cpu-clock", NULL);

    for (int second = 0; second < 40; second++) {
        const char *name = second < 28 ? "parse" : second < 31 ? "write" : "relocate";
        uint32_t stack = writer_stack(writer, NO_ID, writer_frame(writer, name, NULL));
        writer_stack_sample(
            writer, &(struct stack_sample){SECONDS(second + 0.5), 1, 1, stack, event, NO_ID, NULL});
    }
    expect(&sketch, FINDING_SERIAL, 28, 40, 2,
           "12.0 s (30% of the run) on one of 8 cores, in `ld -o app`; the hottest function is "
           "`relocate` (75% of the samples).");
}

static void serial_names_the_script_behind_many_short_processes(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(20);
    uint32_t top = sketch_process(&sketch, NO_ID, "sh build.sh", 0, 20, 0);
    uint32_t script = sketch_process(&sketch, top, "sh probe.sh", 0, 10, 0);

    for (int i = 0; i < 9; i++)
        sketch_process(&sketch, script, (char[]){(char)('a' + i), '\0'}, i, i + 1, 1);
    sketch_process(&sketch, script, "cc1 conftest.c", 9, 10, 1);
    /* A brief use of a second core does not cut the stretch in two. */
    CORES(&sketch, {1, 5}, {2, 5.2}, {1, 10}, {8, 20});
    expect(&sketch, FINDING_SERIAL, 0, 10, script,
           "10.0 s (50% of the run) on one of 8 cores, in 10 processes under `sh probe.sh`, led by "
           "`cc1 conftest.c`.");
}

/* Wherever it falls between samples, even when that costs it a sample at each end. */
static void a_second_and_a_tenth_is_always_named(void **state UNUSED)
{
    for (int tenths = 0; tenths <= 90; tenths += 7) {
        double start_s = tenths / 10.0;
        struct sketch serial = sketch_begin(10), idle = sketch_begin(10);
        CORES(&serial, {4, start_s + 0.1}, {1, start_s + 1}, {4, 10});
        CORES(&idle, {4, start_s + 0.1}, {0, start_s + 1}, {4, 10});
        assert_non_null(find(&serial, FINDING_SERIAL));
        assert_non_null(find(&idle, FINDING_IDLE));
        sketch_free(&serial);
        sketch_free(&idle);
    }
}

static void healthy_runs_have_no_findings(void **state UNUSED)
{
    static const struct level runs[][5] = {
        {{7.8, 30}},                     /* parallel throughout */
        {{1, 30}},                       /* a program with one thread */
        {{1, 1}, {8, 28.5}, {1, 30}},    /* brief ends */
        {{4, 0.2}, {1, 30}},             /* threads that only start up */
        {{8, 10}, {NAN, 20}, {8, 30}},   /* missing data is not idleness */
        {{8, 10}, {0, 10.5}, {7.9, 30}}, /* a short pause */
        {{8, 10}, {0.3, 20}, {7.9, 30}}, /* neither one core nor none */
    };

    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        struct sketch sketch = sketch_begin(30);
        sketch_process(&sketch, NO_ID, "app", 0, 30, 30);
        sketch_levels(&sketch, sketch.tree, METRIC_CPU_TIME, runs[i]);
        SKETCH_LEVELS(&sketch, sketch.tree, METRIC_MEMORY, {20 * MIB, 1}, {90 * MIB, 30});
        assert_int_equal(sketch_summarize(&sketch)->findings.count, 0);
        sketch_free(&sketch);
    }
}

static void competing_for_a_full_machine_is_not_serial(void **state UNUSED)
{
    struct sketch sketch = build_with_link();

    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_RUNNING, {8, 40});
    SKETCH_LEVELS(&sketch, sketch.host, METRIC_HOST_CPU_BUSY, {100, 40});
    expect_none(&sketch, FINDING_SERIAL);
}

static struct sketch on_a_full_host(double cores)
{
    struct sketch sketch = sketch_begin(10);

    sketch_process(&sketch, NO_ID, "app", 0, 10, 10 * cores);
    CORES(&sketch, {cores, 10});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_RUNNING, {20, 10});
    SKETCH_LEVELS(&sketch, sketch.host, METRIC_HOST_CPU_BUSY, {100, 10});
    return sketch;
}

static void contended_blames_other_programs_and_not_the_run_itself(void **state UNUSED)
{
    struct sketch sketch = on_a_full_host(2);

    expect(&sketch, FINDING_CONTENDED, 0, 10, 0,
           "10.0 s (100% of the run) short of CPU: other programs took 6.0 of the host's 8 cores, "
           "and the run got 2.0 of the 8.0 that it was ready to use.");
    sketch = on_a_full_host(7.5);
    expect_none(&sketch, FINDING_CONTENDED);
}

static void feeding_a_busy_gpu_is_not_serial(void **state UNUSED)
{
    struct sketch sketch = build_with_link();
    uint32_t gpu = writer_track(sketch.writer, TRACK_GPU, sketch.host, "", 0);

    SKETCH_LEVELS(&sketch, gpu, METRIC_GPU_UTILIZATION, {98, 40});
    expect_none(&sketch, FINDING_SERIAL);
}

static struct sketch steps_then_one(void)
{
    struct sketch sketch = sketch_begin(10);

    for (int i = 0; i < 4; i++)
        sketch_step(&sketch, TASK_BUILD_STEP, NO_ID, NO_ID, "part.o", 0, 6);
    sketch_step(&sketch, TASK_BUILD_STEP, NO_ID, NO_ID, "app", 6, 10);
    return sketch;
}

static void serial_counts_build_steps_where_cores_are_unknown(void **state UNUSED)
{
    struct sketch sketch = steps_then_one();

    expect(&sketch, FINDING_SERIAL, 6, 10, 4,
           "4.00 s (40% of the run) with one task at a time, where up to 4 ran at once, in `app`.");
    sketch = steps_then_one();
    sketch.run->tasks.items[4].cpu_ns = SECONDS(30);
    expect_none(&sketch, FINDING_SERIAL);
}

static struct sketch pause_in_a_job(void)
{
    struct sketch sketch = sketch_begin(10);

    sketch_process(&sketch, sketch_process(&sketch, NO_ID, "sh job.sh", 0, 10, 7), "sync data", 4,
                   7, 0);
    CORES(&sketch, {1, 4}, {0, 7}, {1, 10});
    return sketch;
}

static void idle_speaks_of_the_disk_only_where_that_is_known(void **state UNUSED)
{
    struct sketch sketch = pause_in_a_job();

    expect(&sketch, FINDING_IDLE, 4, 7, 1,
           "3.00 s (30% of the run) with nothing running, while `sync data` waited.");
    sketch = pause_in_a_job();
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_BLOCKED, {0, 4}, {1, 7}, {0, 10});
    expect(&sketch, FINDING_IDLE, 4, 7, 1,
           "3.00 s (30% of the run) with nothing running, while `sync data` waited on a disk.");
    sketch = pause_in_a_job();
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_BLOCKED, {0, 10});
    expect(&sketch, FINDING_IDLE, 4, 7, 1,
           "3.00 s (30% of the run) with nothing running, while `sync data` waited, though not for "
           "a disk.");
}

static void idle_sees_a_disk_wait_that_only_most_samples_catch(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t blocked = writer_series(sketch.writer, sketch.tree, METRIC_BLOCKED);

    sketch_process(&sketch, NO_ID, "dd", 0, 10, 2);
    CORES(&sketch, {0.2, 10});
    for (int tick = 0; tick <= 100; tick++)
        writer_sample(sketch.writer, blocked, SECONDS(tick / 10.0), tick % 4 != 2);
    expect(&sketch, FINDING_IDLE, 0, 10, 0,
           "10.0 s (100% of the run) with almost nothing running, while `dd` waited on a disk.");
}

static struct sketch job_that_lost_a_worker(int signal, unsigned flags)
{
    struct sketch sketch = pause_in_a_job();
    struct task *worker = &sketch.run->tasks.items[1];

    worker->pid = 42;
    worker->exit_code = -1;
    worker->signal = (uint8_t)signal;
    worker->flags |= flags;
    return sketch;
}

static void killed_says_oom_only_with_evidence(void **state UNUSED)
{
    struct sketch sketch = job_that_lost_a_worker(SIGKILL, 0);

    assert_int_equal(sketch_summarize(&sketch)->findings.items[0].kind, FINDING_KILLED);
    expect(&sketch, FINDING_KILLED, 4, 7, 1,
           "`sync data` (pid 42) was killed by SIGKILL at 7.00 s, yet the command exited 0.");
    sketch = job_that_lost_a_worker(SIGKILL, TASK_OOM_KILLED);
    expect(&sketch, FINDING_KILLED, 4, 7, 1,
           "`sync data` (pid 42) was killed by the kernel for lack of memory (OOM) at 7.00 s, yet "
           "the command exited 0.");
    sketch = job_that_lost_a_worker(SIGTERM, 0);
    expect(
        &sketch, FINDING_KILLED, 4, 7, 1,
        "`sync data` (pid 42) was killed by SIGTERM at 7.00 s; the command exited 0, so that may "
        "have been intended.");
    sketch = job_that_lost_a_worker(SIGPIPE, 0);
    expect_none(&sketch, FINDING_KILLED);
}

static void memory_peak_names_the_holders_and_the_limit(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t small = sketch_process(&sketch, NO_ID, "server", 0, 10, 1);
    uint32_t large = sketch_process(&sketch, small, "worker batch7", 0, 10, 1);

    writer_fact(sketch.writer, sketch.tree, FACT_MEMORY_LIMIT_BYTES, "%d", 1000 << 20);
    SKETCH_LEVELS(&sketch, sketch_track_of(&sketch, small), METRIC_MEMORY, {100 * MIB, 10});
    SKETCH_LEVELS(&sketch, sketch_track_of(&sketch, large), METRIC_MEMORY, {0, 6}, {800 * MIB, 7},
                  {0, 10});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_MEMORY, {100 * MIB, 6}, {900 * MIB, 7},
                  {100 * MIB, 10});
    expect(
        &sketch, FINDING_MEMORY_PEAK, 6, 6, large,
        "Memory peaked at 900 MiB, 6.00 s in, 90% of the 1000 MiB limit: `worker batch7` held 800 "
        "MiB, `server` 100 MiB.");
}

static void memory_peak_does_not_call_equal_holders_smaller(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);

    for (int i = 0; i < 4; i++) {
        uint32_t worker = sketch_process(&sketch, NO_ID, "worker", 0, 10, 1);
        SKETCH_LEVELS(&sketch, sketch_track_of(&sketch, worker), METRIC_MEMORY, {100 * MIB, 10});
    }
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_MEMORY, {400 * MIB, 10});
    expect(
        &sketch, FINDING_MEMORY_PEAK, 0, 0, 0,
        "Memory peaked at 400 MiB, 0 s in, 2% of the host's 16.0 GiB: `worker` held 100 MiB, the "
        "most of 4 processes.");
}

static void memory_peak_finds_the_process_that_spiked_unseen(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t steady = sketch_process(&sketch, NO_ID, "steady", 0, 10, 1);
    uint32_t spiky = sketch_process(&sketch, steady, "spiky", 0, 10, 1);

    sketch.run->tasks.items[steady].peak_rss_bytes = 100 * MIB;
    sketch.run->tasks.items[spiky].peak_rss_bytes = 510 * MIB;
    SKETCH_LEVELS(&sketch, sketch_track_of(&sketch, steady), METRIC_RSS, {100 * MIB, 10});
    SKETCH_LEVELS(&sketch, sketch_track_of(&sketch, spiky), METRIC_RSS, {10 * MIB, 10});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_MEMORY, {110 * MIB, 10});
    sketch.outcome.peak_memory_bytes = 610 * MIB;
    sketch.outcome.peak_memory_time_ns = SECONDS(3);
    sketch.outcome.flags = OUTCOME_PEAK_ESTIMATED;
    expect(&sketch, FINDING_MEMORY_PEAK, 3, 3, spiky,
           "Memory peaked at about 610 MiB, 3.00 s in, 4% of the host's 16.0 GiB: `spiky` held 510 "
           "MiB, `steady` 100 MiB.");
}

/* 32 s of one process whose memory, in MiB, is a function of the time. */
static struct sketch memory_like(double (*mib_at)(double seconds))
{
    struct sketch sketch = sketch_begin(32);
    uint32_t track = sketch_track_of(&sketch, sketch_process(&sketch, NO_ID, "app", 0, 32, 32));
    uint32_t own = writer_series(sketch.writer, track, METRIC_MEMORY);
    uint32_t all = writer_series(sketch.writer, sketch.tree, METRIC_MEMORY);

    writer_fact(sketch.writer, sketch.tree, FACT_MEMORY_LIMIT_BYTES, "%d", 1000 << 20);
    for (int tick = 0; tick <= 320; tick++) {
        writer_sample(sketch.writer, own, SECONDS(tick / 10.0), mib_at(tick / 10.0) * MIB);
        writer_sample(sketch.writer, all, SECONDS(tick / 10.0), mib_at(tick / 10.0) * MIB);
    }
    return sketch;
}

static double leak(double seconds)
{
    return 90 + 10 * seconds;
}

static double sawtooth(double seconds)
{
    return 100 + 50 * fmod(seconds, 4);
}

static double leak_under_sawtooth(double seconds)
{
    return leak(seconds) + 100 * fmod(seconds, 1);
}

static double load_then_work(double seconds)
{
    return 40 * fmin(seconds, 18);
}

static double two_steps(double seconds)
{
    return seconds < 10 ? 100 : seconds < 26 ? 300 : 500;
}

static double creep(double seconds)
{
    return 500 + seconds / 2;
}

static void memory_growth_gives_the_rate_and_the_time_left(void **state UNUSED)
{
    double (*const healthy[])(double) = {sawtooth, load_then_work, two_steps, creep};
    struct sketch sketch = memory_like(leak);

    expect(&sketch, FINDING_MEMORY_GROWTH, 0, 31, 0,
           "Memory grew steadily by 10.0 MiB/s for 31.0 s, from 90.0 MiB to 400 MiB, in `app`; at "
           "that rate it would reach the 1000 MiB limit in another 60.0 s.");
    sketch = memory_like(leak_under_sawtooth);
    assert_non_null(find(&sketch, FINDING_MEMORY_GROWTH));
    sketch_free(&sketch);
    for (size_t i = 0; i < COUNT_OF(healthy); i++) {
        sketch = memory_like(healthy[i]);
        expect_none(&sketch, FINDING_MEMORY_GROWTH);
    }
}

static double leak_into_the_limit(double seconds)
{
    return fmin(25 + 100 * seconds, 1000);
}

static double leak_until_killed(double seconds)
{
    return seconds < 12.85 ? 50 * seconds : 1;
}

static void memory_growth_is_named_though_a_limit_ended_it_early(void **state UNUSED)
{
    struct sketch sketch = memory_like(leak_into_the_limit);

    expect(&sketch, FINDING_MEMORY_GROWTH, 0, 9.6, 0,
           "Memory grew steadily by 100 MiB/s for 9.60 s, from 25.0 MiB to 985 MiB, in `app`, "
           "until it "
           "reached the 1000 MiB limit.");
    sketch = memory_like(leak_until_killed);
    expect_none(&sketch, FINDING_MEMORY_GROWTH);
    sketch = memory_like(leak_until_killed);
    sketch.run->tasks.items[0].end_ns = SECONDS(12.85);
    sketch.run->tasks.items[0].flags |= TASK_OOM_KILLED;
    expect(&sketch, FINDING_MEMORY_GROWTH, 0, 12.8, 0,
           "Memory grew steadily by 50.0 MiB/s for 12.8 s, from 0 B to 640 MiB, in `app`, until "
           "memory ran out.");
}

static struct sketch under_a_quota(double throttled_until_s, double cores)
{
    struct sketch sketch = sketch_begin(10);

    sketch_process(&sketch, NO_ID, "app", 0, 10, 10 * cores);
    writer_fact(sketch.writer, sketch.tree, FACT_CPU_QUOTA, "0.5");
    CORES(&sketch, {cores, 10});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CGROUP_PERIODS, {10, 10});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CGROUP_THROTTLED_PERIODS, {0, 2},
                  {10, throttled_until_s}, {0, 10});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CGROUP_THROTTLED_TIME, {0, 2},
                  {0.5, throttled_until_s}, {0, 10});
    return sketch;
}

static void throttled_names_the_quota(void **state UNUSED)
{
    struct sketch sketch = under_a_quota(8, 0.5);

    expect(
        &sketch, FINDING_THROTTLED, 2, 8, 0,
        "The cgroup's CPU quota of 0.5 cores kept running out for 6.00 s (60% of the run), which "
        "held back 3.00 s of CPU time.");
    sketch = under_a_quota(2.2, 0.5);
    expect_none(&sketch, FINDING_THROTTLED);
    sketch = under_a_quota(8, 0); /* others in the cgroup used it up */
    expect_none(&sketch, FINDING_THROTTLED);
}

static struct sketch gpu_with_reasons(double mask)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t gpu = writer_track(sketch.writer, TRACK_GPU, sketch.host, "", 1);

    SKETCH_LEVELS(&sketch, gpu, METRIC_GPU_UTILIZATION, {99, 10});
    SKETCH_LEVELS(&sketch, gpu, METRIC_GPU_THROTTLE, {0, 5}, {mask, 10});
    SKETCH_LEVELS(&sketch, gpu, METRIC_GPU_CLOCK, {1980, 5}, {1200, 10});
    return sketch;
}

static void throttled_names_why_a_gpu_slowed(void **state UNUSED)
{
    struct sketch sketch = gpu_with_reasons(0x48);

    expect(
        &sketch, FINDING_THROTTLED, 5, 10, NO_ID,
        "GPU 1 was slowed by its temperature for 5.00 s (50% of the run), to 1200 MHz on average "
        "from 1980 MHz.");
    sketch = gpu_with_reasons(0x113); /* every reason that is not throttling */
    expect_none(&sketch, FINDING_THROTTLED);
}

/* A card that is capped throughout, and has two instances. The run may be on the second. */
static struct sketch capped_mig_card(bool is_used)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t card = writer_track(sketch.writer, TRACK_GPU, sketch.host, "", 0);

    sketch_process(&sketch, NO_ID, "job", 0, 10, 5);
    SKETCH_LEVELS(&sketch, card, METRIC_GPU_THROTTLE, {0x04, 10});
    writer_track(sketch.writer, TRACK_GPU, card, "", 0);
    uint32_t instance = writer_track(sketch.writer, TRACK_GPU, card, "", 0);
    if (is_used)
        writer_fact(sketch.writer, instance, FACT_GPU_IN_USE, "1");
    return sketch;
}

static void a_mig_card_is_throttled_only_while_the_run_is_on_an_instance(void **state UNUSED)
{
    struct sketch sketch = capped_mig_card(true);

    expect(&sketch, FINDING_THROTTLED, 0, 10, NO_ID,
           "GPU 0 was slowed by its power cap for 10.0 s (100% of the run).");
    sketch = capped_mig_card(true);
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_GPU_MEMORY, {1e9, 4}, {0, 10});
    expect(&sketch, FINDING_THROTTLED, 0, 4, NO_ID,
           "GPU 0 was slowed by its power cap for 4.00 s (40% of the run).");
    sketch = capped_mig_card(false);
    expect_none(&sketch, FINDING_THROTTLED);
}

/* GPU 0 has the given load while its four workers are busy, and GPU 1 has none at all. */
static struct sketch training(double waiting_pct)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t trainer = sketch_process(&sketch, NO_ID, "python train.py", 0, 10, 0.5);

    for (int i = 0; i < 4; i++) {
        uint32_t worker = sketch_process(&sketch, trainer, "pt_data_worker", 0, 10, 4);
        SKETCH_LEVELS(&sketch, sketch_track_of(&sketch, worker), METRIC_CPU_TIME, {0, 3}, {1, 7});
    }
    CORES(&sketch, {0.05, 3}, {4, 7}, {0.05, 10});
    for (int index = 0; index < 2; index++) {
        uint32_t gpu = writer_track(sketch.writer, TRACK_GPU, sketch.host, "", index);
        double busy_pct = index ? 0 : 95;
        SKETCH_LEVELS(&sketch, gpu, METRIC_GPU_UTILIZATION, {busy_pct, 3},
                      {index ? 0 : waiting_pct, 7}, {busy_pct, 10});
    }
    return sketch;
}

static void gpu_idle_says_what_the_processes_did(void **state UNUSED)
{
    struct sketch sketch = training(0);

    assert_int_equal(sketch_summarize(&sketch)->findings.count, 1);
    expect(
        &sketch, FINDING_GPU_IDLE, 3, 7, 1,
        "GPU 0 idle for 4.00 s (40% of the run), while 4 `pt_data_worker` processes were each at "
        "100% CPU.");
    sketch = training(90);
    expect_none(&sketch, FINDING_GPU_IDLE);
    sketch = training(NAN);
    expect_none(&sketch, FINDING_GPU_IDLE);
}

static void gpu_idle_looks_only_at_the_gpus_that_the_run_was_on(void **state UNUSED)
{
    struct sketch sketch = training(0);

    writer_fact(sketch.writer, (uint32_t)sketch.run->tracks.count - 1, "in_use", "1");
    assert_non_null(find(&sketch, FINDING_GPU_IDLE));
    ARRAY_EACH(finding, &sketch.summary->findings)
        assert_null(strstr(sentence_of(sketch.summary, finding), "GPU 0"));
    sketch_free(&sketch);
}

static void gpu_idle_in_a_trace_names_the_span(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(0.8);
    uint32_t gpu = writer_track(sketch.writer, TRACK_GPU, sketch.host, "", 0);
    uint32_t process = writer_track(sketch.writer, TRACK_PROCESS, sketch.host, "", 1);
    uint32_t thread = writer_track(sketch.writer, TRACK_THREAD, process, "", 1);

    for (int i = 0; i < 2; i++) {
        double at_s = 0.4 * i;
        uint32_t step = sketch_step(&sketch, TASK_SPAN, NO_ID, thread, "step", at_s, at_s + 0.4);
        sketch_step(&sketch, TASK_SPAN, step, thread, "load", at_s, at_s + 0.15);
        sketch_step(&sketch, TASK_GPU_KERNEL, NO_ID, gpu, "gemm", at_s + 0.2, at_s + 0.4);
    }
    expect(&sketch, FINDING_CPU_BOUND, 0, 0.2, 1,
           "GPU 0 was idle for 400 ms (50% of the 2 steps) while the CPU worked, 75% of it during "
           "`load`.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(serial_names_the_step),
        cmocka_unit_test(serial_names_the_hottest_function_of_its_stretch),
        cmocka_unit_test(serial_names_the_script_behind_many_short_processes),
        cmocka_unit_test(a_second_and_a_tenth_is_always_named),
        cmocka_unit_test(healthy_runs_have_no_findings),
        cmocka_unit_test(competing_for_a_full_machine_is_not_serial),
        cmocka_unit_test(contended_blames_other_programs_and_not_the_run_itself),
        cmocka_unit_test(feeding_a_busy_gpu_is_not_serial),
        cmocka_unit_test(serial_counts_build_steps_where_cores_are_unknown),
        cmocka_unit_test(idle_speaks_of_the_disk_only_where_that_is_known),
        cmocka_unit_test(idle_sees_a_disk_wait_that_only_most_samples_catch),
        cmocka_unit_test(killed_says_oom_only_with_evidence),
        cmocka_unit_test(memory_peak_names_the_holders_and_the_limit),
        cmocka_unit_test(memory_peak_does_not_call_equal_holders_smaller),
        cmocka_unit_test(memory_peak_finds_the_process_that_spiked_unseen),
        cmocka_unit_test(memory_growth_gives_the_rate_and_the_time_left),
        cmocka_unit_test(memory_growth_is_named_though_a_limit_ended_it_early),
        cmocka_unit_test(throttled_names_the_quota),
        cmocka_unit_test(throttled_names_why_a_gpu_slowed),
        cmocka_unit_test(a_mig_card_is_throttled_only_while_the_run_is_on_an_instance),
        cmocka_unit_test(gpu_idle_says_what_the_processes_did),
        cmocka_unit_test(gpu_idle_looks_only_at_the_gpus_that_the_run_was_on),
        cmocka_unit_test(gpu_idle_in_a_trace_names_the_span),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
