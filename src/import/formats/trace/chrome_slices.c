/*
 * Parses a long list of events on several threads. Where one event ends is only guessed, but a
 * slice counts only if every slice before it has parsed as whole events.
 */
#include "import/formats/trace/chrome_slices.h"

#include <ctype.h>

#include "import/text/json_items.h"

enum {
    SLICE_BYTES = 256 * 1024,
    SLICES_A_THREAD = 3, /* in a round, so that the thread that adds events can take fewer */
    MOST_SLICES = SLICES_A_THREAD * WORKERS_MOST,
};

struct slice {
    struct work work;
    const char *bytes;
    size_t size, parsed_size, most_depth;
    struct chrome_batch batch;
};

/* The slices of one round are parsed while the events of the round before are added. */
struct chrome_slicer {
    struct workers workers;
    size_t round_size;
    struct slice rounds[2][MOST_SLICES];
};

struct chrome_slicer *chrome_slicer_new(void)
{
    struct chrome_slicer *slicer = calloc(1, sizeof(*slicer));

    if (slicer) {
        workers_open(&slicer->workers);
        slicer->round_size = SLICES_A_THREAD * workers_capacity();
    }
    return slicer;
}

void chrome_slicer_free(struct chrome_slicer *slicer)
{
    if (!slicer)
        return;
    workers_close(&slicer->workers);
    for (size_t round = 0; round < COUNT_OF(slicer->rounds); round++)
        for (size_t i = 0; i < slicer->round_size; i++)
            chrome_batch_release(&slicer->rounds[round][i].batch);
    free(slicer);
}

static const char *expect(const char *at, const char *end, char wanted)
{
    while (at && at < end && isspace((unsigned char)*at))
        at++;
    return at && at < end && *at == wanted ? at + 1 : NULL;
}

/* The size up to the last "}" that a comma and another object follow; or else all of it. */
static size_t guess_end(const char *bytes, size_t size)
{
    for (size_t at = size; at > 0; at--)
        if (bytes[at - 1] == '}' &&
            expect(expect(bytes + at, bytes + size, ','), bytes + size, '{'))
            return at;
    return size;
}

static int on_token(struct json_reader *json, enum json_token token, struct json_text text,
                    size_t depth)
{
    return chrome_batch_take((struct chrome_batch *)json, token, text, depth, NULL);
}

static void parse_slice(void *context)
{
    struct slice *slice = context;
    /* On this thread's stack, it shares no cache line with another thread's. */
    struct chrome_batch batch = slice->batch;

    batch.json = (struct json_reader){.on_token = on_token};
    chrome_batch_clear(&batch);
    slice->parsed_size = json_read_items(slice->bytes, slice->size, slice->most_depth, &batch.json);
    slice->batch = batch;
}

/* Hands what comes next to the workers. Returns the number of slices, or a negative errno. */
static ssize_t begin_round(struct chrome_slicer *slicer, struct slice *slices,
                           const struct chrome_slicing *slicing, struct error *err)
{
    const char *bytes;
    ssize_t available = input_peek(slicing->in, slicer->round_size * SLICE_BYTES, &bytes, err);
    size_t count = 0;

    if (available < 0)
        return available;
    for (size_t left = (size_t)available; left > 0 && count < slicer->round_size; count++) {
        struct slice *slice = &slices[count];

        slice->work = (struct work){parse_slice, slice};
        slice->bytes = bytes;
        slice->size = left < SLICE_BYTES ? left : guess_end(bytes, SLICE_BYTES);
        slice->most_depth = (size_t)slicing->in->job->settings.limits.depth - slicing->depth;
        slice->batch.job = slicing->in->job;
        slice->batch.keeps_all_arguments = slicing->keeps_all_arguments;
        bytes += slice->size;
        left -= slice->size;
        workers_add(&slicer->workers, &slice->work);
    }
    return (ssize_t)count;
}

/* Returns how many slices count. Clears *goes_on unless the next round can expect to get further.
 */
static size_t end_round(struct chrome_slicer *slicer, struct slice *slices, size_t count,
                        struct input *in, bool *goes_on)
{
    size_t good = 0, parsed_size = 0;

    for (size_t i = 0; i < count; i++)
        workers_wait(&slicer->workers, &slices[i].work);
    for (bool is_whole = true; is_whole && good < count; good++) {
        parsed_size += slices[good].parsed_size;
        is_whole = slices[good].parsed_size == slices[good].size;
    }
    input_skip(in, parsed_size);
    *goes_on = parsed_size >= SLICE_BYTES / 2;
    return good;
}

int chrome_read_slices(struct chrome_slicer *slicer, const struct chrome_slicing *slicing,
                       int64_t *retry_offset, struct error *err)
{
    struct slice *parsing = slicer->rounds[0], *parsed = slicer->rounds[1];
    size_t parsed_count = 0;
    int rc = 0;

    for (bool goes_on = true; rc == 0 && (goes_on || parsed_count > 0);) {
        ssize_t count = goes_on ? begin_round(slicer, parsing, slicing, err) : 0;
        struct slice *drained = parsed;

        rc = (int)MIN(count, 0);
        for (size_t i = 0; rc == 0 && i < parsed_count; i++)
            rc = chrome_batch_drain(&parsed[i].batch, slicing->add, slicing->context);
        parsed_count = end_round(slicer, parsing, (size_t)MAX(count, 0), slicing->in, &goes_on);
        parsed = parsing;
        parsing = drained;
    }
    *retry_offset = slicing->in->offset + (int64_t)(slicer->round_size * SLICE_BYTES);
    return rc;
}
