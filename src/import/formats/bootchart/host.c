/* The logs that are copies of /proc/stat, /proc/meminfo and /proc/net/dev. */
#include <string.h>

#include "base/parse.h"
#include "base/text.h"
#include "import/formats/bootchart/capture.h"
#include "import/text/numbers.h"

struct cpu_ticks {
    int64_t time_ns;
    double user, system, idle, iowait, steal;
    bool is_pause; /* an interval of which the ticks tell nothing, as when the machine slept */
};

struct cpu_log {
    struct cpu_ticks before;
    ARRAY(struct cpu_ticks) intervals; /* each with its start */
    double total_ticks;
    bool has_leapt; /* the latest counts were further ahead than any machine gets */
};

static bool parse_cpu(const char *text, int64_t time_ns, struct cpu_ticks *out)
{
    int64_t ticks[8] = {0};
    double column[COUNT_OF(ticks)];

    if (scan_ints(&text, ticks, COUNT_OF(ticks)) < 4)
        return false;
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        column[i] = (double)ticks[i];
    *out = (struct cpu_ticks){.time_ns = time_ns,
                              .user = column[0] + column[1],
                              .system = column[2] + column[5] + column[6],
                              .idle = column[3],
                              .iowait = column[4],
                              .steal = column[7]};
    return true;
}

static void write_cpu(struct run *run, int64_t time_ns, const struct cpu_ticks *used, double total)
{
    blocks_write_host(run, METRIC_HOST_CPU_BUSY, time_ns,
                      100 * (used->user + used->system) / total);
    blocks_write_host(run, METRIC_HOST_CPU_SYSTEM, time_ns, 100 * used->system / total);
    blocks_write_host(run, METRIC_HOST_CPU_IOWAIT, time_ns, 100 * used->iowait / total);
    if (used->steal > 0 || run_series(run, blocks_host(run, NULL, 0), METRIC_HOST_CPU_STEAL))
        blocks_write_host(run, METRIC_HOST_CPU_STEAL, time_ns, 100 * used->steal / total);
}

static double total_of(const struct cpu_ticks *ticks)
{
    return ticks->user + ticks->system + ticks->idle + ticks->iowait + ticks->steal;
}

/* An interval without time or without ticks becomes part of the next one. */
static bool advance_cpu(struct cpu_log *log, const struct cpu_ticks *now,
                        struct block_reader *blocks)
{
    const struct cpu_ticks *before = &log->before;
    /* The kernel's idle and iowait counts can fall. */
    struct cpu_ticks used = {.time_ns = before->time_ns,
                             .user = fmax(now->user - before->user, 0),
                             .system = fmax(now->system - before->system, 0),
                             .idle = fmax(now->idle - before->idle, 0),
                             .iowait = fmax(now->iowait - before->iowait, 0),
                             .steal = fmax(now->steal - before->steal, 0)};

    if (known(before->time_ns)) {
        if (now->time_ns == before->time_ns || total_of(&used) == 0)
            return true;
        double elapsed_ticks = (double)(now->time_ns - before->time_ns) / TICK_NS;

        if (total_of(&used) > MOST_CORES * (elapsed_ticks + LATEST_COPY_TICKS)) {
            lines_skip(&blocks->lines, "no more ticks than a machine can count in that time");
            /* Counts that stay so high are the new base. */
            log->before = log->has_leapt ? *now : *before;
            log->has_leapt = true;
            return true;
        }
        used.is_pause = blocks->follows_pause && total_of(&used) < elapsed_ticks / 2;
        if (!ARRAY_PUSH(&log->intervals, used))
            return false;
        log->total_ticks += total_of(&used);
    }
    log->has_leapt = false;
    log->before = *now;
    return true;
}

/* Where the interval begins if the ticks before it are taken as the clock. */
static int64_t time_by_ticks(const struct cpu_log *log, double ticks_before)
{
    int64_t first_ns = log->intervals.items[0].time_ns;
    double share = fmin(ticks_before / log->total_ticks, 1);

    return first_ns + llround(share * (double)(log->before.time_ns - first_ns));
}

/*
 * A busy logger copies /proc/stat well after it has read the time, so the ticks are the better
 * clock, and give the mean that the counters do. They are not if CPUs came or went meanwhile.
 */
static bool ticks_keep_time(const struct cpu_log *log)
{
    double ticks = 0;

    ARRAY_EACH(used, &log->intervals) {
        if (llabs(time_by_ticks(log, ticks) - used->time_ns) > NS_PER_S)
            return false;
        ticks += total_of(used);
    }
    return true;
}

/* Returns the busy ticks. */
static double write_intervals(const struct cpu_log *log, struct run *run)
{
    bool by_ticks = ticks_keep_time(log);
    double ticks = 0, busy = 0;

    ARRAY_EACH(used, &log->intervals) {
        write_cpu(run, by_ticks ? time_by_ticks(log, ticks) : used->time_ns, used,
                  used->is_pause ? NAN : total_of(used));
        ticks += total_of(used);
        busy += used->user + used->system;
    }
    if (log->intervals.count == 0)
        return NAN;
    write_cpu(run, log->before.time_ns, &(struct cpu_ticks){0}, NAN);
    return busy;
}

int boot_read_stat(struct boot_capture *capture, struct input *in, struct run *run,
                   struct error *err)
{
    struct block_reader blocks = blocks_of(in, TICK_NS, run);
    struct cpu_log log = {.before.time_ns = UNKNOWN};
    struct cpu_ticks now;
    int64_t cpus = 0, most_cpus = 0, value;

    while (blocks_next(&blocks, err)) {
        const char *text = blocks.lines.text + strspn(blocks.lines.text, " \t");

        if (text_starts_with(text, "cpu") && text[3] >= '0' && text[3] <= '9') {
            cpus++;
            most_cpus = MAX(most_cpus, cpus);
        } else if (text_starts_with(text, "cpu")) {
            cpus = 0;
            if (!parse_cpu(text + 3, blocks.time_ns, &now))
                lines_skip(&blocks.lines, "four or more counts of ticks after cpu");
            else
                blocks.lines.status = advance_cpu(&log, &now, &blocks) ? job_count(in->job, 1, err)
                                                                       : error_no_memory(err);
        } else if (scan_keyed_int(text, "procs_running", &value)) {
            blocks_write_host(run, METRIC_RUNNING, blocks.time_ns, (double)value);
        } else if (scan_keyed_int(text, "procs_blocked", &value)) {
            blocks_write_host(run, METRIC_BLOCKED, blocks.time_ns, (double)value);
        } else if (*text < 'a' || *text > 'z') {
            lines_skip(&blocks.lines, "a line of /proc/stat");
        } else {
            /* It changes when the clock is set, so the last one is the best. */
            scan_keyed_int(text, "btime", &capture->boot_time_s);
        }
    }
    capture->busy_ticks = known_from_double(write_intervals(&log, run));
    ARRAY_FREE(&log.intervals);
    if (most_cpus > 0)
        writer_fact(&run->writer, blocks_host(run, NULL, 0), FACT_CPUS, "%lld",
                    (long long)most_cpus);
    return boot_close_log(&blocks, &capture->cpu_span);
}

static void write_whole_memory(struct block_reader *blocks, int64_t time_ns,
                               struct host_memory *memory)
{
    if (!isnan(memory->total + memory->free + memory->buffers + memory->cached))
        blocks_write_memory(blocks, time_ns, memory);
    *memory = (struct host_memory){NAN, NAN, NAN, NAN, NAN, NAN, NAN};
}

int boot_read_meminfo(struct boot_capture *capture, struct input *in, struct run *run,
                      struct error *err)
{
    struct block_reader blocks = blocks_of(in, TICK_NS, run);
    struct host_memory memory = {.total = NAN};
    const struct {
        const char *key;
        double *value;
    } fields[] = {
        {"MemTotal:", &memory.total},         {"MemFree:", &memory.free},
        {"MemAvailable:", &memory.available}, {"Buffers:", &memory.buffers},
        {"Cached:", &memory.cached},          {"SwapTotal:", &memory.swap_total},
        {"SwapFree:", &memory.swap_free},
    };
    int64_t block = 0, time_ns = 0, value;

    while (blocks_next(&blocks, err)) {
        if (block != blocks.count)
            write_whole_memory(&blocks, time_ns, &memory);
        block = blocks.count;
        time_ns = blocks.time_ns;
        if (!strchr(blocks.lines.text, ':'))
            lines_skip(&blocks.lines, "a line of /proc/meminfo");
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (scan_keyed_int(blocks.lines.text, fields[i].key, &value))
                *fields[i].value = (double)value;
    }
    write_whole_memory(&blocks, time_ns, &memory);
    return boot_close_log(&blocks, &capture->other_span);
}

struct traffic {
    int64_t time_ns;
    double received, sent;
};

static void write_traffic(struct run *run, struct traffic *traffic)
{
    if (known(traffic->time_ns)) {
        blocks_write_host(run, METRIC_NET_RECEIVED, traffic->time_ns, traffic->received);
        blocks_write_host(run, METRIC_NET_SENT, traffic->time_ns, traffic->sent);
    }
    *traffic = (struct traffic){.time_ns = UNKNOWN};
}

int boot_read_netdev(struct boot_capture *capture, struct input *in, struct run *run,
                     struct error *err)
{
    struct block_reader blocks = blocks_of(in, TICK_NS, run);
    struct traffic traffic = {.time_ns = UNKNOWN};

    while (blocks_next(&blocks, err)) {
        const char *name = blocks.lines.text + strspn(blocks.lines.text, " \t");
        const char *counts = strrchr(name, ':');
        double column[9];

        if (text_starts_with(name, "Inter-|"))
            write_traffic(run, &traffic);
        if (strchr(name, '|') || text_starts_with(name, "lo:"))
            continue;
        counts = counts ? counts + 1 : "";
        if (number_scan_doubles(&counts, column, COUNT_OF(column)) < COUNT_OF(column))
            lines_skip(&blocks.lines, "a line of /proc/net/dev");
        else
            traffic = (struct traffic){blocks.time_ns, traffic.received + column[0],
                                       traffic.sent + column[8]};
    }
    if (!blocks.cut)
        write_traffic(run, &traffic);
    return boot_close_log(&blocks, &capture->other_span);
}
