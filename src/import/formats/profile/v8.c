/* The .cpuprofile of Node.js and Chrome, also in the old layout whose nodes nest under "head". */
#include <string.h>

#include "base/clock.h"
#include "import/formats/profile/profiles.h"
#include "import/formats/profile/v8_samples.h"
#include "import/text/json_fields.h"
#include "import/text/numbers.h"

enum field {
    NODE = 1,
    ID,
    PARENT,
    HIT_COUNT,
    CHILD,
    FUNCTION,
    URL,
    LINE,
    CALL_FRAME,
    HEAD,
    START,
    END,
    SAMPLE,
    DELTA,
    TIMESTAMP,
    FIELD_COUNT
};

static const char *const paths[FIELD_COUNT] = {
    [NODE] = ".nodes[]",
    [ID] = ".nodes[].id",
    [PARENT] = ".nodes[].parent",
    [HIT_COUNT] = ".nodes[].hitCount",
    [CHILD] = ".nodes[].children[]",
    [FUNCTION] = ".nodes[].functionName",
    [URL] = ".nodes[].url",
    [LINE] = ".nodes[].lineNumber",
    [CALL_FRAME] = ".nodes[].callFrame",
    [HEAD] = ".head",
    [START] = ".startTime",
    [END] = ".endTime",
    [SAMPLE] = ".samples[]",
    [DELTA] = ".timeDeltas[]",
    [TIMESTAMP] = ".timestamps[]",
};

static const uint8_t same_as[FIELD_COUNT] = {[CALL_FRAME] = NODE, [HEAD] = NODE, [CHILD] = NODE};

struct open_node {
    struct v8_call call;
    int64_t id, parent_id;
    size_t first_child;
};

struct reader {
    struct stack_sink *sink;
    struct v8_samples v8;
    ARRAY(struct open_node) open;
    ARRAY(int64_t) child_ids; /* of the open nodes */
    int64_t unnumbered;
    double start, end;
    int64_t stamp_ns; /* the latest, in the old layout; the first is taken to be the start */
    bool is_old;
    struct error *err;
};

static bool recognizes(const void *head, size_t size UNUSED)
{
    if (json_head_has_key(head, "traceEvents"))
        return false;
    return json_head_has_key(head, "timeDeltas") ||
           ((json_head_has_key(head, "nodes") || json_head_has_key(head, "head")) &&
            strstr(head, "\"functionName\"")) ||
           (json_head_has_key(head, "samples") && json_head_has_key(head, "endTime"));
}

static int add_child(struct reader *reader, int64_t id)
{
    return ARRAY_PUSH(&reader->child_ids, id) ? job_count(reader->sink->in->job, 1, reader->err)
                                              : error_no_memory(reader->err);
}

static int close_node(struct reader *reader)
{
    struct open_node node = reader->open.items[--reader->open.count];
    int64_t id = known_or(node.id, --reader->unnumbered);

    if (reader->is_old && known(node.call.line))
        node.call.line--;
    int rc = v8_add_call(&reader->v8, id, &node.call, reader->err);

    if (rc == 0 && known(node.parent_id))
        rc = v8_add_child(&reader->v8, node.parent_id, id, reader->err);
    while (rc == 0 && reader->child_ids.count > node.first_child)
        rc = v8_add_child(&reader->v8, id, reader->child_ids.items[--reader->child_ids.count],
                          reader->err);
    return rc == 0 && reader->open.count > 0 ? add_child(reader, id) : rc;
}

static int read_node(struct reader *reader, int field, enum json_token token, int64_t number)
{
    struct open_node blank = {
        {NULL, NULL, UNKNOWN, UNKNOWN}, UNKNOWN, UNKNOWN, reader->child_ids.count};

    reader->is_old |= field == HEAD;
    if (token == JSON_OBJECT || token == JSON_ARRAY)
        return ARRAY_PUSH(&reader->open, blank) ? 0 : error_no_memory(reader->err);
    if (token == JSON_END)
        return close_node(reader);
    return field == CHILD && known(number) ? add_child(reader, number) : 0;
}

static void describe_node(struct reader *reader, int field, struct json_text text, int64_t number)
{
    struct open_node *node = &reader->open.items[reader->open.count - 1];

    if (field == FUNCTION || field == URL)
        *(field == URL ? &node->call.url : &node->call.function) =
            sink_keep_bytes(reader->sink, text.bytes, text.size);
    else if (field == ID || field == PARENT)
        *(field == ID ? &node->id : &node->parent_id) = number;
    else if (field == LINE || field == HIT_COUNT)
        *(field == LINE ? &node->call.line : &node->call.hit_count) = number;
}

static int read_time(struct reader *reader, int field, struct json_text text)
{
    int64_t ns = UNKNOWN;

    number_parse_fixed(text.bytes, text.size, 3, &ns);
    if (field == DELTA || !known(ns))
        return v8_add_delta(&reader->v8, ns, reader->err);
    int64_t delta_ns = ns - known_or(reader->stamp_ns, ns);

    reader->stamp_ns = ns;
    return v8_add_delta(&reader->v8, delta_ns, reader->err);
}

static int on_field(void *context, int field, enum json_token token, struct json_text text)
{
    struct reader *reader = context;

    if (field == DELTA || field == TIMESTAMP)
        return read_time(reader, field, text);
    double number = json_number(token, text);

    if (field == SAMPLE)
        return v8_add_sample(&reader->v8, known_from_double(number), reader->err);
    if (field == NODE || field == HEAD || field == CHILD)
        return read_node(reader, field, token, known_from_double(number));
    if (field == START || field == END)
        *(field == START ? &reader->start : &reader->end) = number;
    else if (token == JSON_STRING || token == JSON_NUMBER)
        describe_node(reader, field, text, known_from_double(number));
    return 0;
}

static bool is_far(int64_t apart_ns, int64_t extent_ns)
{
    return apart_ns > 60 * NS_PER_S && apart_ns / 10 > extent_ns;
}

/* V8 samples all the time, even when idle, so a start or end far from every sample is wrong. */
static int64_t believed_length_ns(struct reader *reader, int64_t stated_ns)
{
    int64_t *deltas_ns = reader->v8.deltas_ns.items, extent_ns = 0, length_ns = stated_ns;

    if (reader->v8.deltas_ns.count < 2 || isnan(reader->end - reader->start))
        return stated_ns;
    for (size_t i = 1; i < reader->v8.deltas_ns.count; i++)
        if (deltas_ns[i] > -V8_LONGEST_DELTA_NS && deltas_ns[i] < V8_LONGEST_DELTA_NS)
            extent_ns = known_sum(extent_ns, deltas_ns[i]);
    if (is_far(deltas_ns[0], extent_ns) && stated_ns > deltas_ns[0]) {
        length_ns -= deltas_ns[0];
        deltas_ns[0] = 0;
    }
    if (length_ns < 0 || is_far(length_ns, extent_ns))
        length_ns = UNKNOWN;
    if (length_ns != stated_ns || !known(length_ns))
        job_warn(reader->sink->in->job, "Left out the impossible start or end time of %s.",
                 reader->sink->in->name);
    return length_ns;
}

static int write_profile(struct reader *reader)
{
    double unit_ns = (double)(reader->is_old ? NS_PER_S : NS_PER_US);
    struct outcome outcome = outcome_blank();
    int64_t stated_ns = sink_time_ns(reader->end - reader->start, unit_ns);
    struct v8_span span = {0, believed_length_ns(reader, stated_ns)};

    if (span.end_ns > 0) {
        outcome.start_ns = 0;
        outcome.end_ns = span.end_ns;
        writer_outcome(reader->sink->out, &outcome);
    }
    return v8_write_samples(&reader->v8, span, reader->err);
}

static int v8_read(struct stack_sink *sink, struct error *err)
{
    struct reader reader = {.sink = sink,
                            .v8 = {sink->in, sink->out},
                            .start = NAN,
                            .end = NAN,
                            .stamp_ns = UNKNOWN,
                            .err = err};
    struct json_fields fields = {paths, FIELD_COUNT, on_field, &reader, same_as};
    int rc = json_read_fields(sink->in, &fields, err);

    if (rc == 0)
        rc = write_profile(&reader);
    v8_samples_release(&reader.v8);
    ARRAY_FREE(&reader.open);
    ARRAY_FREE(&reader.child_ids);
    return rc;
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(v8_read, in, out, err);
}

const struct importer v8_importer = {"v8-cpuprofile", recognizes, import};
