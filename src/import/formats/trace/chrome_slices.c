/*
 * Parses a long list of events on several threads. Where one event ends is only guessed, but a
 * slice counts only if it, and every slice before it, has parsed as whole events.
 */
#include <ctype.h>
#include <pthread.h>

#include "import/formats/trace/chrome_batch.h"

struct slice {
    const char *bytes;
    size_t size;
    struct chrome_batch *batch;
    pthread_t thread;
    bool on_thread, whole;
};

static const char *expect(const char *at, const char *end, char wanted)
{
    while (at && at < end && isspace((unsigned char)*at))
        at++;
    return at && at < end && *at == wanted ? at + 1 : NULL;
}

/* The size up to the last "}" that a comma and another object follow; or 0. */
static size_t guess_end(const char *bytes, size_t size)
{
    for (size_t at = size; at > 0; at--)
        if (bytes[at - 1] == '}' &&
            expect(expect(bytes + at, bytes + size, ','), bytes + size, '{'))
            return at;
    return 0;
}

static int on_token(struct json_reader *json, enum json_token token, struct json_text text,
                    size_t depth)
{
    return depth == 0
               ? -EINVAL
               : chrome_batch_take((struct chrome_batch *)json, token, text, depth - 1, NULL);
}

static void *parse_slice(void *context)
{
    struct slice *slice = context;
    /* On this thread's stack, it shares no cache line with another thread's. */
    struct chrome_batch batch = *slice->batch;

    batch.json = (struct json_reader){.on_token = on_token};
    chrome_batch_clear(&batch);
    slice->whole = json_read_items(slice->bytes, slice->size, batch.job, &batch.json);
    *slice->batch = batch;
    return NULL;
}

ssize_t chrome_read_slices(struct input *in, struct chrome_batch *batches, size_t count,
                           struct error *err)
{
    struct slice slices[CHROME_MOST_THREADS] = {0};
    const char *bytes;
    ssize_t available = input_peek(in, count * CHROME_SLICE_BYTES, &bytes, err);
    size_t used = 0, filled = 0;

    if (available < 0)
        return available;
    for (size_t i = 0; i < count; i++) {
        struct slice *slice = &slices[i];

        slice->bytes = bytes + used;
        slice->size = guess_end(slice->bytes, MIN((size_t)available - used, CHROME_SLICE_BYTES));
        slice->batch = &batches[i];
        used += slice->size;
        slice->on_thread =
            i + 1 < count && pthread_create(&slice->thread, NULL, parse_slice, slice) == 0;
        if (!slice->on_thread)
            parse_slice(slice);
    }
    for (size_t i = 0; i < count; i++)
        if (slices[i].on_thread)
            pthread_join(slices[i].thread, NULL);
    for (; filled < count && slices[filled].whole; filled++)
        input_skip(in, slices[filled].size);
    return (ssize_t)filled;
}
