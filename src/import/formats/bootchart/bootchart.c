/* Bootchart captures, from the shell script, BusyBox, Android and bootchart2. */
#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "base/text.h"
#include "import/formats/bootchart/capture.h"
#include "import/text/numbers.h"

static const struct {
    const char *name;
    boot_log_reader *read;
} logs[LOG_KIND_COUNT] = {
    [LOG_HEADER] = {"header", boot_read_header},
    [LOG_STAT] = {"proc_stat.log", boot_read_stat},
    [LOG_DISKSTATS] = {"proc_diskstats.log", boot_read_diskstats},
    [LOG_MEMINFO] = {"proc_meminfo.log", boot_read_meminfo},
    [LOG_NETDEV] = {"proc_netdev.log", boot_read_netdev},
    [LOG_PS] = {"proc_ps.log", boot_read_ps},
    [LOG_TASKSTATS] = {"taskstats.log", boot_read_taskstats},
    [LOG_PACCT] = {"kernel_pacct", boot_read_pacct},
    [LOG_PATERNITY] = {"paternity.log", boot_read_paternity},
    [LOG_CMDLINE] = {"cmdline2.log", boot_read_cmdline},
    [LOG_DMESG] = {"dmesg", boot_read_dmesg},
};

static enum log_kind classify_content(const char *head)
{
    const char *line = blocks_first_line(head);
    int64_t numbers[11];

    if (!line)
        return text_starts_with(head, "version = ") && strstr(head, "\ntitle = Boot chart")
                   ? LOG_HEADER
                   : LOG_NONE;
    if (text_starts_with(line, "cpu "))
        return LOG_STAT;
    if (text_starts_with(line, "MemTotal:"))
        return LOG_MEMINFO;
    if (text_starts_with(line, "Inter-|"))
        return LOG_NETDEV;
    size_t leading = scan_ints(&line, numbers, 3);
    if (leading == 1 && text_starts_with(line, " ("))
        return LOG_PS;
    if (leading != 2 || *line != ' ')
        return LOG_NONE;
    scan_skip_words(&line, 1);
    size_t trailing = scan_ints(&line, numbers, COUNT_OF(numbers));
    if (trailing == COUNT_OF(numbers))
        return LOG_DISKSTATS;
    return trailing == 3 ? LOG_TASKSTATS : LOG_NONE;
}

/* The logs without times have no telling content, so for those the name decides. */
static int classify(const char *path, const char *head)
{
    const char *name = text_base_name(path);
    enum log_kind kind = classify_content(head);

    for (int i = LOG_HEADER; kind == LOG_NONE && i < LOG_KIND_COUNT; i++) {
        static const char *const endings[] = {"", ".gz", ".bz2", ".xz", ".zst"};
        size_t length = strlen(logs[i].name);

        for (size_t j = 0; j < COUNT_OF(endings); j++)
            if (strncasecmp(name, logs[i].name, length) == 0 &&
                strcasecmp(name + length, endings[j]) == 0)
                return i;
    }
    return (int)kind;
}

static int add_log(void *state, int kind, struct input *in, struct run *run, struct error *err)
{
    struct boot_capture *capture = state;
    bool lists_processes = kind == LOG_PS || kind == LOG_TASKSTATS;

    if ((capture->kinds_read & 1U << kind) || (lists_processes && capture->processes.count)) {
        job_warn(in->job, "Left out %s: the capture already has such a log.", in->name);
        return 0;
    }
    capture->kinds_read |= 1U << kind;
    return logs[kind].read(capture, in, run, err);
}

int boot_close_log(struct block_reader *blocks, struct log_span *span)
{
    if (blocks->count > span->block_count)
        *span = (struct log_span){blocks->count, blocks->first_ns, blocks->time_ns};
    return blocks_close(blocks);
}

static const struct log_span *main_span(const struct boot_capture *capture)
{
    if (capture->processes.count > 0)
        return &capture->process_span;
    return capture->cpu_span.block_count > 0 ? &capture->cpu_span : &capture->other_span;
}

/* Boot dates are not to be trusted, so captures are ordered by name alone. */
static int64_t start_ns(const void *state)
{
    return main_span(state)->block_count > 0 ? 0 : UNKNOWN;
}

/* How much of the CPU log's load lies in the run: less than all if the process log is shorter. */
static double share_of_load(struct run *run, const struct outcome *span)
{
    const struct run_series *busy =
        run_series(run, blocks_host(run, NULL, 0), METRIC_HOST_CPU_BUSY);
    struct point from = {UNKNOWN, NAN};
    double all = 0, inside = 0;

    if (!busy)
        return 1;
    struct readings_cursor cursor = readings_begin(&busy->readings);
    for (struct point to; readings_next(&cursor, &to); from = to) {
        if (isnan(from.value))
            continue;
        all += from.value * (double)(to.time_ns - from.time_ns);
        inside += from.value *
                  (double)MAX(0, MIN(to.time_ns, span->end_ns) - MAX(from.time_ns, span->start_ns));
    }
    return all > 0 ? inside / all : 1;
}

static int finish(void *state, struct run *run, struct error *err)
{
    enum {
        YEAR_2000_S = 946684800
    };
    struct boot_capture *capture = state;
    struct outcome outcome = outcome_blank();
    int64_t boot_ns;

    outcome.start_ns = main_span(capture)->first_ns;
    outcome.end_ns = main_span(capture)->last_ns;
    if (capture->boot_time_s > YEAR_2000_S &&
        number_scale(capture->boot_time_s, NS_PER_S, &boot_ns))
        outcome.wall_clock_ns = boot_ns + outcome.start_ns;
    if (capture->cpu_span.block_count > 1)
        number_scale(
            known_from_double(known_to_double(capture->busy_ticks) * share_of_load(run, &outcome)),
            TICK_NS, &outcome.cpu_ns);
    writer_outcome(&run->writer, &outcome);
    writer_fact(&run->writer, NO_ID, "uptime_at_start_s", "%.2f", clock_seconds(outcome.start_ns));

    if (capture->processes.count == 0)
        writer_warn(&run->writer, "The capture has no process log, so it lists no processes.");
    if (!(capture->kinds_read & 1U << LOG_STAT))
        writer_warn(&run->writer, "The capture has no proc_stat.log, so CPU load is unknown.");
    if (!(capture->kinds_read & 1U << LOG_DISKSTATS))
        writer_warn(&run->writer,
                    "The capture has no proc_diskstats.log, so disk traffic is unknown.");
    return boot_write_processes(capture, run, err);
}

static void release(void *state)
{
    struct boot_capture *capture = state;

    ARRAY_EACH(process, &capture->processes)
        for (int i = 0; i < PROCESS_SERIES_COUNT; i++)
            readings_free(&process->series[i].readings);
    ARRAY_FREE(&capture->processes);
    ARRAY_FREE(&capture->commands);
    pool_free(&capture->texts);
    map_free(&capture->process_by_pid);
    map_free(&capture->fork_parents);
    map_free(&capture->exit_parents);
    map_free(&capture->wait_statuses);
    map_free(&capture->command_by_pid);
}

static const struct file_set_reader reader = {
    .state_size = sizeof(struct boot_capture),
    .classify = classify,
    .add = add_log,
    .start_ns = start_ns,
    .needs = "log with samples, such as proc_stat.log or proc_ps.log,",
    .finish = finish,
    .release = release,
};

const struct importer bootchart_importer = {.name = "bootchart", .set = &reader};
