/* The system logs. Their stamps are whole seconds, and older writers repeat a stamp many times. */
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "import/formats/buildstats/build.h"
#include "import/text/numbers.h"

struct system_log {
    struct block_reader blocks;
    struct run *run;
    struct error *err;
};

/* Moves to the next line that has `count` numbers. */
static bool next_numbers(struct system_log *log, double *values, size_t count)
{
    while (blocks_next(&log->blocks, log->err)) {
        const char *text = log->blocks.lines.text;
        if (number_scan_doubles(&text, values, count) == count)
            return true;
        lines_skip(&log->blocks.lines, "a row of numbers");
    }
    return false;
}

/* Moves to the next line that has a name, a colon and `count` numbers. Returns the name. */
static const char *next_named_numbers(struct system_log *log, double *values, size_t count)
{
    while (blocks_next(&log->blocks, log->err)) {
        char *colon = strrchr(log->blocks.lines.text, ':');
        const char *text = colon ? colon + 1 : "";
        if (colon && number_scan_doubles(&text, values, count) == count) {
            *colon = '\0';
            return log->blocks.lines.text;
        }
        lines_skip(&log->blocks.lines, "a name, a colon and numbers");
    }
    return NULL;
}

static void write_cpu(struct run *run, int64_t time_ns, double user, double system, double iowait)
{
    blocks_write_host(run, METRIC_HOST_CPU_BUSY, time_ns, 100 * (user + system));
    blocks_write_host(run, METRIC_HOST_CPU_SYSTEM, time_ns, 100 * system);
    blocks_write_host(run, METRIC_HOST_CPU_IOWAIT, time_ns, 100 * iowait);
}

/* A row covers the time since the one before, so the first of a second stands for all of it. */
static void read_cpu(struct system_log *log)
{
    int64_t since_ns = UNKNOWN;
    double share[3];

    while (next_numbers(log, share, COUNT_OF(share))) {
        int64_t now_ns = log->blocks.time_ns;
        bool is_possible =
            fmin(fmin(share[0], share[1]), share[2]) >= 0 && share[0] + share[1] + share[2] < 1.1;

        if (!is_possible)
            lines_skip(&log->blocks.lines, "shares of the machine, from 0 to 1");
        if (!is_possible || log->blocks.follows_pause)
            share[0] = share[1] = share[2] = NAN;
        if (now_ns > since_ns)
            write_cpu(log->run, known_or(since_ns, now_ns - NS_PER_S), share[0], share[1],
                      share[2]);
        since_ns = now_ns;
    }
    if (known(since_ns))
        write_cpu(log->run, since_ns, NAN, NAN, NAN);
}

static void read_pressure(struct system_log *log, enum metric metric)
{
    int64_t since_ns = UNKNOWN;
    double values[4], stalled_ns = 0;

    while (next_numbers(log, values, COUNT_OF(values))) {
        int64_t now_ns = log->blocks.time_ns;

        since_ns = known_or(since_ns, now_ns - NS_PER_S);
        stalled_ns += values[3] * NS_PER_US;
        if (now_ns == since_ns)
            continue;
        double percent = fmin(100 * stalled_ns / (double)(now_ns - since_ns), 100);

        blocks_write_host(log->run, metric, since_ns, log->blocks.follows_pause ? NAN : percent);
        since_ns = now_ns;
        stalled_ns = 0;
    }
    if (known(since_ns))
        blocks_write_host(log->run, metric, since_ns, NAN);
}

static void read_memory(struct system_log *log)
{
    double kib[6];

    while (next_numbers(log, kib, COUNT_OF(kib)))
        if (log->blocks.time_ns > log->blocks.previous_ns)
            blocks_write_memory(
                &log->blocks, log->blocks.time_ns,
                &(struct host_memory){kib[0], kib[1], kib[2], kib[3], kib[4], kib[5], NAN});
}

struct disk_traffic {
    uint32_t series[2];
    double bytes[2], rates[2];
    int64_t time_ns;
};

static void advance_disk(struct system_log *log, struct disk_traffic *disk, int64_t now_ns)
{
    static const enum metric metrics[] = {METRIC_DISK_READ, METRIC_DISK_WRITE};
    struct run_writer *out = &log->run->writer;

    if (disk->series[0] == NO_ID && (disk->rates[0] > 0 || disk->rates[1] > 0)) {
        uint32_t host = blocks_host(log->run, NULL, 0);
        uint32_t track = writer_track(out, TRACK_DISK, host, "all disks", UNKNOWN);
        for (int i = 0; i < 2; i++) {
            disk->series[i] =
                writer_add_series(out, &(struct series){track, metrics[i], SERIES_ESTIMATED});
            writer_sample(out, disk->series[i], log->blocks.first_ns, 0);
            if (disk->time_ns > log->blocks.first_ns)
                writer_sample(out, disk->series[i], disk->time_ns, 0);
        }
    }
    for (int i = 0; i < 2 && disk->series[0] != NO_ID; i++) {
        /* The writer's formula is for hundredths of a second, but it is given seconds. */
        disk->bytes[i] +=
            fmax(disk->rates[i], 0) / 100 * KIB * clock_seconds(now_ns - disk->time_ns);
        writer_sample(out, disk->series[i], now_ns, round(disk->bytes[i]));
    }
}

/* A row covers the time until the next one. Its utilization saturates at 1%, and is not used. */
static void read_disk(struct system_log *log)
{
    struct disk_traffic disk = {{NO_ID, NO_ID}, .time_ns = UNKNOWN};
    double values[3];

    while (next_numbers(log, values, COUNT_OF(values))) {
        if (known(disk.time_ns) && log->blocks.time_ns > disk.time_ns)
            advance_disk(log, &disk, log->blocks.time_ns);
        disk.time_ns = log->blocks.time_ns;
        memcpy(disk.rates, values, sizeof(disk.rates));
    }
    if (known(disk.time_ns))
        advance_disk(log, &disk, disk.time_ns + NS_PER_S);
    if (disk.series[0] == NO_ID)
        writer_warn(&log->run->writer, "The disk log is all zeros, as BitBake wrote it for most "
                                       "disks before 2025, so the host's disk traffic is unknown.");
}

static void write_network(struct run *run, int64_t time_ns, const double *total)
{
    blocks_write_host(run, METRIC_NET_RECEIVED, time_ns, total[0]);
    blocks_write_host(run, METRIC_NET_SENT, time_ns, total[1]);
}

/* The changes are added up, since the totals jump when an interface comes or goes. */
static void read_network(struct system_log *log)
{
    int64_t time_ns = UNKNOWN;
    double values[4], total[2] = {0};

    for (const char *name; (name = next_named_numbers(log, values, COUNT_OF(values)));) {
        if (log->blocks.time_ns > time_ns)
            write_network(log->run, known_or(time_ns, log->blocks.time_ns - NS_PER_S), total);
        time_ns = log->blocks.time_ns;
        for (int i = 0; i < 2 && strcmp(name, "lo") != 0; i++)
            total[i] += fmax(values[2 + i], 0);
    }
    if (known(time_ns))
        write_network(log->run, time_ns, total);
}

/* In a container one file system has two names, which show the same figure from the start. */
static void read_space(struct system_log *log)
{
    struct run_writer *out = &log->run->writer;
    struct map series_by_name = {0}, first_values = {0};
    double used;

    for (const char *name; (name = next_named_numbers(log, &used, 1));) {
        uint64_t key = hash_bytes(name, strlen(name));
        uint64_t value_key = hash_bytes(&used, sizeof(used)) ^ (uint64_t)log->blocks.count;

        if (!map_find(&series_by_name, key)) {
            uint32_t series = NO_ID, host = blocks_host(log->run, NULL, 0);
            if (!map_find(&first_values, value_key))
                series = writer_series(out, writer_track(out, TRACK_DISK, host, name, UNKNOWN),
                                       METRIC_DISK_SPACE_USED);
            if (!map_put(&series_by_name, key, series) || !map_put(&first_values, value_key, 1))
                out->out_of_memory = true;
        }
        if (log->blocks.time_ns > log->blocks.previous_ns)
            writer_sample(out, (uint32_t)map_get(&series_by_name, key, NO_ID), log->blocks.time_ns,
                          used);
    }
    map_free(&series_by_name);
    map_free(&first_values);
}

int build_read_log(struct build *build, enum build_file kind, struct input *in, struct run *run,
                   struct error *err)
{
    struct system_log log = {blocks_of(in, NS_PER_S, run), run, err};

    switch (kind) {
    case BUILD_FILE_CPU:
        read_cpu(&log);
        break;
    case BUILD_FILE_DISK:
        read_disk(&log);
        break;
    case BUILD_FILE_MEMORY:
        read_memory(&log);
        break;
    case BUILD_FILE_SPACE:
        read_space(&log);
        break;
    case BUILD_FILE_NETWORK:
        read_network(&log);
        break;
    case BUILD_FILE_PRESSURE_CPU:
        read_pressure(&log, METRIC_PRESSURE_CPU);
        break;
    case BUILD_FILE_PRESSURE_IO:
        read_pressure(&log, METRIC_PRESSURE_IO);
        break;
    default:
        read_pressure(&log, METRIC_PRESSURE_MEMORY);
    }
    if (log.blocks.count > 0) {
        if (!build->first_sample_ns || log.blocks.first_ns < build->first_sample_ns)
            build->first_sample_ns = log.blocks.first_ns;
        build->last_sample_ns = MAX(build->last_sample_ns, log.blocks.time_ns);
    }
    return blocks_close(&log.blocks);
}
