/* Writes a made-up but lifelike recording of any size, the same for the same options. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "model/facts.h"
#include "store/store.h"

static const char usage[] =
    "usage: generate_run [OPTION...] FILE\n"
    "  --processes N  of a build: make, then pairs of cc and cc1 (1000)\n"
    "  --jobs N       how many run at once (8)\n"
    "  --span TIME    how long it lasts, such as 90s or 168h (by default 0.25 s a process)\n"
    "  --interval TIME  between samples (100ms)\n"
    "  --stacks N     distinct call stacks, each sampled at least once (0)\n"
    "  --gpus N       (0)\n"
    "  --host NAME    (builder)\n"
    "  --rank N       (none)\n"
    "  --offset TIME  how much later than others it starts, by the wall clock (0)\n"
    "  --sleepers N   further processes, which sleep from start to end (0)\n"
    "  --live TIME    print a line this long before the end, and go on at a recorder's pace (0)\n"
    "  --seed N       (1)\n";

#define MIB (INT64_C(1) << 20)
#define FIRST_PID 1000
#define WALL_CLOCK_NS (INT64_C(1780000000) * NS_PER_S)

struct settings {
    int64_t processes, jobs, span_ns, interval_ns, stacks, gpus, rank, offset_ns, seed;
    int64_t sleepers, live_ns;
    const char *host;
};

/* A series that wanders between bounds: a gauge's value, or what a counter gains in a second. */
struct wanderer {
    uint32_t series;
    enum metric_kind kind;
    double low, high, grain, level, total;
};

/* One of make's job slots, and the compiler that runs in it. */
struct slot {
    int64_t processes_left, free_at_ns;
    bool busy;
    double load;
    int64_t start_ns, peak_bytes, written_bytes;
    uint32_t task, cpu_series, memory_series, rss_series;
};

struct generator {
    struct settings settings;
    struct run_writer *writer;
    uint64_t random_state;
    uint32_t host, tree, root;
    uint32_t cpu, memory, rss, written, processes, running, threads, host_busy;
    ARRAY(struct wanderer) wanderers;
    struct slot *slots;
    int64_t started_count, ended_cpu_ns, ended_written_bytes;
    struct outcome outcome;
};

static double uniform(struct generator *gen, double low, double high)
{
    return low + (high - low) * (double)(hash_number(++gen->random_state) >> 11) * 0x1p-53;
}

static void add_wanderer(struct generator *gen, uint32_t track, enum metric metric, double low,
                         double high, double grain)
{
    uint32_t series = writer_series(gen->writer, track, metric);

    if (!ARRAY_PUSH(&gen->wanderers, (struct wanderer){series, metric_info(metric)->kind, low, high,
                                                       grain, (low + high) / 2}))
        abort();
}

static void wander(struct generator *gen, int64_t now_ns)
{
    ARRAY_EACH(item, &gen->wanderers) {
        double step = (item->high - item->low) * uniform(gen, -0.06, 0.06);

        item->level = CLAMP(item->level + step, item->low, item->high);
        item->total += item->level * clock_seconds(gen->settings.interval_ns);
        double value = item->kind == METRIC_COUNTER ? item->total : item->level;
        writer_sample(gen->writer, item->series, now_ns, round(value / item->grain) * item->grain);
    }
}

static void describe_host(struct generator *gen)
{
    struct run_writer *writer = gen->writer;
    uint32_t host = gen->host =
        writer_track(writer, TRACK_HOST, NO_ID, gen->settings.host, UNKNOWN);
    uint32_t disk = writer_track(writer, TRACK_DISK, host, "nvme0n1", UNKNOWN);

    writer_fact(writer, host, FACT_CPUS, "%lld", (long long)gen->settings.jobs);
    writer_fact(writer, host, FACT_MEMORY_BYTES, "%lld", (long long)(65536 * MIB));
    writer_fact(writer, host, FACT_KERNEL, "Linux 6.12.0");
    writer_fact(writer, host, FACT_BOOT_ID, "boot-of-%s", gen->settings.host);
    gen->host_busy = writer_series(writer, host, METRIC_HOST_CPU_BUSY);
    add_wanderer(gen, host, METRIC_HOST_CPU_SYSTEM, 0, 6, 0.125);
    add_wanderer(gen, host, METRIC_HOST_CPU_IOWAIT, 0, 4, 0.125);
    add_wanderer(gen, host, METRIC_HOST_MEMORY_USED, 6e9, 9e9, 4096);
    add_wanderer(gen, host, METRIC_HOST_MEMORY_CACHED, 20e9, 21e9, 4096);
    add_wanderer(gen, host, METRIC_PRESSURE_CPU, 0, 12, 0.125);
    add_wanderer(gen, host, METRIC_PRESSURE_IO, 0, 3, 0.125);
    add_wanderer(gen, host, METRIC_NET_RECEIVED, 0, 2e4, 1);
    add_wanderer(gen, host, METRIC_NET_SENT, 0, 1e4, 1);
    add_wanderer(gen, disk, METRIC_DISK_READ, 0, 2e7, 4096);
    add_wanderer(gen, disk, METRIC_DISK_WRITE, 0, 6e7, 4096);
    add_wanderer(gen, disk, METRIC_DISK_BUSY, 0, 40, 1);
    for (int64_t index = 0; index < gen->settings.gpus; index++) {
        uint32_t gpu = writer_track(writer, TRACK_GPU, host, "NVIDIA H100", index);

        writer_fact(writer, gpu, FACT_MEMORY_BYTES, "%lld", (long long)(81559 * MIB));
        writer_fact(writer, gpu, FACT_GPU_UUID, "GPU-%s-%lld", gen->settings.host,
                    (long long)index);
        add_wanderer(gen, gpu, METRIC_GPU_UTILIZATION, 20, 100, 1);
        add_wanderer(gen, gpu, METRIC_GPU_MEMORY, 50e9, 60e9, 2 * MIB);
        add_wanderer(gen, gpu, METRIC_GPU_POWER, 250, 650, 0.125);
        add_wanderer(gen, gpu, METRIC_GPU_ENERGY, 250, 650, 0.125);
        add_wanderer(gen, gpu, METRIC_GPU_TEMPERATURE, 55, 75, 1);
    }
}

static void describe_tree(struct generator *gen)
{
    static const char argv[] = "make\0-j";
    struct run_writer *writer = gen->writer;
    uint32_t tree = gen->tree =
        writer_track(writer, TRACK_TREE, gen->host, "make", gen->settings.rank);
    struct task root = task_blank(TASK_PROCESS);

    writer_fact(writer, NO_ID, FACT_FORMAT, "runchart");
    writer_fact(writer, NO_ID, FACT_TITLE, "make -j");
    writer_fact(writer, NO_ID, FACT_CAPTURE, "ptrace");
    writer_fact(writer, NO_ID, FACT_INTERVAL_NS, "%lld", (long long)gen->settings.interval_ns);
    writer_fact(writer, tree, FACT_CPU_LIMIT, "%lld", (long long)gen->settings.jobs);
    gen->cpu = writer_series(writer, tree, METRIC_CPU_TIME);
    gen->memory = writer_series(writer, tree, METRIC_MEMORY);
    gen->rss = writer_series(writer, tree, METRIC_RSS);
    gen->written = writer_series(writer, tree, METRIC_WRITE_BYTES);
    gen->processes = writer_series(writer, tree, METRIC_PROCESSES);
    gen->running = writer_series(writer, tree, METRIC_RUNNING);
    gen->threads = writer_series(writer, tree, METRIC_THREADS);

    root.name = "make";
    root.argv = argv;
    root.argv_size = sizeof(argv);
    root.start_ns = root.read_bytes = root.write_bytes = root.exit_code = 0;
    root.end_ns = gen->settings.span_ns;
    root.cpu_ns = 0;
    root.peak_rss_bytes = 4 * MIB;
    root.pid = FIRST_PID;
    root.track = tree;
    root.flags = TASK_FINISHED;
    gen->root = writer_add_task(writer, &root);
}

static uint32_t add_process(struct generator *gen, struct task task, const char *name, int64_t file)
{
    static const char *const folders[] = {"base", "net", "ui", "parser", "storage", "render"};
    char argv[160];
    int size = snprintf(argv, sizeof(argv), "%s%c-O2%c-Iinclude%c-c%csrc/%s/unit%lld.c", name, 0, 0,
                        0, 0, folders[file % COUNT_OF(folders)], (long long)file);

    task.name = name;
    task.argv = argv;
    task.argv_size = size + 1;
    task.pid = FIRST_PID + ++gen->started_count % 4000000;
    task.track = gen->tree;
    task.flags = TASK_FINISHED;
    task.read_bytes = task.exit_code = 0;
    return writer_add_task(gen->writer, &task);
}

/* Most jobs are short and a few are long; a slot's last one ends with the run. */
static void start_job(struct generator *gen, struct slot *slot)
{
    int64_t jobs_left = (slot->processes_left + 1) / 2, file = gen->started_count / 2;
    int64_t time_left_ns = gen->settings.span_ns - slot->free_at_ns;
    double share = fmin((0.2 - 0.8 * log(uniform(gen, 1e-4, 1))) / (double)jobs_left, 0.7);
    int64_t length_ns = jobs_left == 1 ? time_left_ns : (int64_t)((double)time_left_ns * share);
    struct task task = task_blank(TASK_PROCESS);

    slot->start_ns = task.start_ns = slot->free_at_ns;
    slot->free_at_ns = task.end_ns = task.start_ns + length_ns;
    task.parent = gen->root;
    if (slot->processes_left > 1) {
        task.cpu_ns = MIN(NS_PER_MS, length_ns / 100);
        task.peak_rss_bytes = 3 * MIB;
        task.write_bytes = 0;
        task.parent = add_process(gen, task, "cc", file);
        gen->ended_cpu_ns += task.cpu_ns;
    }
    slot->load = uniform(gen, 0.6, 0.98);
    task.cpu_ns = (int64_t)((double)length_ns * slot->load);
    slot->peak_bytes = task.peak_rss_bytes = (int64_t)exp(uniform(gen, 8.5, 11.5)) * 4096;
    slot->written_bytes = task.write_bytes = (int64_t)uniform(gen, 2, 200) * 4096;
    slot->task = add_process(gen, task, file % 40 == 39 ? "ld" : "cc1", file);
    slot->processes_left -= MIN(slot->processes_left, 2);
    slot->cpu_series = NO_ID;
    slot->busy = true;
}

static int64_t job_cpu_ns(const struct slot *slot, int64_t now_ns)
{
    return (int64_t)((double)(now_ns - slot->start_ns) * slot->load);
}

static void advance_slot(struct generator *gen, struct slot *slot, int64_t now_ns)
{
    while (slot->free_at_ns <= now_ns && (slot->busy || slot->processes_left > 0)) {
        if (slot->busy) {
            gen->ended_cpu_ns += job_cpu_ns(slot, slot->free_at_ns);
            gen->ended_written_bytes += slot->written_bytes;
            slot->busy = false;
        }
        if (slot->processes_left > 0)
            start_job(gen, slot);
    }
}

/* As in a real recording, only a process that a tick meets has series. Returns its memory. */
static int64_t sample_job(struct generator *gen, struct slot *slot, int64_t now_ns)
{
    struct run_writer *writer = gen->writer;
    double done = (double)(now_ns - slot->start_ns) / (double)(slot->free_at_ns - slot->start_ns);
    int64_t rss = (int64_t)((double)slot->peak_bytes * (0.3 + 0.7 * done)) / 4096 * 4096;

    if (slot->cpu_series == NO_ID) {
        struct track track = {TRACK_PROCESS, gen->tree, slot->task, "",
                              FIRST_PID + slot->task % 4000000};
        uint32_t id = writer_add_track(writer, &track);

        slot->cpu_series = writer_series(writer, id, METRIC_CPU_TIME);
        slot->memory_series = writer_series(writer, id, METRIC_MEMORY);
        slot->rss_series = writer_series(writer, id, METRIC_RSS);
        writer_sample(writer, writer_series(writer, id, METRIC_STATE), now_ns, 'R');
        writer_sample(writer, writer_series(writer, id, METRIC_THREADS), now_ns, 1);
        writer_sample(writer, slot->cpu_series, slot->start_ns, 0);
    }
    writer_sample(writer, slot->cpu_series, now_ns, (double)job_cpu_ns(slot, now_ns));
    writer_sample(writer, slot->rss_series, now_ns, (double)rss);
    writer_sample(writer, slot->memory_series, now_ns, (double)(rss - 2 * MIB));
    return rss - 2 * MIB;
}

static void tick(struct generator *gen, int64_t now_ns)
{
    struct run_writer *writer = gen->writer;
    int64_t live_cpu_ns = 0, memory = 4 * MIB;
    double running = 0, load = 0;

    for (struct slot *slot = gen->slots; slot < gen->slots + gen->settings.jobs; slot++) {
        advance_slot(gen, slot, now_ns);
        if (!slot->busy)
            continue;
        memory += sample_job(gen, slot, now_ns);
        live_cpu_ns += job_cpu_ns(slot, now_ns);
        load += slot->load;
        running++;
    }
    writer_sample(writer, gen->cpu, now_ns, (double)(gen->ended_cpu_ns + live_cpu_ns));
    writer_sample(writer, gen->memory, now_ns, (double)memory);
    writer_sample(writer, gen->rss, now_ns, (double)memory + running * 5 * MIB);
    writer_sample(writer, gen->written, now_ns, (double)gen->ended_written_bytes);
    writer_sample(writer, gen->processes, now_ns, 1 + 2 * running);
    writer_sample(writer, gen->threads, now_ns, 1 + 2 * running);
    writer_sample(writer, gen->running, now_ns, running);
    writer_sample(writer, gen->host_busy, now_ns, round(100 * load / (double)gen->settings.jobs));
    wander(gen, now_ns);
    if (memory > gen->outcome.peak_memory_bytes) {
        gen->outcome.peak_memory_bytes = memory;
        gen->outcome.peak_memory_time_ns = now_ns;
    }
}

/* Each stack calls from a random earlier one, which gives a tree some 2 ln N frames deep. */
static void add_profile(struct generator *gen)
{
    struct run_writer *writer = gen->writer;
    int64_t count = gen->settings.stacks, functions = count / 20 + 50;
    uint32_t event = writer_event(writer, "cpu-clock", "nanoseconds");
    uint32_t newest = writer_stack(writer, NO_ID, writer_frame(writer, "main", "/usr/bin/make"));

    for (int64_t sampled = 0; sampled < count && newest != NO_ID;) {
        char name[48];
        int64_t hits = (int64_t)(1 / sqrt(uniform(gen, 1e-4, 1)));
        uint32_t caller = (uint32_t)(sqrt(uniform(gen, 0, 1)) * (newest + 1));

        snprintf(name, sizeof(name), "function_%d", (int)uniform(gen, 0, (double)functions));
        uint32_t stack = writer_stack(writer, caller, writer_frame(writer, name, "/usr/bin/make"));
        if (stack <= newest)
            continue;
        newest = stack;
        int64_t time_ns = gen->settings.span_ns / count * sampled++;
        writer_stack_sample(writer, &(struct stack_sample){time_ns, hits, hits * NS_PER_MS, stack,
                                                           event, gen->root, "make"});
    }
}

static void add_sleeper(struct generator *gen)
{
    struct run_writer *writer = gen->writer;
    struct task task = task_blank(TASK_PROCESS);
    struct thread_wait wait = wait_blank(WAIT_TIMER);

    task.start_ns = task.cpu_ns = wait.start_ns = wait.end_ns = 0;
    task.parent = gen->root;
    wait.task = add_process(gen, task, "sleep", gen->started_count);
    wait.flags = WAIT_OF_PROCESS | WAIT_OPEN;
    writer_wait(writer, &wait);

    uint32_t track =
        writer_add_track(writer, &(struct track){TRACK_PROCESS, gen->tree, wait.task, "", UNKNOWN});
    writer_sample(writer, writer_series(writer, track, METRIC_CPU_TIME), 0, 0);
    writer_sample(writer, writer_series(writer, track, METRIC_MEMORY), 0, MIB);
}

static void keep_pace(struct generator *gen, int64_t now_ns)
{
    const struct settings *settings = &gen->settings;
    int64_t into_live_ns = now_ns - (settings->span_ns - settings->live_ns);

    if (into_live_ns < 0)
        return;
    gen->outcome.start_ns = 0;
    gen->outcome.end_ns = now_ns;
    writer_outcome(gen->writer, &gen->outcome);
    if (into_live_ns < settings->interval_ns && (puts("live") < 0 || fflush(stdout) < 0))
        abort();
    usleep((useconds_t)(settings->interval_ns / NS_PER_US));
}

static void generate(struct generator *gen)
{
    const struct settings *settings = &gen->settings;
    int64_t children = settings->processes - 1;

    for (int64_t i = 0; i < settings->jobs; i++)
        gen->slots[i].processes_left = children / settings->jobs + (i < children % settings->jobs);
    gen->outcome = outcome_blank();
    describe_host(gen);
    describe_tree(gen);
    for (int64_t i = 0; i < settings->sleepers; i++)
        add_sleeper(gen);
    for (int64_t now_ns = 0; now_ns < settings->span_ns; now_ns += settings->interval_ns) {
        tick(gen, now_ns);
        keep_pace(gen, now_ns);
    }
    tick(gen, settings->span_ns);
    if (settings->stacks > 0)
        add_profile(gen);
    gen->outcome.start_ns = gen->outcome.exit_code = gen->outcome.read_bytes = 0;
    gen->outcome.end_ns = settings->span_ns;
    gen->outcome.wall_clock_ns = WALL_CLOCK_NS + settings->offset_ns;
    gen->outcome.cpu_ns = gen->ended_cpu_ns;
    gen->outcome.write_bytes = gen->ended_written_bytes;
    writer_outcome(gen->writer, &gen->outcome);
}

static bool read_options(int argc, char **argv, struct settings *out)
{
    const struct {
        const char *name;
        bool (*parse)(const char *text, int64_t *value);
        int64_t *value;
    } table[] = {
        {"host", NULL, NULL},
        {"processes", parse_int, &out->processes},
        {"jobs", parse_int, &out->jobs},
        {"span", parse_duration, &out->span_ns},
        {"interval", parse_duration, &out->interval_ns},
        {"stacks", parse_int, &out->stacks},
        {"gpus", parse_int, &out->gpus},
        {"rank", parse_int, &out->rank},
        {"offset", parse_duration, &out->offset_ns},
        {"sleepers", parse_int, &out->sleepers},
        {"live", parse_duration, &out->live_ns},
        {"seed", parse_int, &out->seed},
    };
    struct option options[COUNT_OF(table) + 1] = {0};

    for (size_t i = 0; i < COUNT_OF(table); i++)
        options[i] = (struct option){table[i].name, required_argument, NULL, (int)i};
    for (int which; (which = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (which == 0)
            out->host = optarg;
        else if (which >= (int)COUNT_OF(table) || !table[which].parse(optarg, table[which].value))
            return false;
    }
    if (out->processes < 1 || out->jobs < 1 || out->interval_ns < 1)
        return false;
    if (out->span_ns == 0)
        out->span_ns = MAX(out->processes * (NS_PER_S / 4) / out->jobs, NS_PER_S);
    return optind == argc - 1;
}

static int write_file(struct generator *gen, const char *path, struct error *err)
{
    struct store *store = NULL;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

    if (fd < 0)
        return error_system(err, "cannot write %s", path);
    int rc =
        store_create(fd, path, gen->settings.live_ns > 0 ? STORE_LIVE : STORE_BATCH, &store, err);
    if (rc == 0) {
        gen->writer = store_writer(store);
        generate(gen);
        rc = store_close(store, err);
    }
    close(fd);
    return rc;
}

int main(int argc, char **argv)
{
    struct generator gen = {.settings = {.processes = 1000,
                                         .jobs = 8,
                                         .interval_ns = 100 * NS_PER_MS,
                                         .rank = UNKNOWN,
                                         .seed = 1,
                                         .host = "builder"}};
    struct error err;

    if (!read_options(argc, argv, &gen.settings)) {
        fputs(usage, stderr);
        return 2;
    }
    gen.random_state = hash_number(gen.settings.seed);
    gen.slots = calloc(gen.settings.jobs, sizeof(*gen.slots));
    int rc = gen.slots ? write_file(&gen, argv[optind], &err) : error_no_memory(&err);
    if (rc < 0)
        fprintf(stderr, "generate_run: %s\n", err.message);
    free(gen.slots);
    ARRAY_FREE(&gen.wanderers);
    return rc < 0;
}
