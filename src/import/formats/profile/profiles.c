#include "import/formats/profile/profiles.h"

#include <string.h>

#include "symbols/space.h"

static int run_reader(profile_reader *reader, struct stack_sink sink, struct error *err)
{
    int rc = reader(&sink, err);

    ARRAY_FREE(&sink.frames);
    pool_free(&sink.texts);
    return rc;
}

int profile_import(profile_reader *reader, struct input *in, struct run_writer *out,
                   struct error *err)
{
    return run_reader(reader, (struct stack_sink){.in = in, .out = out}, err);
}

int profile_read_into(profile_reader *reader, struct byte_source source, const char *name,
                      const struct profile_origin *origin, struct run_writer *out,
                      struct error *err)
{
    /* A long run's text is larger than any file that would be imported, and is not kept. */
    static const struct import_settings settings = {.limits.size_bytes = INT64_MAX / 2};
    struct import_job job;
    struct input in = {.name = name, .is_operand = true, .job = &job, .source = source};

    job_init(&job, &settings);
    int rc = run_reader(reader, (struct stack_sink){.in = &in, .out = out, .origin = origin}, err);
    job_write_warnings(&job, out);
    input_release(&in);
    job_release(&job);
    return rc < 0 ? error_prefix(err, rc, "%s", name) : 0;
}

int sink_push(struct stack_sink *sink, uint32_t frame, struct error *err)
{
    if (!ARRAY_PUSH(&sink->frames, frame))
        return error_no_memory(err);
    return job_count(sink->in->job, 1, err);
}

uint32_t sink_take_stack(struct stack_sink *sink)
{
    uint32_t stack = NO_ID;

    if (sink->frames.count == 0)
        return writer_stack(sink->out, NO_ID, writer_frame(sink->out, "[unknown]", NULL));
    job_count(sink->in->job, -(int64_t)sink->frames.count, NULL);
    while (sink->frames.count > 0)
        stack = writer_stack(sink->out, stack, sink->frames.items[--sink->frames.count]);
    return stack;
}

uint32_t sink_empty_stack(struct stack_sink *sink)
{
    return writer_stack(sink->out, NO_ID, writer_frame(sink->out, "(no stack)", NULL));
}

const char *sink_keep_bytes(struct stack_sink *sink, const char *bytes, size_t size)
{
    const char *copy = pool_add(&sink->texts, bytes, size);

    if (!copy)
        sink->out->out_of_memory = true;
    return copy ? copy : "";
}

int64_t sink_time_ns(double time, double unit_ns)
{
    return fabs(time * unit_ns) < (double)TIME_LIMIT_NS ? llround(time * unit_ns) : UNKNOWN;
}

struct stack_sample sink_blank_sample(uint32_t event, uint32_t stack, int64_t count, int64_t period)
{
    struct stack_sample sample = {UNKNOWN, count, 0, stack, event, NO_ID, NULL};

    if (__builtin_mul_overflow(count, period, &sample.weight))
        sample.weight = INT64_MAX;
    return sample;
}

int sink_write(struct stack_sink *sink, int64_t pid, struct stack_sample sample, struct error *err)
{
    if (sink->origin)
        sink->origin->place(sink->origin->context, pid, &sample);
    writer_stack_sample(sink->out, &sample);
    return job_count(sink->in->job, 0, err);
}

void sink_warn_of_symbols(struct stack_sink *sink, const struct symbols *symbols)
{
    if (symbols->missing_path)
        job_warn(sink->in->job,
                 "Some functions are shown as a file and an offset, because that file cannot be "
                 "read here; the first is %s.",
                 symbols->missing_path);
    if (symbols->uncertain_path && !sink->origin)
        job_warn(sink->in->job,
                 "The profile holds addresses, which were named from this machine's files, such as "
                 "%s. The names are wrong if those are not the builds that ran.",
                 symbols->uncertain_path);
}

bool profile_next_line(struct line_reader *lines, struct error *err)
{
    if (!lines_next(lines, err))
        return false;
    if (!strpbrk(lines->text, "\033\xc2"))
        return true;
    lines_cleaned(lines);
    while (lines->length > 0 && lines->text[lines->length - 1] == ' ')
        lines->text[--lines->length] = '\0';
    return true;
}
