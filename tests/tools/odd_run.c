/* Writes a small recording with one oddity that no real command gives on demand. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/facts.h"
#include "store/store.h"

#define HOSTILE "</text><script>\"&'\x1b[31m\xff\n\xef\xb7\x90\xf4\x8f\xbf\xbf日本"

static uint32_t add_tree(struct run_writer *out)
{
    uint32_t host = writer_track(out, TRACK_HOST, NO_ID, "box", UNKNOWN);

    return writer_track(out, TRACK_TREE, host, "", UNKNOWN);
}

static uint32_t add_process(struct run_writer *out, uint32_t tree, uint32_t parent,
                            const char *name, int64_t start_s, int64_t end_s)
{
    struct task task = task_blank(TASK_PROCESS);

    task.name = task.argv = name;
    task.argv_size = (uint32_t)strlen(name) + 1;
    task.parent = parent;
    task.track = tree;
    task.pid = 100 + start_s;
    task.start_ns = start_s * NS_PER_S;
    task.end_ns = end_s * NS_PER_S;
    task.flags = TASK_FINISHED;
    return writer_add_task(out, &task);
}

static void empty(struct run_writer *out UNUSED)
{
}

static void one_sample(struct run_writer *out)
{
    uint32_t tree = add_tree(out);

    writer_sample(out, writer_series(out, tree, METRIC_MEMORY), 0, 4096);
    writer_sample(out, writer_series(out, tree, METRIC_CPU_TIME), 0, 0);
    add_process(out, tree, NO_ID, "true", 0, 0);
}

static void zeros(struct run_writer *out)
{
    uint32_t tree = add_tree(out), cpu = writer_series(out, tree, METRIC_CPU_TIME);
    uint32_t memory = writer_series(out, tree, METRIC_MEMORY);

    for (int second = 0; second <= 10; second++) {
        writer_sample(out, cpu, second * NS_PER_S, 0);
        writer_sample(out, memory, second * NS_PER_S, 0);
    }
}

static void extremes(struct run_writer *out)
{
    static const double values[] = {1.7e308, -1.7e308, 5e-324};
    uint32_t tree = add_tree(out);

    for (size_t i = 0; i < 2 * COUNT_OF(values); i++) {
        char name[] = {(char)('a' + i), '\0'};
        struct series about = {tree, METRIC_CUSTOM, 0, i % 2 ? UNIT_BYTES : UNIT_NANOSECONDS,
                               .name = name};
        uint32_t series = writer_add_series(out, &about);
        writer_sample(out, series, 0, values[i / 2]);
        writer_sample(out, series, TIME_LIMIT_NS / 2, -values[i / 2]);
        writer_sample(out, series, TIME_LIMIT_NS, 0);
    }
}

/* 100 s of memory at 1 GiB: unknown from 40 s to 60 s, and 4 GiB for one reading at 80 s. */
static void gap_and_spike(struct run_writer *out)
{
    uint32_t memory = writer_series(out, add_tree(out), METRIC_MEMORY);

    for (int ms = 0; ms <= 100000; ms++) {
        double value = ms >= 40000 && ms < 60000 ? NAN : ms == 80000 ? 0x1p32 : 0x1p30;
        writer_sample(out, memory, ms * NS_PER_MS, value);
    }
}

/* The CPUs are busy until 10 s and the disk until 15 s, of 60. `login` starts at 5 s. */
static void boot(struct run_writer *out)
{
    uint32_t host = writer_track(out, TRACK_HOST, NO_ID, "box", UNKNOWN);
    uint32_t disk = writer_track(out, TRACK_DISK, host, "sda", UNKNOWN);
    uint32_t cpu = writer_series(out, host, METRIC_HOST_CPU_BUSY);
    uint32_t busy = writer_series(out, disk, METRIC_DISK_BUSY);
    uint32_t init = add_process(out, host, NO_ID, "init", -2, 60);
    struct outcome outcome = outcome_blank();

    add_process(out, host, init, "login", 5, 60);
    add_process(out, host, init, "latecomer", 40, 50);
    for (int second = 0; second <= 60; second++) {
        writer_sample(out, cpu, second * NS_PER_S, second < 10 ? 90 : 5);
        writer_sample(out, busy, second * NS_PER_S, second < 15 ? 100 : 0);
    }
    outcome.start_ns = 0;
    writer_outcome(out, &outcome);
}

static void hostile(struct run_writer *out)
{
    static const char *const formulas[] = {"=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "a;=1"};
    uint32_t tree = add_tree(out), root = add_process(out, tree, NO_ID, HOSTILE, 0, 10);
    uint32_t series =
        writer_add_series(out, &(struct series){tree, METRIC_CUSTOM, .name = HOSTILE});
    uint32_t stack = writer_stack(out, NO_ID, writer_frame(out, HOSTILE, HOSTILE));

    for (size_t i = 0; i < COUNT_OF(formulas); i++)
        add_process(out, tree, root, formulas[i], 1, 2 + (int64_t)i);
    writer_fact(out, NO_ID, FACT_TITLE, "%s", HOSTILE);
    writer_warn(out, "%s", HOSTILE);
    writer_sample(out, series, 0, 1);
    writer_sample(out, series, 10 * NS_PER_S, 2);
    writer_mark(out, &(struct mark){MARK_PHASE, 0, tree, HOSTILE});
    writer_mark(out, &(struct mark){MARK_INSTANT, NS_PER_S, tree, HOSTILE});
    writer_gap(out, &(struct gap){tree, NS_PER_S, 2 * NS_PER_S, UNKNOWN, HOSTILE});
    writer_stack_sample(out,
                        &(struct stack_sample){NS_PER_S, 1, 1, stack,
                                               writer_event(out, HOSTILE, NULL), root, HOSTILE});
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*write)(struct run_writer *out);
    } kinds[] = {{"empty", empty},       {"one-sample", one_sample},       {"zeros", zeros},
                 {"extremes", extremes}, {"gap-and-spike", gap_and_spike}, {"boot", boot},
                 {"hostile", hostile}};
    struct error err = {"usage: odd_run KIND > FILE"};
    struct store *store;

    for (size_t i = 0; argc == 2 && i < COUNT_OF(kinds); i++) {
        if (strcmp(argv[1], kinds[i].name) != 0 ||
            store_create(STDOUT_FILENO, "the output", STORE_BATCH, &store, &err) < 0)
            continue;
        kinds[i].write(store_writer(store));
        if (store_close(store, &err) == 0)
            return 0;
    }
    fprintf(stderr, "%s\n", err.message);
    return 2;
}
