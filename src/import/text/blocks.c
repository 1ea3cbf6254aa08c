#include "import/text/blocks.h"

#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/units.h"
#include "import/text/numbers.h"

#define DAY_NS (86400 * NS_PER_S)
#define YEAR_NS (365 * DAY_NS)
#define DISORDER_NS (2 * NS_PER_S) /* a stamp may be this far outside its neighbours' */
#define MOST_MEMORY_KIB 0x1p36
#define SHORTEST_PAUSE_NS (60 * NS_PER_S)

enum {
    PAUSE_STEPS = 20, /* a pause is this many times the steps on both its sides */
    LONGEST_BLOCK_BYTES = 1 << 20,
    /* Without an empty line before it, a number further ahead is the tail of a torn line. */
    LARGEST_UNANNOUNCED_STEP = 300
};

struct block_reader blocks_of(struct input *in, int64_t unit_ns, struct run *run)
{
    return (struct block_reader){.lines = lines_of(in),
                                 .unit_ns = unit_ns,
                                 .time_ns = UNKNOWN,
                                 .previous_ns = UNKNOWN,
                                 .first_ns = UNKNOWN,
                                 .run = run,
                                 .first_series = run->series.count};
}

static size_t count_words(const char *text)
{
    size_t count = 0;

    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t"), count++)
        text += strcspn(text, " \t");
    return count;
}

/* The first line of only digits that follows an empty one, as a number; or UNKNOWN. */
static int64_t find_stamp(const char *at, const char *end)
{
    bool after_empty = false;

    for (const char *stop; (stop = memchr(at, '\n', (size_t)(end - at))); at = stop + 1) {
        const char *word = at + strspn(at, " \t\r");
        size_t digits = strspn(word, "0123456789");
        int64_t stamp;

        if (after_empty && word + digits + strspn(word + digits, " \t\r") == stop &&
            number_parse_fixed(word, digits, 0, &stamp))
            return stamp;
        after_empty = word == stop;
    }
    return UNKNOWN;
}

/* UNKNOWN if the current block is the last. */
static int64_t next_time_ns(struct block_reader *blocks, struct error *err)
{
    for (size_t wanted = 256; wanted <= LONGEST_BLOCK_BYTES; wanted *= 4) {
        const char *bytes;
        ssize_t size = input_peek(blocks->lines.in, wanted, &bytes, err);
        int64_t time_ns;

        if (size < 0)
            blocks->lines.status = (int)size;
        if (size > 0 && number_scale(find_stamp(bytes, bytes + size), blocks->unit_ns, &time_ns))
            return time_ns + blocks->shift_ns;
        if (size < (ssize_t)wanted)
            break;
    }
    return UNKNOWN;
}

/* A clock that was set stays so, unlike a stamp that was lost or garbled. */
static bool is_stray(int64_t before_ns, int64_t time_ns, int64_t after_ns)
{
    if (!known(before_ns))
        return after_ns > 0 && llabs(after_ns - time_ns) > DAY_NS;
    if (!known(after_ns))
        return time_ns < before_ns - DISORDER_NS || time_ns > before_ns + DAY_NS;
    return after_ns >= before_ns &&
           (time_ns < before_ns - DISORDER_NS || time_ns > after_ns + DISORDER_NS);
}

static void end_gauges(const struct block_reader *blocks)
{
    struct run *run = blocks->run;

    for (size_t id = blocks->first_series; id < run->series.count; id++)
        if (run->series.items[id].about.kind == METRIC_GAUGE)
            writer_sample(&run->writer, (uint32_t)id, blocks->time_ns, NAN);
}

/* For a stamp that is not just after the one before. Returns the block's time, or UNKNOWN. */
static int64_t examine_stamp(struct block_reader *blocks, int64_t time_ns, struct error *err)
{
    int64_t after_ns = next_time_ns(blocks, err);

    if (is_stray(blocks->time_ns, time_ns, after_ns))
        return UNKNOWN;
    if (blocks->count == 0)
        return time_ns;
    int64_t step_ns = time_ns - blocks->time_ns;
    int64_t around_ns = MAX(blocks->time_ns - known_or(blocks->previous_ns, blocks->time_ns),
                            known_or(after_ns, time_ns) - time_ns);

    blocks->follows_pause =
        step_ns > SHORTEST_PAUSE_NS && around_ns > 0 && step_ns / PAUSE_STEPS > around_ns;
    if (blocks->follows_pause)
        end_gauges(blocks);
    if (blocks->follows_pause && step_ns <= YEAR_NS)
        blocks->pause_ns += step_ns;
    /* Stamps in seconds are dates, which must stay on the clock of the build's other files. */
    bool is_uptime = blocks->unit_ns < NS_PER_S;

    blocks->has_jumped |= step_ns < -DISORDER_NS || step_ns > YEAR_NS;
    if (!is_uptime || step_ns <= YEAR_NS || !blocks->follows_pause)
        return time_ns;
    blocks->shift_ns += around_ns - step_ns;
    return blocks->time_ns + around_ns;
}

static bool begin_block(struct block_reader *blocks, struct error *err)
{
    int64_t stamp, time_ns;

    if (!parse_int(blocks->lines.text, &stamp))
        return false;
    time_ns = number_scale(stamp, blocks->unit_ns, &time_ns) ? time_ns + blocks->shift_ns : UNKNOWN;
    if (blocks->count > 0 && !blocks->after_empty &&
        (time_ns < blocks->time_ns ||
         time_ns - blocks->time_ns > LARGEST_UNANNOUNCED_STEP * blocks->unit_ns))
        return false;
    blocks->follows_pause = false;
    if (known(time_ns) && (blocks->count == 0 || llabs(time_ns - blocks->time_ns) > DISORDER_NS))
        time_ns = examine_stamp(blocks, time_ns, err);
    blocks->in_stray = !known(time_ns);
    blocks->stray_count += blocks->in_stray;
    if (blocks->in_stray)
        return true;
    blocks->previous_ns = blocks->time_ns;
    blocks->time_ns = MAX(blocks->time_ns, time_ns);
    blocks->first_ns = known_or(blocks->first_ns, time_ns);
    blocks->closing_words = blocks->words;
    blocks->count++;
    return true;
}

bool blocks_next(struct block_reader *blocks, struct error *err)
{
    struct line_reader *lines = &blocks->lines;

    while (lines_next(lines, err)) {
        if (lines->length == 0) {
            blocks->after_empty = true;
            continue;
        }
        bool is_stamp = lines->terminated && begin_block(blocks, err);

        blocks->after_empty = false;
        if (is_stamp || blocks->in_stray)
            continue;
        /* Counting words is slow, and only the line that closes a block matters. */
        const char *next = "";
        if (!lines->terminated || input_peek(lines->in, 2, &next, NULL) < 2 || *next == '\n' ||
            *next == '\r')
            blocks->words = count_words(lines->text);
        /* An editor may have dropped the last line's ending; then the line has all its words. */
        blocks->cut = !lines->terminated && blocks->words != blocks->closing_words;
        if (blocks->count > 0 && !blocks->cut)
            return true;
        lines_skip(lines, "a time");
    }
    return false;
}

int blocks_close(struct block_reader *blocks)
{
    const struct input *in = blocks->lines.in;

    if (blocks->stray_count > 0)
        job_warn(in->job, "Left out %s of the samples in %s, whose time is impossible.",
                 units_count(blocks->stray_count).text, in->name);
    if (blocks->has_jumped)
        job_warn(in->job, "The clock of %s jumps, so the times around that are not exact.",
                 in->name);
    if (blocks->pause_ns > 0)
        job_warn(in->job, "%s pauses for %s, and its readings do not hold for that time.", in->name,
                 units_duration(blocks->pause_ns).text);
    return lines_close(&blocks->lines);
}

const char *blocks_first_line(const char *head)
{
    int64_t stamp;

    if (!scan_int(&head, &stamp) || head[strspn(head, " \t")] != '\n')
        return NULL;
    return head + strspn(head, " \t\n");
}

void blocks_write_host(struct run *run, enum metric metric, int64_t time_ns, double value)
{
    uint32_t host = blocks_host(run, NULL, 0);
    const struct run_series *series = run_series(run, host, metric);
    uint32_t id =
        series ? (uint32_t)(series - run->series.items) : writer_series(&run->writer, host, metric);

    writer_sample(&run->writer, id, time_ns, value);
}

void blocks_write_memory(struct block_reader *blocks, int64_t time_ns,
                         const struct host_memory *memory)
{
    struct run *run = blocks->run;
    double cached = memory->buffers + memory->cached;
    double available = isnan(memory->available) ? memory->free + cached : memory->available;
    uint32_t host = blocks_host(run, NULL, 0);

    if (available < 0 || available > 2 * memory->total || memory->total > MOST_MEMORY_KIB) {
        lines_skip(&blocks->lines, "amounts of memory that a machine can have");
        return;
    }
    if (!run_fact(run, host, FACT_MEMORY_BYTES))
        writer_fact(&run->writer, host, FACT_MEMORY_BYTES, "%.0f", memory->total * KIB);
    blocks_write_host(run, METRIC_HOST_MEMORY_USED, time_ns, (memory->total - available) * KIB);
    blocks_write_host(run, METRIC_HOST_MEMORY_CACHED, time_ns, cached * KIB);
    blocks_write_host(run, METRIC_HOST_SWAP_USED, time_ns,
                      (memory->swap_total - memory->swap_free) * KIB);
}

uint32_t blocks_host(struct run *run, const char *name, size_t name_size)
{
    uint32_t host = run_find_track(run, TRACK_HOST, 0);

    if (host == NO_ID)
        host = writer_track(&run->writer, TRACK_HOST, NO_ID, "", UNKNOWN);
    /* The file that names the host may come after those with its readings. */
    const char *copy = name ? pool_add(&run->texts, name, name_size) : NULL;
    if (copy && host != NO_ID)
        run->tracks.items[host].name = copy;
    return host;
}
