#include "sketch.h"

#include <string.h>

#include "analyze/summary/summary.h"
#include "base/clock.h"
#include "transform/merge/merge.h"

#define EPOCH_NS (INT64_C(1780000000) * NS_PER_S)
#define TICK_NS (100 * NS_PER_MS)

/* A rank as a recorder would have seen it. Times are in ticks; its own clock starts at 0. */
struct rank {
    const char *host;
    int64_t start, length;
    int64_t idle_from;  /* when it stops using its core; 0 for never */
    int64_t barrier_at; /* when it makes a mark; 0 for never */
    int64_t mpi_samples, own_samples;
    bool cut;
};

static void add_samples(struct run_writer *out, uint32_t task, const char *function, int64_t count)
{
    uint32_t caller = writer_stack(out, NO_ID, writer_frame(out, function, NULL));
    uint32_t stack = writer_stack(out, caller, writer_frame(out, "leaf", NULL));

    if (count > 0)
        writer_stack_sample(out, &(struct stack_sample){0, count, count, stack,
                                                        writer_event(out, "cpu", NULL), task});
}

/* The host's disk reads 1,000 bytes a tick, its GPU draws 100 W, and the rank holds 1,000 bytes. */
static void add_readings(struct run_writer *out, const struct rank *rank, uint32_t host,
                         uint32_t tree)
{
    uint32_t gpu = writer_track(out, TRACK_GPU, host, "H100", 0);
    uint32_t disk = writer_track(out, TRACK_DISK, host, "sda", UNKNOWN);
    uint32_t power = writer_series(out, gpu, METRIC_GPU_POWER);
    uint32_t read = writer_series(out, disk, METRIC_DISK_READ);
    uint32_t cpu = writer_series(out, tree, METRIC_CPU_TIME);
    uint32_t memory = writer_series(out, tree, METRIC_MEMORY);

    writer_fact(out, gpu, FACT_GPU_UUID, "GPU-%s", rank->host);
    for (int64_t tick = 0; tick <= rank->length; tick++) {
        writer_sample(out, power, tick * TICK_NS, tick < rank->length ? 100 : 0);
        writer_sample(out, read, tick * TICK_NS, 1000 * (double)tick);
        writer_sample(out, memory, tick * TICK_NS, 1000);
        writer_sample(out, cpu, tick * TICK_NS,
                      (double)(TICK_NS * (rank->idle_from ? MIN(tick, rank->idle_from) : tick)));
    }
}

static struct run *make_rank(const struct rank *rank, size_t number, size_t rank_count)
{
    struct run *run = run_new();
    struct run_writer *out = &run->writer;
    uint32_t host = writer_track(out, TRACK_HOST, NO_ID, rank->host, UNKNOWN);
    uint32_t tree = writer_track(out, TRACK_TREE, host, "app", (int64_t)number);
    struct task task = task_blank(TASK_PROCESS);
    struct outcome outcome = outcome_blank();

    writer_fact(out, host, FACT_BOOT_ID, "boot-%s", rank->host);
    writer_fact(out, host, FACT_CPUS, "4");
    writer_fact(out, NO_ID, FACT_RANK_COUNT, "%zu", rank_count);
    task.name = "app";
    task.track = tree;
    task.start_ns = outcome.start_ns = 0;
    task.end_ns = outcome.end_ns = rank->length * TICK_NS;
    uint32_t id = writer_add_task(out, &task);
    writer_add_track(out, &(struct track){TRACK_PROCESS, tree, id, "app", 100});
    add_readings(out, rank, host, tree);
    add_samples(out, id, "PMPI_Barrier", rank->mpi_samples);
    add_samples(out, id, "solve", rank->own_samples);
    if (rank->barrier_at)
        writer_mark(out, &(struct mark){MARK_PHASE, rank->barrier_at * TICK_NS, NO_ID, "barrier"});
    outcome.wall_clock_ns = EPOCH_NS + rank->start * TICK_NS;
    outcome.flags = rank->cut ? OUTCOME_INCOMPLETE : 0;
    outcome.exit_code = rank->cut ? UNKNOWN : 0;
    writer_outcome(out, &outcome);
    assert_int_equal(run_finish(run, NULL), 0);
    return run;
}

/* Frees the inputs' runs. */
static struct run *join(struct merge_input *inputs, size_t count, const struct merge_offset *offset)
{
    struct merge_plan plan = {inputs, count, offset, offset != NULL};
    struct run *run = run_new();

    assert_int_equal(merge_runs(&plan, &run->writer, NULL), 0);
    assert_int_equal(run_finish(run, NULL), 0);
    for (size_t i = 0; i < count; i++)
        run_free((struct run *)inputs[i].run);
    return run;
}

/* A rank without a host has no recording. They are given last first. */
static struct summary *merge(const struct rank *ranks, size_t count,
                             const struct merge_offset *offset)
{
    struct merge_input inputs[16];
    struct summary *summary;
    size_t given = 0;

    for (size_t i = count; i-- > 0;)
        if (ranks[i].host)
            inputs[given++] = (struct merge_input){"file", make_rank(&ranks[i], i, count)};
    assert_int_equal(summary_build(join(inputs, given, offset), &summary, NULL), 0);
    return summary;
}

#define MERGE(offset, ...) \
    merge((struct rank[]){__VA_ARGS__}, COUNT_OF(((struct rank[]){__VA_ARGS__})), offset)

static void release(struct summary *summary)
{
    struct run *run = (struct run *)summary->run;

    summary_free(summary);
    run_free(run);
}

/* Whatever the ranks' spans, a device counts for the time in which any of them watched it. */
static void test_shared_devices_count_once(void **state UNUSED)
{
    for (uint64_t round = 1; round <= 200; round++) {
        uint64_t seed = round;
        size_t count = 1 + random_below(&seed, 8);
        struct rank ranks[8] = {0};
        int64_t alive[2][80] = {0}, watched = 0, most = 0, busy = 0;
        bool used[2] = {0};

        for (size_t i = 0; i < count; i++) {
            size_t host = random_below(&seed, 2);

            ranks[i] = (struct rank){host ? "a" : "b", (int64_t)random_below(&seed, 50),
                                     1 + (int64_t)random_below(&seed, 20)};
            for (int64_t tick = 0; tick < ranks[i].length; tick++)
                watched += alive[host][ranks[i].start + tick]++ == 0;
            busy += ranks[i].length;
            used[host] = true;
        }
        for (size_t tick = 0; tick < 80; tick++)
            most = MAX(most, alive[0][tick] + alive[1][tick]);

        struct summary *summary = merge(ranks, count, NULL);
        double energy_j = 0;
        ARRAY_EACH(gpu, &summary->gpus)
            energy_j += gpu->energy_j;
        assert_int_equal(summary->hosts.count, used[0] + used[1]);
        assert_int_equal(summary->gpus.count, used[0] + used[1]);
        assert_int_equal(summary->host.cpus, 4 * (used[0] + used[1]));
        assert_int_equal(summary->host.disk_read_bytes, 1000 * watched);
        assert_near(energy_j, 10 * watched, 1e-6);
        assert_int_equal(summary->totals.cpu_ns, busy * TICK_NS);
        assert_int_equal(summary->totals.peak_memory_bytes, 1000 * most);
        assert_int_equal(summary->totals.task_count, count);
        release(summary);
    }
}

static void test_an_offset_moves_one_host(void **state UNUSED)
{
    struct summary *summary =
        MERGE(&((struct merge_offset){"b", -33 * TICK_NS}), {"a", 5, 10}, {"b", 35, 10, 0, 4});
    const struct run *run = summary->run;

    assert_int_equal(run->outcome.wall_clock_ns, EPOCH_NS + 2 * TICK_NS);
    assert_int_equal(run_duration_ns(run), 13 * TICK_NS);
    assert_int_equal(run->tasks.items[0].start_ns, 3 * TICK_NS);
    assert_int_equal(run->tasks.items[1].start_ns, 0);
    assert_int_equal(run->marks.items[0].time_ns, 4 * TICK_NS);
    assert_int_equal(run->marks.items[0].track, run->tasks.items[1].track);
    assert_int_equal(run->tracks.items[run_task_track(run, 1)].parent, run->tasks.items[1].track);
    assert_int_equal(run->warnings.count, 0);
    assert_int_equal(run->outcome.exit_code, 0);
    release(summary);

    summary = MERGE(NULL, {"a", 5, 10}, {"b", 35, 10});
    assert_non_null(strstr(summary->run->warnings.items[0], "starts 2.00 s after"));
    release(summary);
}

static void test_cut_and_missing_ranks_are_reported(void **state UNUSED)
{
    struct summary *summary = MERGE(NULL, {0}, {"a", 0, 10}, {"a", 0, 4, .cut = true}, {0}, {0});
    const struct run *run = summary->run;

    assert_true(run->outcome.flags & OUTCOME_INCOMPLETE);
    assert_false(known(run->outcome.exit_code));
    assert_int_equal(run->outcome.cpu_ns, 14 * TICK_NS);
    assert_int_equal(run->warnings.count, 2);
    assert_string_equal(run->warnings.items[0],
                        "The recording of rank 2 (file) is cut off after 400 ms.");
    assert_string_equal(run->warnings.items[1],
                        "There is no recording of ranks 0, 3-4, so the totals leave them out.");
    release(summary);
}

static void test_a_merge_can_be_completed_later(void **state UNUSED)
{
    const struct rank rank = {"a", 0, 10};
    struct merge_input first[] = {{"0", make_rank(&rank, 0, 3)}, {"2", make_rank(&rank, 2, 3)}};
    struct merge_input second[] = {{"part", join(first, 2, NULL)}, {"1", make_rank(&rank, 1, 3)}};
    struct run *run = join(second, 2, NULL);

    assert_int_equal(run->outcome.flags, 0);
    assert_int_equal(run->warnings.count, 0);
    assert_int_equal(run->tree_outcomes.count, 3);
    assert_int_equal(run->outcome.peak_memory_bytes, 3000);
    assert_int_equal(run_find_track(run, TRACK_HOST, 1), NO_ID);
    run_free(run);
}

/* Releases the summary. `expected` is NULL if there must be no straggler. */
static void assert_straggler(struct summary *summary, const char *expected)
{
    const char *text = "";

    ARRAY_EACH(finding, &summary->findings)
        text = finding->kind == FINDING_STRAGGLER ? sentence_of(summary, finding) : text;
    if (expected ? !strstr(text, expected) : *text != '\0')
        fail_msg("expected '%s', found '%s'", expected ? expected : "", text);
    release(summary);
}

static void test_stragglers_are_named(void **state UNUSED)
{
    assert_straggler(MERGE(NULL, {"a", 0, 20}, {"b", 0, 50}, {"b", 0, 21}),
                     "The other 2 ranks waited 2.90 s (58% of the run) for rank 1 on `b`");
    assert_straggler(MERGE(NULL, {"a", 0, 50, .barrier_at = 45}, {"a", 0, 50, .barrier_at = 10}),
                     "waited 3.50 s (70% of the run) for rank 0");
    assert_straggler(
        MERGE(NULL, {"a", 0, 50, .mpi_samples = 60, 40}, {"a", 0, 50, .mpi_samples = 10, 90}),
        "waited about 2.50 s (50% of the run) for rank 1");
    assert_straggler(
        MERGE(NULL, {"a", 0, 50, .idle_from = 10}, {"a", 0, 50, .idle_from = 10}, {"a", 0, 50}),
        "for rank 2 on `a`: it was busy while all of them were idle");
}

static void test_no_straggler_without_evidence(void **state UNUSED)
{
    assert_straggler(MERGE(NULL, {"a", 0, 50}, {"a", 0, 51}, {"a", 0, 50}), NULL);
    /* A clock that is ahead, a rank that was cut off, and two that are equally slow. */
    assert_straggler(MERGE(NULL, {"a", 0, 50, 0, 9}, {"b", 20, 50, 0, 9}, {"a", 0, 50, 0, 9}),
                     NULL);
    assert_straggler(MERGE(NULL, {"a", 0, 50}, {"a", 0, 10, .cut = true}), NULL);
    assert_straggler(MERGE(NULL, {"a", 0, 50}, {"a", 0, 50}, {"a", 0, 10}), NULL);
    /* The busy one of two may be spinning for the other. */
    assert_straggler(MERGE(NULL, {"a", 0, 50, .idle_from = 1}, {"a", 0, 50}), NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_shared_devices_count_once),
        cmocka_unit_test(test_an_offset_moves_one_host),
        cmocka_unit_test(test_cut_and_missing_ranks_are_reported),
        cmocka_unit_test(test_a_merge_can_be_completed_later),
        cmocka_unit_test(test_stragglers_are_named),
        cmocka_unit_test(test_no_straggler_without_evidence),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
