#include "import/source/input.h"

#include <string.h>

enum {
    CHUNK_BYTES = 64 * 1024
};

struct input input_through(const struct input *outer, struct byte_source source)
{
    return (struct input){.name = outer->name,
                          .is_operand = outer->is_operand,
                          .file = outer->file,
                          .job = outer->job,
                          .source = source};
}

void input_release(struct input *in)
{
    buffer_free(&in->ahead);
}

/* Every byte passes through here, so no importer can miss the limits on size and counts. */
static ssize_t pull(struct input *in, void *bytes, size_t size, struct error *err)
{
    ssize_t got = in->ended ? 0 : in->source.read(in->source.context, bytes, size, err);

    if (got <= 0) {
        in->ended = got == 0;
        return got;
    }
    in->pulled_bytes += got;
    int rc = job_check_size(in->job, in->pulled_bytes, err);
    if (rc == 0)
        rc = job_count(in->job, 0, err);
    if (rc == 0 && in->job->on_bytes)
        rc = in->job->on_bytes(in->job->on_bytes_context, bytes, (size_t)got, err);
    return rc < 0 ? rc : got;
}

ssize_t input_peek(struct input *in, size_t wanted, const char **bytes, struct error *err)
{
    struct buffer *ahead = &in->ahead;

    while (ahead->size - in->ahead_taken < wanted && !in->ended) {
        if (in->ahead_taken) {
            ahead->size -= in->ahead_taken;
            memmove(ahead->data, ahead->data + in->ahead_taken, ahead->size);
            in->ahead_taken = 0;
        }
        if (!buffer_reserve(ahead, CHUNK_BYTES))
            return error_no_memory(err);
        ssize_t got = pull(in, ahead->data + ahead->size, CHUNK_BYTES, err);
        if (got < 0)
            return got;
        ahead->size += (size_t)got;
    }
    *bytes = ahead->data ? ahead->data + in->ahead_taken : "";
    return (ssize_t)(ahead->size - in->ahead_taken);
}

void input_skip(struct input *in, size_t size)
{
    in->ahead_taken += size;
    in->offset += (int64_t)size;
}

ssize_t input_read(struct input *in, void *bytes, size_t size, struct error *err)
{
    size_t done = 0;

    while (done < size) {
        char *to = (char *)bytes + done;
        ssize_t got;

        if (in->ahead.size == in->ahead_taken && size - done >= CHUNK_BYTES / 4) {
            got = pull(in, to, size - done, err);
            in->offset += MAX(got, 0);
        } else {
            const char *from;
            got = input_peek(in, 1, &from, err);
            if (got > 0) {
                got = (ssize_t)MIN((size_t)got, size - done);
                memcpy(to, from, (size_t)got);
                input_skip(in, (size_t)got);
            }
        }
        if (got < 0)
            return got;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

int input_read_all(struct input *in, struct buffer *out, struct error *err)
{
    for (;;) {
        if (!buffer_reserve(out, CHUNK_BYTES))
            return error_no_memory(err);
        ssize_t got = input_read(in, out->data + out->size, CHUNK_BYTES, err);
        if (got <= 0)
            return (int)got;
        out->size += (size_t)got;
        if (job_check_size(in->job, 8 * (int64_t)out->size, err) < 0)
            return error_prefix(err, -EFBIG, "this format is read whole, and counts eightfold");
    }
}

static ssize_t read_as_source(void *context, void *bytes, size_t size, struct error *err)
{
    return input_read(context, bytes, size, err);
}

static int check_count(void *context, struct error *err)
{
    return job_count(((struct input *)context)->job, 0, err);
}

struct byte_source input_as_source(struct input *in)
{
    return (struct byte_source){read_as_source, in, check_count};
}

static ssize_t read_memory(void *context, void *bytes, size_t size, struct error *err UNUSED)
{
    struct byte_reader *rest = context;

    size = MIN(size, (size_t)(rest->end - rest->at));
    if (size > 0) {
        memcpy(bytes, rest->at, size);
        rest->at += size;
    }
    return (ssize_t)size;
}

struct byte_source input_source_of(struct byte_reader *bytes)
{
    return (struct byte_source){read_memory, bytes};
}

void input_mark_cut(struct input *in)
{
    if (!in->job->cut)
        job_warn(in->job, "%s is cut off; this is what comes before the cut.", in->name);
    in->job->cut = true;
}
