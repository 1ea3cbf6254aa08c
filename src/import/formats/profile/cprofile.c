/*
 * The files of Python's cProfile and pstats: a marshalled dictionary from (file, line, name) to
 * (primitive calls, calls, own seconds, whole seconds, callers).
 */
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "import/formats/profile/call_graph.h"
#include "import/formats/profile/marshal.h"

struct reader {
    struct stack_sink *sink;
    struct marshal file;
    calls_array calls;
    size_t frame_count;
    int64_t impossible_count;
    struct buffer module;
};

/* A dictionary whose first key is a tuple of three that begins with a text. */
static bool recognizes(const void *head, size_t size)
{
    const uint8_t *bytes = head;

    if (size < 8 || (bytes[0] & 0x7f) != '{' || bytes[2] != 3)
        return false;
    if ((bytes[1] & 0x7f) == ')')
        return (bytes[3] & 0x7f) && strchr("zZaAutr", bytes[3] & 0x7f);
    return (bytes[1] & 0x7f) == '(' && memcmp(bytes + 3, "\0\0\0", 3) == 0 && (bytes[6] & 0x7f) &&
           strchr("aAuts", bytes[6] & 0x7f);
}

static double number_at(const struct reader *reader, struct marshal_value tuple, size_t index)
{
    struct marshal_value value = marshal_member(&reader->file, tuple, index);

    return value.type == MARSHAL_NUMBER ? value.number : NAN;
}

/* The line is where the function begins, which tells those of one name apart. */
static uint32_t frame_of(struct reader *reader, struct marshal_value key)
{
    struct marshal_value file = marshal_member(&reader->file, key, 0);
    struct marshal_value name = marshal_member(&reader->file, key, 2);

    if (file.type != MARSHAL_TEXT || name.type != MARSHAL_TEXT)
        return NO_ID;
    bool is_built_in = strcmp(file.text, "~") == 0 || !*file.text;

    buffer_clear(&reader->module);
    buffer_printf(&reader->module, "%s:%.0f", file.text, number_at(reader, key, 1));
    uint32_t frame = writer_frame(reader->sink->out, name.text,
                                  is_built_in ? NULL : buffer_text(&reader->module));
    reader->frame_count = MAX(reader->frame_count, frame + 1U);
    return frame;
}

/* Where a caller has only a count, as from the `profile` module, it gets that share of the time. */
static struct calls calls_by(const struct reader *reader, struct marshal_value figures,
                             const struct calls *all)
{
    if (figures.type != MARSHAL_NUMBER)
        return (struct calls){.count = sink_time_ns(number_at(reader, figures, 0), 1),
                              .self_ns = sink_time_ns(number_at(reader, figures, 2), NS_PER_S),
                              .inclusive_ns =
                                  sink_time_ns(number_at(reader, figures, 3), NS_PER_S)};
    double share = figures.number / (double)all->count;

    return (struct calls){.count = sink_time_ns(figures.number, 1),
                          .self_ns = sink_time_ns(share, (double)all->self_ns),
                          .inclusive_ns = sink_time_ns(share, (double)all->inclusive_ns)};
}

static int add_calls(struct reader *reader, struct calls calls, struct error *err)
{
    return ARRAY_PUSH(&reader->calls, calls) ? job_count(reader->sink->in->job, 1, err)
                                             : error_no_memory(err);
}

static int read_function(struct reader *reader, struct marshal_value key,
                         struct marshal_value figures, struct error *err)
{
    struct marshal_value callers = marshal_member(&reader->file, figures, 4);
    /* A sampler that writes this format gives -1 for the calls, which it cannot count. */
    struct calls all = {NO_ID, frame_of(reader, key),
                        MAX(sink_time_ns(number_at(reader, figures, 1), 1), 0),
                        sink_time_ns(number_at(reader, figures, 2), NS_PER_S),
                        MAX(sink_time_ns(number_at(reader, figures, 3), NS_PER_S), 0)};
    struct calls rest = all;
    int rc = 0;

    if (all.callee == NO_ID || all.self_ns < 0) {
        reader->impossible_count++;
        return 0;
    }
    for (size_t i = 0; rc == 0 && callers.type == MARSHAL_DICT && i + 1 < callers.count; i += 2) {
        struct calls calls = calls_by(reader, marshal_member(&reader->file, callers, i + 1), &all);

        calls.caller = frame_of(reader, marshal_member(&reader->file, callers, i));
        calls.callee = all.callee;
        rest.count -= calls.count = CLAMP(calls.count, 0, rest.count);
        rest.self_ns -= calls.self_ns = CLAMP(calls.self_ns, 0, rest.self_ns);
        calls.inclusive_ns = MAX(calls.inclusive_ns, 0);
        rest.inclusive_ns -= MIN(calls.inclusive_ns, rest.inclusive_ns);
        rc = add_calls(reader, calls, err);
    }
    /* What rounding leaves over is no call from outside. */
    bool has_rest = rest.count > 0 || rest.self_ns > NS_PER_US || callers.count < 2;

    if (rest.count > 0 && rest.inclusive_ns == 0)
        rest.inclusive_ns = all.inclusive_ns;
    return rc == 0 && has_rest ? add_calls(reader, rest, err) : rc;
}

static int cprofile_read(struct stack_sink *sink, struct error *err)
{
    struct reader reader = {.sink = sink};
    int rc = marshal_read_dict(sink->in, &reader.file, err);
    struct marshal_value root = reader.file.root;

    for (size_t i = 0; rc == 0 && i + 1 < root.count; i += 2)
        rc = read_function(&reader, marshal_member(&reader.file, root, i),
                           marshal_member(&reader.file, root, i + 1), err);
    marshal_free(&reader.file);
    if (rc == 0)
        rc = call_graph_write(&reader.calls, reader.frame_count, sink, err);
    if (reader.calls.count > 0)
        writer_warn(sink->out, "cProfile knows only each function's direct callers, so the stacks "
                               "above those, and inclusive shares, are estimates.");
    if (reader.impossible_count > 0)
        job_warn(sink->in->job, "Left out %s of the functions in %s, whose figures are impossible.",
                 units_count(reader.impossible_count).text, sink->in->name);
    ARRAY_FREE(&reader.calls);
    buffer_free(&reader.module);
    return rc;
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(cprofile_read, in, out, err);
}

const struct importer cprofile_importer = {"cprofile", recognizes, import, IMPORTER_BINARY};
