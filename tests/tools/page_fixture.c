/* Writes small recordings with round figures, for the tests of the page. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "model/facts.h"
#include "store/store.h"

#define HOSTILE "</script><img src=x onerror=alert(1)><!--data-->&amp;\"'\x1b[31m\xff\n\xc3\xa9"
#define ARGV(text) .argv = (text), .argv_size = sizeof(text)

struct maker {
    struct run_writer *writer;
    uint32_t host, tree;
    int64_t rank; /* or UNKNOWN */
    struct outcome outcome;
};

static int64_t seconds(double value)
{
    return llround(value * 1e9);
}

/* A process that uses `cores` throughout. `given` has its name, arguments, parent and status. */
static uint32_t add_process(struct maker *maker, struct task given, double start, double end,
                            double cores)
{
    given.start_ns = seconds(start);
    given.end_ns = seconds(end);
    given.cpu_ns = seconds((end - start) * cores);
    given.peak_rss_bytes = 10 * MIB;
    given.read_bytes = given.write_bytes = UNKNOWN;
    given.track = maker->tree;
    given.flags = TASK_FINISHED;
    return writer_add_task(maker->writer, &given);
}

static void add_series(struct maker *maker, uint32_t track, enum metric metric,
                       const double (*points)[2], size_t count)
{
    uint32_t series = writer_series(maker->writer, track, metric);

    for (size_t i = 0; i < count; i++)
        writer_sample(maker->writer, series, seconds(points[i][0]), points[i][1]);
}

#define SERIES(maker, track, metric, ...)                                    \
    add_series((maker), (track), (metric), (const double[][2]){__VA_ARGS__}, \
               COUNT_OF(((const double[][2]){__VA_ARGS__})))

/* `count` samples, 10 ms apart, of a stack whose functions are given from the outermost. */
static void add_samples(struct maker *maker, uint32_t task, const char *program, double start,
                        int count, const char *const *functions)
{
    struct stack_sample sample = {
        .count = 1, .weight = 10 * NS_PER_MS, .stack = NO_ID, .task = task, .program = program};

    sample.event = writer_event(maker->writer, "cpu-clock", "nanoseconds");
    for (; *functions; functions++)
        sample.stack = writer_stack(maker->writer, sample.stack,
                                    writer_frame(maker->writer, *functions, "/opt/tools"));
    for (int i = 0; i < count; i++) {
        sample.time_ns = seconds(start) + i * sample.weight;
        writer_stack_sample(maker->writer, &sample);
    }
}

/* Four compilers for 4 s, one of them killed at 2 s, and then a linker alone for 6 s. */
static void make_build(struct maker *maker)
{
    struct run_writer *writer = maker->writer;
    uint32_t make = add_process(
        maker, (struct task){"make", ARGV("make\0-j4"), .pid = 100, .parent = NO_ID}, 0, 10, 0);
    uint32_t lexer = add_process(
        maker, (struct task){"cc1", ARGV("cc1\0-DNAME=two words\0lexer.c"), .pid = 101}, 0, 4, 1);

    add_process(maker, (struct task){"cc1", ARGV("cc1\0parser.c"), .pid = 102, .parent = make}, 0,
                4, 1);
    add_process(maker, (struct task){"cc1", ARGV("cc1\0emit.c"), .pid = 103, .parent = make}, 0, 4,
                1);
    add_process(maker,
                (struct task){"cc1", ARGV("cc1\0huge.c"), .pid = 104, .exit_code = -1, .signal = 9},
                0, 2, 1);
    uint32_t linker =
        add_process(maker, (struct task){"ld", ARGV("ld\0-o\0app"), .pid = 105}, 4, 10, 1);

    SERIES(maker, maker->tree, METRIC_CPU_TIME, {0, 0}, {2, 8e9}, {4, 14e9}, {10, 20e9});
    SERIES(maker, maker->tree, METRIC_MEMORY, {0, 400 * MIB}, {4, 100 * MIB}, {6, NAN},
           {8, 200 * MIB}, {10, 200 * MIB});
    writer_gap(writer, &(struct gap){maker->tree, seconds(6), seconds(8), UNKNOWN, "stopped"});
    writer_mark(writer, &(struct mark){MARK_PHASE, 0, maker->tree, "compile"});
    writer_mark(writer, &(struct mark){MARK_PHASE, seconds(4), maker->tree, "link"});
    add_samples(maker, lexer, "cc1", 1, 100,
                (const char *[]){"main", "parse", "parse", "next_token", NULL});
    add_samples(maker, linker, "ld", 5, 225, (const char *[]){"main", "relocate", "lookup", NULL});
    add_samples(maker, linker, "ld", 8, 75,
                (const char *[]){"main", "write_output", "lookup", NULL});
}

static void add_wait(struct maker *maker, uint32_t task, enum wait_kind kind, const char *on,
                     double start, double end)
{
    struct thread_wait wait = wait_blank(kind);

    wait.task = task;
    wait.on = on;
    wait.start_ns = seconds(start);
    wait.end_ns = seconds(end);
    wait.flags = WAIT_OF_PROCESS;
    writer_wait(maker->writer, &wait);
}

/* A script downloads for 3 s, compresses for 2 s, downloads for 4 s and waits 1 s for a lock. */
static void make_waits(struct maker *maker)
{
    static const char server[] = "127.0.0.1:8080";

    add_process(maker, (struct task){"sh", ARGV("sh\0get.sh"), .parent = NO_ID}, 0, 10, 0);
    uint32_t first = add_process(maker, (struct task){"curl", ARGV("curl\0a.tar")}, 0, 3, 0);
    uint32_t gzip = add_process(maker, (struct task){"gzip", ARGV("gzip\0a.tar")}, 3, 5, 1);
    uint32_t second = add_process(maker, (struct task){"curl", ARGV("curl\0b.tar")}, 5, 9, 0);
    uint32_t flock = add_process(maker, (struct task){"flock", ARGV("flock\0db")}, 9, 10, 0);
    uint32_t track = writer_add_track(
        maker->writer, &(struct track){TRACK_PROCESS, maker->tree, gzip, "gzip", UNKNOWN});

    add_wait(maker, first, WAIT_RECEIVE, server, 0, 3);
    add_wait(maker, second, WAIT_RECEIVE, server, 5, 9);
    add_wait(maker, flock, WAIT_FILE_LOCK, "/srv/db", 9, 10);
    SERIES(maker, track, METRIC_RSS, {3, MIB}, {4, 2 * MIB}); /* its peak of 10 MiB was missed */
    SERIES(maker, maker->tree, METRIC_CPU_TIME, {0, 0}, {3, 0}, {5, 2e9}, {10, 2e9});
}

/* Rank N holds N + 1 times 10 MiB, uses N + 1 tenths of a core, and is in a function of its own. */
static void make_rank(struct maker *maker)
{
    double share = (double)maker->rank + 1;
    char function[32];
    uint32_t task = add_process(maker, (struct task){"train", .parent = NO_ID}, 0, 10, share / 10);

    snprintf(function, sizeof(function), "work_%.0f", share - 1);
    add_samples(maker, task, "train", 1, 10, (const char *[]){function, NULL});
    SERIES(maker, maker->tree, METRIC_CPU_TIME, {0, 0}, {10, share * 1e9});
    SERIES(maker, maker->tree, METRIC_MEMORY, {0, share * 10 * MIB}, {10, share * 10 * MIB});
    SERIES(maker, maker->tree, METRIC_PROCESSES, {0, 1}, {10, 1});
    writer_mark(maker->writer, &(struct mark){MARK_PHASE, 0, maker->tree, "warm-up"});
    writer_mark(maker->writer, &(struct mark){MARK_PHASE, seconds(4), maker->tree, "train"});
    maker->outcome.wall_clock_ns = seconds(1.8e9);
    maker->outcome.cpu_ns = seconds(share);
    maker->outcome.peak_memory_bytes = llround(share) * 10 * MIB;
}

/* The stack is given from its outermost line. */
static void add_python(struct maker *maker, uint32_t task, double start, double end, bool sleeps,
                       const struct python_line *lines)
{
    struct python_sample sample = {seconds(start),
                                   seconds(end),
                                   .cpu_ns = sleeps ? 0 : seconds(end - start),
                                   .memory_bytes = sleeps ? 0 : 5 * MIB,
                                   .task = task,
                                   .stack = NO_ID,
                                   .wait = WAIT_TIMER,
                                   .flags =
                                       PYTHON_SAMPLE_MAIN | (sleeps ? 0 : PYTHON_SAMPLE_RUNNING)};

    for (; lines->file; lines++)
        sample.stack = writer_python_stack(maker->writer, sample.stack,
                                           writer_python_line(maker->writer, lines));
    writer_python_sample(maker->writer, &sample);
}

/* A script sleeps for 6 s and parses in a library for 4 s, during half of which a child computes.
 */
static void make_python(struct maker *maker)
{
    uint32_t script = add_process(
        maker, (struct task){"python3", ARGV("python3\0etl.py"), .parent = NO_ID}, 0, 10, 0.4);
    uint32_t child =
        add_process(maker, (struct task){"python3", ARGV("python3\0sum.py")}, 8, 10, 1);

    add_python(maker, script, 0, 6, true,
               (struct python_line[]){{"etl.py", "<module>", "fetch()", 20},
                                      {"etl.py", "fetch", "time.sleep(6)", 5},
                                      {0}});
    add_python(maker, script, 6, 10, false,
               (struct python_line[]){{"etl.py", "<module>", "rows = json.loads(text)", 21},
                                      {"json.py", "loads", NULL, 346, .flags = PYTHON_LINE_LIBRARY},
                                      {0}});
    add_python(maker, child, 8, 10, false,
               (struct python_line[]){{"sum.py", "<module>", "total += i", 3}, {0}});
    SERIES(maker, maker->tree, METRIC_CPU_TIME, {0, 0}, {6, 0}, {8, 2e9}, {10, 6e9});
    writer_mark(maker->writer, &(struct mark){MARK_PHASE, 0, maker->tree, "fetch"});
    writer_mark(maker->writer, &(struct mark){MARK_PHASE, seconds(6), maker->tree, "parse"});
}

/* Twelve epochs inside "train", of which the seventh takes 4.5 s and the others half a second. */
static void make_epochs(struct maker *maker)
{
    char name[16];

    add_process(maker, (struct task){"train", .parent = NO_ID}, 0, 10, 1);
    SERIES(maker, maker->tree, METRIC_CPU_TIME, {0, 0}, {10, 10e9});
    writer_mark(maker->writer, &(struct mark){MARK_PHASE, 0, maker->tree, "train"});
    for (int i = 0; i < 12; i++) {
        snprintf(name, sizeof(name), "epoch %d", i + 1);
        writer_mark(maker->writer,
                    &(struct mark){MARK_PHASE, seconds(0.5 * i + (i > 6 ? 4 : 0)), maker->tree,
                                   name, .sequence = 1, .is_nested = true});
    }
}

static void make_gpus(struct maker *maker)
{
    for (int index = 0; index < 2; index++) {
        uint32_t gpu = writer_track(maker->writer, TRACK_GPU, maker->host, "Model X", index);

        SERIES(maker, gpu, METRIC_GPU_UTILIZATION, {0, 80}, {5, 40.0 * index}, {10, 0});
        SERIES(maker, gpu, METRIC_GPU_THROTTLE, {0, 1}, {2, 4.0 * index}, {5, 0}, {10, 0});
    }
}

/* More readings than the page keeps, with one brief peak and one brief gap. */
static void make_spike(struct maker *maker)
{
    uint32_t series = writer_series(maker->writer, maker->tree, METRIC_MEMORY);

    for (int64_t i = 0; i <= 500000; i++) {
        double bytes = i == 123457 ? GIB : (double)((99 + 2 * (i % 2)) * MIB);
        writer_sample(maker->writer, series, i * 20 * NS_PER_US, i == 400001 ? NAN : bytes);
    }
}

static void make_hostile(struct maker *maker)
{
    struct run_writer *writer = maker->writer;
    struct series custom = {maker->tree, METRIC_CUSTOM, .name = HOSTILE};
    uint32_t task = add_process(maker,
                                (struct task){HOSTILE, ARGV("x\0" HOSTILE), .category = HOSTILE,
                                              .parent = NO_ID, .exit_code = -1, .signal = 11},
                                0, 10, 1);

    writer_sample(writer, writer_add_series(writer, &custom), 0, -1e300);
    writer_fact(writer, NO_ID, FACT_TITLE, "%s", HOSTILE);
    writer_fact(writer, maker->host, HOSTILE, "%s", HOSTILE);
    writer_warn(writer, "%s", HOSTILE);
    writer_mark(writer, &(struct mark){MARK_PHASE, 0, maker->tree, HOSTILE});
    add_samples(maker, task, HOSTILE, 1, 1, (const char *[]){HOSTILE, NULL});
    add_python(maker, task, 5, 10, false,
               (struct python_line[]){{HOSTILE, HOSTILE, HOSTILE, 1}, {0}});
}

static void make_empty(struct maker *maker)
{
    maker->outcome.end_ns = 0;
}

static void make_one_sample(struct maker *maker)
{
    SERIES(maker, maker->tree, METRIC_MEMORY, {0, MIB});
    maker->outcome.end_ns = 0;
}

static void make_zeros(struct maker *maker)
{
    SERIES(maker, maker->tree, METRIC_CPU_TIME, {0, 0}, {5, 0}, {10, 0});
    add_process(maker, (struct task){"sleep", .parent = NO_ID}, 0, 10, 0);
}

static const struct {
    const char *name;
    void (*make)(struct maker *maker);
} cases[] = {
    {"build", make_build},     {"gpus", make_gpus},     {"spike", make_spike},
    {"hostile", make_hostile}, {"empty", make_empty},   {"one-sample", make_one_sample},
    {"zeros", make_zeros},     {"waits", make_waits},   {"rank", make_rank},
    {"python", make_python},   {"epochs", make_epochs},
};

static int write_case(size_t index, int64_t rank, int fd, struct error *err)
{
    struct store *store;
    int rc = store_create(fd, "the output", STORE_BATCH, &store, err);

    if (rc != 0)
        return rc;

    struct maker maker = {store_writer(store), .rank = rank, .outcome = outcome_blank()};
    maker.host =
        writer_track(maker.writer, TRACK_HOST, NO_ID, rank < 6 ? "builder" : "helper", UNKNOWN);
    maker.tree = writer_track(maker.writer, TRACK_TREE, maker.host, "make", rank);
    maker.outcome.start_ns = maker.outcome.exit_code = 0;
    maker.outcome.end_ns = seconds(10);
    writer_fact(maker.writer, NO_ID, FACT_TITLE, "%s", cases[index].name);
    writer_fact(maker.writer, maker.tree, FACT_CPU_LIMIT, "4");
    cases[index].make(&maker);
    writer_outcome(maker.writer, &maker.outcome);
    return store_close(store, err);
}

int main(int argc, char **argv)
{
    struct error err = {"usage: page_fixture CASE [RANK] > FILE"};
    int64_t rank = argc == 3 ? strtol(argv[2], NULL, 10) : UNKNOWN;

    for (size_t i = 0; argc >= 2 && i < COUNT_OF(cases); i++)
        if (strcmp(argv[1], cases[i].name) == 0 && write_case(i, rank, fileno(stdout), &err) == 0)
            return 0;
    fprintf(stderr, "%s\n", err.message);
    return 2;
}
