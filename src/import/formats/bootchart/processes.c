/* The two process logs: copies of /proc/PID/stat, and bootchart2's taskstats. */
#include <string.h>

#include "base/parse.h"
#include "import/formats/bootchart/capture.h"
#include "import/text/numbers.h"

#define MOST_RSS_BYTES (INT64_C(1) << 42)

enum {
    PAGE_BYTES = 4096, /* no capture states it */
};

struct process_sample {
    const char *name;
    size_t name_size;
    char state;
    int64_t pid, parent_pid, start_ticks;
    int64_t cpu_ns, io_delay_ns, rss_bytes;
};

/* Fields are numbered as in proc(5). */
static bool parse_ps_line(const char *text, struct process_sample *out)
{
    const char *close = strrchr(text, ')');
    int64_t ticks[2], pages;

    if (!scan_int(&text, &out->pid) || text[0] != ' ' || text[1] != '(' || !close ||
        close[1] != ' ' || !close[2])
        return false;
    out->name = text + 2;
    out->name_size = (size_t)(close - out->name);
    out->state = close[2];
    text = close + 3;
    if (!scan_int(&text, &out->parent_pid))
        return false;
    scan_skip_words(&text, 9); /* 5 to 13 */
    if (scan_ints(&text, ticks, 2) != 2)
        return false;
    scan_skip_words(&text, 6); /* 16 to 21 */
    if (!scan_int(&text, &out->start_ticks))
        return false;
    scan_skip_words(&text, 1);
    return scan_int(&text, &pages) && number_scale(MAX(pages, 0), PAGE_BYTES, &out->rss_bytes) &&
           number_scale(known_sum(ticks[0], ticks[1]), TICK_NS, &out->cpu_ns);
}

/* The name can hold blanks, so the three counters are taken from the right. */
static bool parse_taskstats_line(const char *text, size_t length, struct process_sample *out)
{
    const char *counters = text + length;
    int64_t values[3];

    if (!scan_int(&text, &out->pid) || !scan_int(&text, &out->parent_pid) || *text++ != ' ')
        return false;
    for (int blanks = 0; blanks < 3; blanks += *counters == ' ')
        if (--counters < text)
            return false;
    out->name = text;
    out->name_size = (size_t)(counters - text);
    out->start_ticks = out->rss_bytes = UNKNOWN;
    return scan_ints(&counters, values, 3) == 3 && !*counters &&
           number_scale(values[0], 1, &out->cpu_ns) &&
           number_scale(known_sum(values[1], values[2]), 1, &out->io_delay_ns);
}

static bool keep_latest(struct sparse_series *series)
{
    bool kept = series->latest_kept || series->readings.count == 0 ||
                readings_append(&series->readings, series->latest);

    series->latest_kept = true;
    return kept;
}

/* False if memory ran out. */
static bool observe(struct boot_process *process, enum process_series which, int64_t time_ns,
                    double value)
{
    struct sparse_series *series = &process->series[which];
    bool is_counter = which == PROCESS_CPU || which == PROCESS_IO_DELAY;
    bool changed = series->readings.count == 0 || value != series->latest.value;

    if (changed && is_counter && !keep_latest(series))
        return false;
    series->latest_kept = changed || (series->latest_kept && time_ns == series->latest.time_ns);
    series->latest = (struct point){time_ns, value};
    return !changed || readings_append(&series->readings, series->latest);
}

static struct boot_process *add_process(struct boot_capture *capture,
                                        const struct block_reader *blocks,
                                        const struct process_sample *seen, uint64_t *latest)
{
    struct boot_process process = {.pid = seen->pid,
                                   .parent_pid = seen->parent_pid,
                                   .start_ticks = seen->start_ticks,
                                   .start_ns = blocks->time_ns,
                                   .first_block = blocks->count,
                                   .peak_rss_bytes = UNKNOWN,
                                   .earlier = (uint32_t)*latest,
                                   .task = NO_ID};
    int64_t start_ns;

    /* Some captures count their stamps from the start of logging, and this from the boot. */
    if (number_scale(seen->start_ticks, TICK_NS, &start_ns))
        process.start_ns = MIN(process.start_ns, start_ns);
    if (!ARRAY_PUSH(&capture->processes, process))
        return NULL;
    *latest = capture->processes.count - 1;
    return &capture->processes.items[*latest];
}

static int find_process(struct boot_capture *capture, const struct block_reader *blocks,
                        const struct process_sample *seen, struct boot_process **out,
                        struct error *err)
{
    uint64_t *latest = map_ensure(&capture->process_by_pid, (uint64_t)seen->pid, NO_ID);
    struct boot_process *process;
    int rc = 0;

    if (!latest)
        return error_no_memory(err);
    if (*latest != NO_ID && capture->processes.items[*latest].start_ticks == seen->start_ticks) {
        process = &capture->processes.items[*latest];
    } else {
        rc = job_count(blocks->lines.in->job, PROCESS_SERIES_COUNT, err);
        process = add_process(capture, blocks, seen, latest);
    }
    if (process && (!process->name || strncmp(process->name, seen->name, seen->name_size) != 0 ||
                    process->name[strnlen(process->name, seen->name_size)]))
        process->name = pool_add(&capture->texts, seen->name, seen->name_size);
    *out = process;
    return process && process->name ? rc : error_no_memory(err);
}

static void leave_out_impossible(const struct boot_process *process, struct block_reader *blocks,
                                 struct process_sample *seen)
{
    int64_t cpu_ns = known(seen->start_ticks) ? process->cpu_ns : process->stated_cpu_ns;
    bool leaps = process->last_block > 0 &&
                 (seen->cpu_ns - cpu_ns) / MOST_CORES >
                     blocks->time_ns - process->seen_ns + LATEST_COPY_TICKS * TICK_NS;

    if (leaps || seen->rss_bytes > MOST_RSS_BYTES)
        lines_skip(&blocks->lines, "no more CPU time and memory than a machine has");
    seen->cpu_ns = leaps ? cpu_ns : seen->cpu_ns;
    seen->rss_bytes = seen->rss_bytes > MOST_RSS_BYTES ? UNKNOWN : seen->rss_bytes;
}

static bool note_ps(struct boot_process *process, const struct block_reader *blocks,
                    const struct process_sample *seen)
{
    int64_t now_ns = blocks->time_ns;

    /* What a process of the first block has used is from before the log. */
    if (process->last_block == 0 && (process->start_ns < now_ns || blocks->count > 1) &&
        !observe(process, PROCESS_CPU, process->start_ns, 0))
        return false;
    if (process->last_block > 0 && blocks->follows_pause &&
        !observe(process, PROCESS_RSS, process->seen_ns, NAN))
        return false;
    process->cpu_ns = MAX(process->cpu_ns, seen->cpu_ns);
    process->peak_rss_bytes = MAX(process->peak_rss_bytes, seen->rss_bytes);
    return observe(process, PROCESS_CPU, now_ns, (double)process->cpu_ns) &&
           observe(process, PROCESS_STATE, now_ns, seen->state == 't' ? 'T' : seen->state) &&
           observe(process, PROCESS_RSS, now_ns, known_to_double(seen->rss_bytes));
}

static bool observe_counters(struct boot_process *process, int64_t time_ns)
{
    return observe(process, PROCESS_CPU, time_ns, (double)process->cpu_ns) &&
           observe(process, PROCESS_IO_DELAY, time_ns, (double)process->io_delay_ns);
}

/*
 * A process is listed only when it has changed, so it slept until the block before. Its counters
 * are sums over live threads, and fall when one ends.
 */
static bool note_taskstats(struct boot_process *process, const struct block_reader *blocks,
                           const struct process_sample *seen)
{
    int64_t ran_ns = MAX(seen->cpu_ns - process->stated_cpu_ns, 0);
    int64_t waited_ns = MAX(seen->io_delay_ns - process->stated_io_delay_ns, 0);
    int64_t since_ns = blocks->previous_ns;
    bool kept = true;

    if (process->last_block == 0)
        process->start_ns = known_or(since_ns, blocks->time_ns);
    else if (process->seen_ns < since_ns)
        kept = observe(process, PROCESS_STATE, process->seen_ns, 'S');
    if (known(since_ns) && process->last_block != blocks->count) {
        int active = ran_ns >= waited_ns ? 'R' : 'D';
        kept = kept && observe_counters(process, since_ns) &&
               observe(process, PROCESS_STATE, since_ns, ran_ns || waited_ns ? active : 'S');
    }
    process->stated_cpu_ns = seen->cpu_ns;
    process->stated_io_delay_ns = seen->io_delay_ns;
    process->cpu_ns = known_sum(process->cpu_ns, ran_ns);
    process->io_delay_ns = known_sum(process->io_delay_ns, waited_ns);
    return kept && observe_counters(process, blocks->time_ns);
}

static int read_log(struct boot_capture *capture, struct input *in, struct run *run, bool is_ps,
                    struct error *err)
{
    struct block_reader blocks = blocks_of(in, TICK_NS, run);
    struct line_reader *lines = &blocks.lines;
    int64_t last_listing = 0;

    while (blocks_next(&blocks, err)) {
        struct boot_process *process;
        struct process_sample seen;

        if (is_ps ? !parse_ps_line(lines->text, &seen)
                  : !parse_taskstats_line(lines->text, lines->length, &seen)) {
            lines_skip(lines, is_ps ? "a line of /proc/PID/stat"
                                    : "a pid, a parent, a name and three counters");
            continue;
        }
        lines->status = find_process(capture, &blocks, &seen, &process, err);
        if (lines->status < 0)
            break;
        leave_out_impossible(process, &blocks, &seen);
        if (!(is_ps ? note_ps : note_taskstats)(process, &blocks, &seen))
            lines->status = error_no_memory(err);
        process->seen_ns = blocks.time_ns;
        process->last_block = last_listing = blocks.count;
    }
    if (is_ps)
        capture->last_whole_block = last_listing - (blocks.cut && last_listing == blocks.count);
    ARRAY_EACH(process, &capture->processes)
        for (int i = 0; i < PROCESS_SERIES_COUNT; i++)
            if (!keep_latest(&process->series[i]))
                lines->status = error_no_memory(err);
    return boot_close_log(&blocks, &capture->process_span);
}

int boot_read_ps(struct boot_capture *capture, struct input *in, struct run *run, struct error *err)
{
    return read_log(capture, in, run, true, err);
}

int boot_read_taskstats(struct boot_capture *capture, struct input *in, struct run *run,
                        struct error *err)
{
    return read_log(capture, in, run, false, err);
}
