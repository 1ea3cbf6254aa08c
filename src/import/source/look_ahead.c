#include "import/source/look_ahead.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "import/source/walk.h"

enum {
    ESTIMATE_EVERY_BYTES = 2 * MIB,
    LONG_LINE_BYTES = 40 * MIB, /* the default limit, counted in two layers, and some */
    PIPE_START_BYTES = 2 * MIB  /* a gigabyte at the default ratio */
};

struct pipe_reader {
    struct look_ahead *ahead;
    struct import_job *job;
};

ssize_t look_ahead_read_pipe(struct look_ahead *ahead, int64_t offset, void *bytes, size_t size)
{
    struct buffer *start = &ahead->pipe_start;
    ssize_t got;

    if ((uint64_t)offset < start->size) {
        size = MIN(size, start->size - (size_t)offset);
        memcpy(bytes, start->data + offset, size);
        return (ssize_t)size;
    }
    do
        got = read(*ahead->pipe, bytes, size);
    while (got < 0 && errno == EINTR);
    if (got > 0 && start->size < PIPE_START_BYTES)
        buffer_append(start, bytes, (size_t)got);
    if (!start->failed)
        return got;
    errno = ENOMEM;
    return -1;
}

/* Ends where the pipe's bytes could no longer be kept for the real reader. */
static ssize_t read_pipe_start(void *context, void *bytes, size_t size, struct error *err)
{
    const struct pipe_reader *reader = context;
    int64_t *offset = &reader->job->stored_bytes;

    if (*offset >= PIPE_START_BYTES)
        return 0;
    ssize_t got = look_ahead_read_pipe(reader->ahead, *offset, bytes, size);
    if (got < 0)
        return error_system(err, "cannot read it");
    *offset += got;
    return got;
}

/* A file that the real walk would pass over does not count, whatever its size. */
static int count_bytes(void *context, struct input *in, struct error *err)
{
    const struct walk *real = context;
    struct stat about;
    const char *bytes;
    ssize_t size;

    if (!real->would_read(real->context, in))
        return 0;
    if (in->fd && fstat(*in->fd, &about) == 0 && about.st_size > in->pulled_bytes) {
        in->job->stored_bytes += about.st_size - in->pulled_bytes;
        in->pulled_bytes = about.st_size;
        return 0;
    }
    while ((size = input_peek(in, 1, &bytes, err)) > 0)
        input_skip(in, (size_t)size);
    return (int)size;
}

/* Zero or -EFBIG: any other fault is for the real walk to find and explain. */
static int walk_again(struct walk *real, struct error *err)
{
    struct import_job job;
    struct walk walk = {.job = &job, .visit = count_bytes, .context = real, .only_counts = true};
    struct pipe_reader reader = {&real->ahead, &job};
    struct input pipe = {.name = real->operand,
                         .is_operand = true,
                         .job = &job,
                         .source = {read_pipe_start, &reader}};

    job_init(&job, &real->job->settings);
    job.settings.progress = NULL;
    int rc =
        real->ahead.pipe ? walk_input(&walk, &pipe, err) : walk_path(&walk, real->operand, err);
    input_release(&pipe);
    walk_release(&walk);
    job_release(&job);
    return rc == -EFBIG ? rc : 0;
}

/* Judges by the latest bytes alone, since the start of a file may be ordinary. */
static bool may_pass_a_limit(struct walk *walk)
{
    const struct import_limits *limits = &walk->job->settings.limits;
    struct look_ahead *ahead = &walk->ahead;
    int64_t unused_bytes = walk->file->pulled_bytes - walk->file->offset;
    int64_t used_bytes = walk->job->stored_bytes - unused_bytes;
    double ratio =
        (double)ahead->recent_bytes / (double)MAX(used_bytes - ahead->stored_used_bytes, 1);

    ahead->stored_used_bytes = used_bytes;
    ahead->recent_bytes = 0;
    return ratio > (double)limits->ratio / 2 ||
           (double)walk->contents_bytes + ratio * (double)walk->file_bytes >
               (double)limits->size_bytes;
}

/* One endless line is cheap to read, and its own limit tells the user more. */
static bool is_in_long_line(const struct look_ahead *ahead, const void *bytes, size_t size)
{
    for (const char *ending = "\n\r,>"; *ending; ending++)
        if (memchr(bytes, *ending, size))
            return false;
    return ahead->recent_bytes < LONG_LINE_BYTES;
}

int look_ahead_on_bytes(void *context, const void *bytes, size_t size, struct error *err)
{
    struct walk *walk = context;
    struct look_ahead *ahead = &walk->ahead;

    ahead->recent_bytes += (int64_t)size;
    if (!ahead->done && walk->file && ahead->recent_bytes >= ESTIMATE_EVERY_BYTES &&
        !is_in_long_line(ahead, bytes, size) && may_pass_a_limit(walk)) {
        ahead->done = true;
        ahead->status = walk_again(walk, &ahead->refusal);
    }
    return ahead->status < 0 ? error_set(err, ahead->status, "%s", ahead->refusal.message) : 0;
}

void look_ahead_release(struct look_ahead *ahead)
{
    buffer_free(&ahead->pipe_start);
    *ahead = (struct look_ahead){0};
}
