/* Samples the machine: CPU, memory, disks, network and pressure. What cannot be read has no series.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"
#include "record/host/disks.h"
#include "record/host/network.h"
#include "record/os/usage.h"

/* The kernel counts CPU time in hundredths of a second, so a shorter interval shows only noise. */
#define FAST_NS (45 * NS_PER_MS)
#define SLOW_NS (450 * NS_PER_MS)

enum {
    STAT,
    MEMINFO,
    DISKSTATS,
    NETWORK,
    PRESSURE,
    FILES = PRESSURE + 3
};
enum {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    STEAL,
    CPU_COLUMNS
};

struct host {
    struct session *session;
    int fds[FILES], sys;
    struct buffer text;
    struct disks disks;
    struct network network;
    uint32_t series[METRIC_COUNT];
    struct point open_percent[METRIC_COUNT]; /* the end and value of a percentage's last interval */
    int64_t fast_ns, slow_ns;                /* of the last readings, or UNKNOWN */
    int64_t cpu[CPU_COLUMNS], cpu_ns;
    int64_t stalled_us[3];
};

static const char *read_text(struct host *host, int file)
{
    bool read = host->fds[file] >= 0 && file_reread_all(host->fds[file], &host->text) == 0;

    return read ? buffer_text(&host->text) : "";
}

static void put(struct host *host, enum metric metric, int64_t time_ns, double value)
{
    if (host->series[metric] == NO_ID && !isnan(value))
        host->series[metric] = writer_series(host->session->out, host->session->host_track, metric);
    writer_sample(host->session->out, host->series[metric], time_ns, value);
}

static void put_percent(struct host *host, enum metric metric, int64_t from_ns, int64_t to_ns,
                        double value)
{
    put(host, metric, from_ns, value);
    host->open_percent[metric] = (struct point){to_ns, value};
}

static void sample_cpu(struct host *host, int64_t now_ns)
{
    int64_t ticks[CPU_COLUMNS] = {0}, change[CPU_COLUMNS], total = 0;
    char line[512];
    const char *at = line + strlen("cpu ");

    if (file_reread(host->fds[STAT], line, sizeof(line)) <= 0 || !text_starts_with(line, "cpu ") ||
        scan_ints(&at, ticks, CPU_COLUMNS) <= IDLE)
        return;
    for (int i = 0; i < CPU_COLUMNS; i++)
        total += change[i] = CLAMP(ticks[i] - host->cpu[i], 0, INT64_C(1) << 56);
    if (known(host->cpu_ns) && total == 0)
        return;
    if (known(host->cpu_ns)) {
        int64_t kernel = change[SYSTEM] + change[IRQ] + change[SOFTIRQ];
        int64_t parts[] = {change[USER] + change[NICE] + kernel, kernel, change[IOWAIT],
                           change[STEAL]};
        for (int i = 0; i < (int)COUNT_OF(parts); i++)
            put_percent(host, METRIC_HOST_CPU_BUSY + i, host->cpu_ns, now_ns,
                        host_percent(parts[i], total));
    }
    memcpy(host->cpu, ticks, sizeof(ticks));
    host->cpu_ns = now_ns;
}

static double bytes_of(const char *meminfo, const char *key)
{
    int64_t kibibytes;

    return scan_keyed_int(meminfo, key, &kibibytes) ? (double)kibibytes * 1024 : NAN;
}

static void sample_memory(struct host *host, int64_t now_ns, bool slow)
{
    char text[4096];

    file_reread(host->fds[MEMINFO], text, sizeof(text));
    put(host, METRIC_HOST_MEMORY_USED, now_ns,
        bytes_of(text, "MemTotal:") - bytes_of(text, "MemAvailable:"));
    if (!slow)
        return;
    put(host, METRIC_HOST_MEMORY_CACHED, now_ns,
        bytes_of(text, "Cached:") + bytes_of(text, "Buffers:"));
    put(host, METRIC_HOST_SWAP_USED, now_ns,
        bytes_of(text, "SwapTotal:") - bytes_of(text, "SwapFree:"));
}

static void sample_pressure(struct host *host, int64_t now_ns)
{
    for (int i = 0; i < 3; i++) {
        char text[256];
        int64_t stalled_us;

        file_reread(host->fds[PRESSURE + i], text, sizeof(text));
        const char *at = strstr(text, "total=");
        if (!at || !(at += strlen("total="), scan_int(&at, &stalled_us)))
            continue;
        if (known(host->slow_ns) && now_ns > host->slow_ns)
            put_percent(host, METRIC_PRESSURE_CPU + i, host->slow_ns, now_ns,
                        host_percent(stalled_us - host->stalled_us[i],
                                     (now_ns - host->slow_ns) / NS_PER_US));
        host->stalled_us[i] = stalled_us;
    }
}

static void sample_network(struct host *host, int64_t now_ns)
{
    if (!network_sample(&host->network, host->sys, read_text(host, NETWORK)))
        return;
    put(host, METRIC_NET_RECEIVED, now_ns, (double)host->network.bytes[NETWORK_RECEIVED]);
    put(host, METRIC_NET_SENT, now_ns, (double)host->network.bytes[NETWORK_SENT]);
}

static void host_tick(void *state, int64_t now_ns)
{
    struct host *host = state;
    bool always = !known(host->fast_ns) || known(host->session->end_ns);
    bool slow = always || now_ns - host->slow_ns >= SLOW_NS;

    if (!always && now_ns - host->fast_ns < FAST_NS)
        return;
    sample_cpu(host, now_ns);
    disks_sample(&host->disks, host->session, host->sys, read_text(host, DISKSTATS), now_ns);
    sample_memory(host, now_ns, slow);
    host->fast_ns = now_ns;
    if (slow) {
        sample_pressure(host, now_ns);
        sample_network(host, now_ns);
        host->slow_ns = now_ns;
    }
}

/* A reading holds until the next, so the last interval needs one at its end. */
static void host_stop(void *state)
{
    struct host *host = state;

    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (host->open_percent[metric].time_ns != 0)
            put(host, metric, host->open_percent[metric].time_ns, host->open_percent[metric].value);
    disks_stop(&host->disks, host->session);
}

static void describe_host(struct host *host)
{
    struct session *session = host->session;
    double memory_bytes = bytes_of(read_text(host, MEMINFO), "MemTotal:");
    int cpus = 0;

    for (const char *at = read_text(host, STAT); (at = strstr(at, "\ncpu")); at++)
        cpus++;
    if (cpus > 0)
        writer_fact(session->out, session->host_track, FACT_CPUS, "%d", cpus);
    if (!isnan(memory_bytes))
        writer_fact(session->out, session->host_track, FACT_MEMORY_BYTES, "%.0f", memory_bytes);
}

static int host_open(struct session *session, void **state, struct error *err)
{
    static const char *const paths[FILES] = {"stat",           "meminfo",      "diskstats",
                                             "net/dev",        "pressure/cpu", "pressure/io",
                                             "pressure/memory"};
    struct host *host = calloc(1, sizeof(*host));

    if (!host)
        return error_no_memory(err);
    *state = host;
    host->session = session;
    host->fast_ns = host->slow_ns = host->cpu_ns = UNKNOWN;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        host->series[metric] = NO_ID;
    int proc = open(session->options->proc_root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; i < FILES; i++)
        host->fds[i] = openat(proc, paths[i], O_RDONLY | O_CLOEXEC);
    file_close(&proc);
    host->sys = open(session->options->sys_root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    describe_host(host);
    return 0;
}

static void host_close(void *state)
{
    struct host *host = state;

    for (int i = 0; i < FILES; i++)
        file_close(&host->fds[i]);
    file_close(&host->sys);
    buffer_free(&host->text);
    disks_free(&host->disks);
    network_free(&host->network);
    free(host);
}

const struct source host_source = {
    .name = "host",
    .open = host_open,
    .tick = host_tick,
    .stop = host_stop,
    .close = host_close,
};
