/* Totals, phases, GPUs and cropping, and every form of the summary on runs of any shape. */
#include <string.h>

#include "base/text.h"
#include "report/text/summary/summary.h"
#include "sketch.h"
#include "transform/crop.h"

static void mark(struct sketch *sketch, enum mark_kind kind, double at_s, const char *name)
{
    writer_mark(sketch->writer, &(struct mark){kind, SECONDS(at_s), sketch->tree, name});
}

/* Loads for 4 s on one core, then trains for 6 s on three. */
static struct sketch two_phases(void)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t top = sketch_process(&sketch, NO_ID, "sh job.sh", 0, 10, 0);

    sketch_process(&sketch, top, "load", 0, 4, 4);
    uint32_t train = sketch_process(&sketch, top, "train", 4, 10, 18);
    sketch.run->tasks.items[train].exit_code = 1;
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CPU_TIME, {1, 4}, {3, 10});
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_MEMORY, {10 * MIB, 4}, {50 * MIB, 10});
    mark(&sketch, MARK_PHASE, 0, "load");
    mark(&sketch, MARK_INSTANT, 2, "halfway");
    mark(&sketch, MARK_PHASE, 4, "train");
    mark(&sketch, MARK_PHASE_END, 9, "");
    sketch.outcome.cpu_ns = SECONDS(22);
    sketch.outcome.peak_memory_bytes = 70 * MIB;
    sketch.outcome.peak_memory_time_ns = SECONDS(8);
    return sketch;
}

static void each_phase_has_its_own_time_cpu_and_peak(void **state UNUSED)
{
    struct sketch sketch = two_phases();
    const phase_array *phases = &sketch_summarize(&sketch)->phases;

    assert_int_equal(phases->count, 2);
    assert_int_equal(phases->items[0].end_ns, SECONDS(4));
    assert_near(phases->items[0].cpu_ns, SECONDS(4), 10);
    assert_int_equal(phases->items[0].peak_memory_bytes, 10 * MIB);
    assert_int_equal(phases->items[1].end_ns, SECONDS(9));
    assert_near(phases->items[1].cpu_ns, SECONDS(15), 10);
    assert_int_equal(phases->items[1].peak_memory_bytes, 70 * MIB);
    sketch_free(&sketch);
}

static void a_window_has_only_what_happened_in_it(void **state UNUSED)
{
    struct sketch sketch = two_phases();

    sketch_finish(&sketch);
    assert_int_equal(run_crop(sketch.run, SECONDS(5.05), SECONDS(7.05), NULL), 0);
    const struct summary *summary = sketch_summarize(&sketch);
    assert_int_equal(summary->totals.duration_ns, SECONDS(2));
    assert_near(summary->totals.cpu_ns, SECONDS(6), 10);
    assert_int_equal(summary->totals.peak_memory_bytes, 50 * MIB);
    assert_int_equal(summary->totals.task_count, 2);
    assert_int_equal(summary->totals.failed_count, 0);
    assert_false(known(summary->totals.read_bytes));

    const struct task *train = &sketch.run->tasks.items[1];
    assert_int_equal(train->parent, 0);
    assert_int_equal(train->cpu_ns, SECONDS(6));
    assert_int_equal(train->flags, TASK_ESTIMATED);
    assert_int_equal(summary->phases.count, 1);
    assert_string_equal(summary->phases.items[0].name, "train");
    assert_int_equal(summary->phases.items[0].start_ns, SECONDS(5.05));
    sketch_free(&sketch);
}

static void a_window_that_misses_the_run_changes_nothing(void **state UNUSED)
{
    struct sketch sketch = two_phases();
    struct error err;

    sketch_finish(&sketch);
    assert_int_equal(run_crop(sketch.run, SECONDS(11), UNKNOWN, &err), -EINVAL);
    assert_non_null(strstr(err.message, "lasts 10.0 s"));
    assert_int_equal(run_crop(sketch.run, SECONDS(3), SECONDS(3), &err), -EINVAL);
    assert_int_equal(run_crop(sketch.run, 0, SECONDS(99), &err), 0);
    assert_false(run_is_cropped(sketch.run));
    assert_int_equal(sketch_summarize(&sketch)->totals.task_count, 3);
    sketch_free(&sketch);
}

/* Processes of which some have readings, written only while they are busy. */
static struct sketch random_job(uint64_t seed)
{
    struct sketch sketch = sketch_begin(100);

    for (int i = 0; i < 20; i++) {
        double start_s = (double)random_below(&seed, 90),
               busy_s = 1 + (double)random_below(&seed, 5);
        uint32_t id = sketch_process(&sketch, NO_ID, "app", start_s, start_s + 10, busy_s);
        if (random_below(&seed, 2))
            writer_sample(
                sketch.writer,
                writer_series(sketch.writer, sketch_track_of(&sketch, id), METRIC_CPU_TIME),
                SECONDS(start_s + busy_s), busy_s * 1e9);
    }
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_WRITE_BYTES, {1000, 30}, {0, 50}, {7000, 100});
    sketch_finish(&sketch);
    return sketch;
}

static struct totals totals_between(uint64_t seed, int64_t from_ns, int64_t to_ns)
{
    struct sketch sketch = random_job(seed);

    /* In two steps, so that the second reads the series that the first has cut. */
    assert_int_equal(run_crop(sketch.run, from_ns, UNKNOWN, NULL), 0);
    assert_int_equal(run_crop(sketch.run, UNKNOWN, to_ns, NULL), 0);
    struct totals totals = sketch_summarize(&sketch)->totals;
    sketch_free(&sketch);
    return totals;
}

static void the_windows_of_a_run_add_up_to_it(void **state UNUSED)
{
    for (uint64_t round = 0, seed = 5; round < 60; round++) {
        int64_t cuts[] = {0, 1 + (int64_t)random_below(&seed, SECONDS(50)),
                          SECONDS(51) + (int64_t)random_below(&seed, SECONDS(49)), SECONDS(100)};
        struct totals whole = totals_between(round, UNKNOWN, UNKNOWN);
        int64_t cpu_ns = 0, write_bytes = 0;
        for (int i = 0; i < 3; i++) {
            struct totals part = totals_between(round, cuts[i], cuts[i + 1]);
            cpu_ns = known_sum(cpu_ns, part.cpu_ns);
            write_bytes += part.write_bytes;
        }
        assert_near(cpu_ns, whole.cpu_ns, 100);
        assert_near(write_bytes, whole.write_bytes, 3);
    }
}

static void busy_time_is_the_union_of_kernels_without_copies(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t track = writer_track(sketch.writer, TRACK_GPU, sketch.host, "", 0);
    uint32_t stream = writer_track(sketch.writer, TRACK_GPU_STREAM, track, "", 7);

    sketch_step(&sketch, TASK_GPU_KERNEL, NO_ID, stream, "relu", 0, 2);
    sketch_step(&sketch, TASK_GPU_KERNEL, NO_ID, stream, "gemm", 1, 4);
    sketch_step(&sketch, TASK_GPU_COPY, NO_ID, stream, "copy", 4, 8);
    sketch_step(&sketch, TASK_GPU_KERNEL, NO_ID, stream, "relu", 8, 10);
    const struct gpu_totals *gpu = sketch_summarize(&sketch)->gpus.items;
    assert_int_equal(gpu->busy_ns, SECONDS(6));
    assert_int_equal(gpu->kernel_count, 3);
    assert_string_equal(gpu->top_kernels[0].name, "relu");
    assert_int_equal(gpu->top_kernels[0].total_ns, SECONDS(4));
    assert_true(isnan(gpu->mean_utilization_pct) && isnan(gpu->energy_j));
    sketch_free(&sketch);
}

static void energy_without_a_counter_is_an_estimate_from_power(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);

    for (int index = 1; index >= 0; index--) {
        uint32_t track = writer_track(sketch.writer, TRACK_GPU, sketch.host, "", index);
        SKETCH_LEVELS(&sketch, track, METRIC_GPU_POWER, {100, 4}, {NAN, 6}, {200, 10});
        if (index == 1)
            SKETCH_LEVELS(&sketch, track, METRIC_GPU_ENERGY, {150, 10});
    }
    const struct gpu_totals *gpus = sketch_summarize(&sketch)->gpus.items;
    assert_near(gpus[0].energy_j, 1200, 1e-6);
    assert_true(gpus[0].energy_is_estimated);
    assert_near(gpus[1].energy_j, 1500, 1e-6);
    assert_false(gpus[1].energy_is_estimated);
    assert_false(known(gpus[0].busy_ns) || known(gpus[0].kernel_count));
    sketch_free(&sketch);
}

static void gaps_become_one_warning_for_each_reason(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);

    for (int i = 0; i < 2; i++)
        writer_gap(sketch.writer,
                   &(struct gap){NO_ID, SECONDS(i), SECONDS(i + 0.5), 600, "the ring was full"});
    const struct summary *summary = sketch_summarize(&sketch);
    assert_int_equal(summary->warnings.count, 1);
    assert_string_equal(summary->warnings.items[0],
                        "Data is missing for 1.00 s in 2 gaps (1,200 lost): the ring was full.");
    sketch_free(&sketch);
}

static int64_t odd_number(uint64_t *seed)
{
    static const int64_t extremes[] = {UNKNOWN, 0, 1, -1, INT64_MAX, -INT64_MAX};

    return random_below(seed, 12) ? (int64_t)random_below(seed, SECONDS(20))
                                  : extremes[random_below(seed, COUNT_OF(extremes))];
}

static const char *odd_text(uint64_t *seed)
{
    static const char *const texts[] = {
        "", "sh", "\033[31m\xff\n", "`<b>|*", "日本語日本語日本語日本語", "a b"};

    return texts[random_below(seed, COUNT_OF(texts))];
}

static void add_odd_task(struct run_writer *writer, uint64_t *seed)
{
    static const char argv[] = "sh\0-c\0\033]0;x\a /tmp/-000000.o\0-o\0/\0";
    struct task task = task_blank((enum task_kind)random_below(seed, TASK_KIND_COUNT));
    int64_t *const numbers[] = {
        &task.start_ns,   &task.end_ns,      &task.cpu_ns, &task.peak_rss_bytes,
        &task.read_bytes, &task.write_bytes, &task.pid};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = odd_number(seed);
    task.name = odd_text(seed);
    task.group = task.category = odd_text(seed);
    task.argv = argv;
    task.argv_size = (uint32_t)random_below(seed, sizeof(argv));
    task.parent = (uint32_t)random_below(seed, 12);
    task.track = (uint32_t)random_below(seed, 10);
    task.signal = (uint8_t)(random_below(seed, 4) ? 0 : random_next(seed));
    task.flags = (uint16_t)random_next(seed);
    task.short_children_cpu_ns = (float)odd_number(seed);
    writer_add_task(writer, &task);
}

static void add_odd_series(struct run_writer *writer, size_t tracks, uint64_t *seed)
{
    static const enum metric metrics[] = {
        METRIC_CPU_TIME,     METRIC_MEMORY,          METRIC_RSS,
        METRIC_BLOCKED,      METRIC_HOST_CPU_BUSY,   METRIC_CGROUP_PERIODS,
        METRIC_GPU_THROTTLE, METRIC_GPU_UTILIZATION, METRIC_CGROUP_THROTTLED_PERIODS,
        METRIC_GPU_ENERGY,   METRIC_GPU_POWER,       METRIC_STATE};
    uint32_t series = writer_series(writer, (uint32_t)random_below(seed, tracks),
                                    metrics[random_below(seed, COUNT_OF(metrics))]);
    double scale = pow(10, random_below(seed, 8) ? -(double)random_below(seed, 10) : 280);

    for (uint64_t count = random_below(seed, 12); count > 0; count--)
        writer_sample(writer, series, odd_number(seed), known_to_double(odd_number(seed)) * scale);
}

/* A run that makes no sense, as a damaged file may give. */
static struct sketch odd_run(uint64_t *seed)
{
    struct sketch sketch = sketch_begin(0);
    struct run_writer *writer = sketch.writer;

    writer_track(writer, TRACK_GPU, sketch.host, odd_text(seed), odd_number(seed));
    writer_fact(writer, NO_ID, FACT_TITLE, "%s", odd_text(seed));
    writer_fact(writer, sketch.tree, FACT_MEMORY_LIMIT_BYTES, "%g", (double)odd_number(seed));
    for (uint64_t count = random_below(seed, 30); count > 0; count--) {
        uint32_t track = (uint32_t)random_below(seed, 8);
        add_odd_task(writer, seed);
        add_odd_series(writer, MIN(sketch.run->tracks.count, 6), seed);
        writer_add_track(writer,
                         &(struct track){(enum track_kind)random_below(seed, TRACK_KIND_COUNT),
                                         track, (uint32_t)random_below(seed, 9), odd_text(seed),
                                         odd_number(seed)});
        writer_mark(writer, &(struct mark){(enum mark_kind)random_below(seed, MARK_KIND_COUNT),
                                           odd_number(seed), track, odd_text(seed)});
        writer_gap(writer, &(struct gap){track, odd_number(seed), odd_number(seed),
                                         odd_number(seed), odd_text(seed)});
    }
    for (uint32_t track = random_below(seed, 4) ? 1 : 5; track-- > 0;) {
        int64_t *numbers[] = {&sketch.outcome.end_ns, &sketch.outcome.cpu_ns,
                              &sketch.outcome.signal, &sketch.outcome.peak_memory_bytes,
                              &sketch.outcome.peak_memory_time_ns};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            *numbers[i] = odd_number(seed);
        sketch.outcome.flags = (unsigned)random_below(seed, 4);
        sketch.outcome.track = track ? track : NO_ID;
        writer_outcome(writer, &sketch.outcome);
    }
    sketch_finish(&sketch);
    return sketch;
}

static void check_lines(char *text, size_t width)
{
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct buffer plain = {0};
        text_append_plain(&plain, line);
        assert_string_equal(buffer_text(&plain), line);
        if (text_width(line) > width)
            fail_msg("wider than %zu: %s", width, line);
        buffer_free(&plain);
    }
}

static void any_run_gives_clean_text_that_fits(void **state UNUSED)
{
    for (uint64_t round = 0, seed = 6; round < 1500; round++) {
        struct sketch sketch = odd_run(&seed);
        struct summary_style style = {.width = 40 + random_below(&seed, 100)};
        char *text = NULL;
        size_t size = 0;
        FILE *out = open_memstream(&text, &size);
        if (round % 3 == 0)
            assert_int_not_equal(run_crop(sketch.run, odd_number(&seed), odd_number(&seed), NULL),
                                 -ENOMEM);
        const struct summary *summary = sketch_summarize(&sketch);

        assert_int_equal(summary_print_text(out, summary, &style, NULL), 0);
        fflush(out);
        size_t text_size = size;
        assert_int_equal(summary_print_markdown(out, summary, NULL), 0);
        assert_int_equal(summary_write_json(&(struct json_writer){out}, NULL, summary, true, NULL),
                         0);
        fclose(out);
        check_lines(text + text_size, SIZE_MAX);
        text[text_size] = '\0';
        check_lines(text, style.width);
        free(text);
        sketch_free(&sketch);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_phase_has_its_own_time_cpu_and_peak),
        cmocka_unit_test(a_window_has_only_what_happened_in_it),
        cmocka_unit_test(a_window_that_misses_the_run_changes_nothing),
        cmocka_unit_test(the_windows_of_a_run_add_up_to_it),
        cmocka_unit_test(busy_time_is_the_union_of_kernels_without_copies),
        cmocka_unit_test(energy_without_a_counter_is_an_estimate_from_power),
        cmocka_unit_test(gaps_become_one_warning_for_each_reason),
        cmocka_unit_test(any_run_gives_clean_text_that_fits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
