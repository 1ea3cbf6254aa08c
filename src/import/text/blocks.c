#include "import/text/blocks.h"

#include <string.h>

#include "base/parse.h"
#include "base/units.h"
#include "import/text/numbers.h"

enum {
    /* Without an empty line before it, a number further ahead is the tail of a torn line. */
    LARGEST_UNANNOUNCED_STEP = 300
};

struct block_reader blocks_of(struct input *in, int64_t unit_ns)
{
    return (struct block_reader){.lines = lines_of(in),
                                 .unit_ns = unit_ns,
                                 .time_ns = UNKNOWN,
                                 .previous_ns = UNKNOWN,
                                 .first_ns = UNKNOWN};
}

static size_t count_words(const char *text)
{
    size_t count = 0;

    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t"), count++)
        text += strcspn(text, " \t");
    return count;
}

static bool begin_block(struct block_reader *blocks)
{
    int64_t stamp, time_ns;

    if (!parse_int(blocks->lines.text, &stamp) || !number_scale(stamp, blocks->unit_ns, &time_ns))
        return false;
    if (blocks->count > 0 && !blocks->after_empty &&
        (time_ns < blocks->time_ns ||
         time_ns - blocks->time_ns > LARGEST_UNANNOUNCED_STEP * blocks->unit_ns))
        return false;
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
        bool is_stamp = lines->terminated && begin_block(blocks);

        blocks->after_empty = false;
        if (is_stamp)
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

void blocks_write_memory(struct run *run, int64_t time_ns, const struct host_memory *memory)
{
    double cached = memory->buffers + memory->cached;
    double available = isnan(memory->available) ? memory->free + cached : memory->available;
    uint32_t host = blocks_host(run, NULL, 0);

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
