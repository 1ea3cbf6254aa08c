/* Chrome's trace JSON: finds the events and the facts around them among the tokens. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "import/importer.h"
#include "import/numbers.h"
#include "import/trace/chrome_event.h"

/* What the outermost object's current key holds. */
enum section {
    SECTION_EVENTS,
    SECTION_SYSTEM_EVENTS, /* Fuchsia's: an object with a list of events */
    SECTION_DEVICES,       /* PyTorch's: a list of objects */
    SECTION_FACTS,         /* a value, or an object of them */
};

enum field {
    FIELD_NONE,
    FIELD_PHASE,
    FIELD_NAME,
    FIELD_CATEGORY,
    FIELD_PID,
    FIELD_TID,
    FIELD_ID,
    FIELD_TIME,
    FIELD_DURATION,
    FIELD_THREAD_DURATION,
    FIELD_ARGUMENTS,
    FIELD_DEVICE_MEMORY,
};

struct chrome_reader {
    struct json_reader json; /* first, so that the handler can find the rest */
    struct trace trace;
    struct run_writer *out;
    struct error *err;
    enum section section;
    size_t event_depth; /* of the objects that are events; SIZE_MAX outside such a list */
    struct buffer fact_key;
    bool has_events, is_export;

    struct chrome_event event;
    enum field field;
    int64_t device_memory_bytes;
    int64_t event_count, skipped_count, first_skipped;
};

static bool recognizes(const void *head, size_t size)
{
    const char *text = (const char *)head + strspn(head, " \t\n");
    const char *second = *text ? text + 1 + strspn(text + 1, " \t\n") : text;

    if (*text == '[')
        return *second == '{' ? strstr(second, "\"ph\"") != NULL : strncmp(second, "]", 1) == 0;
    /* In a long file the events may come later than the head reaches. */
    return *text == '{' && *second == '"' &&
           (strstr(second, "\"traceEvents\"") || strstr(second, "\"systemTraceEvents\"") ||
            size > IMPORT_HEAD_BYTES / 3);
}

static enum field field_of(struct json_text key)
{
    switch (key.size) {
    case 2:
        return json_is(key, "ph")   ? FIELD_PHASE
               : json_is(key, "ts") ? FIELD_TIME
               : json_is(key, "id") ? FIELD_ID
                                    : FIELD_NONE;
    case 3:
        if (json_is(key, "pid") || json_is(key, "tid"))
            return key.bytes[0] == 'p' ? FIELD_PID : FIELD_TID;
        if (json_is(key, "id2"))
            return FIELD_ID;
        return json_is(key, "cat")   ? FIELD_CATEGORY
               : json_is(key, "dur") ? FIELD_DURATION
                                     : FIELD_NONE;
    case 4:
        if (json_is(key, "tdur"))
            return FIELD_THREAD_DURATION;
        return json_is(key, "name")   ? FIELD_NAME
               : json_is(key, "args") ? FIELD_ARGUMENTS
                                      : FIELD_NONE;
    default:
        return json_is(key, "totalGlobalMem") ? FIELD_DEVICE_MEMORY : FIELD_NONE;
    }
}

static struct trace_id id_of(struct trace *trace, struct json_text text)
{
    struct trace_id id = {UNKNOWN, NULL};

    if (text.size > 0 && !number_parse_fixed(text.bytes, text.size, 0, &id.number))
        id.text = trace_text(trace, text.bytes, text.size);
    return id;
}

static void set_field(struct chrome_reader *reader, struct json_text text)
{
    struct chrome_event *event = &reader->event;
    struct trace *trace = &reader->trace;

    switch (reader->field) {
    case FIELD_PHASE:
        event->phase = (char)(text.size == 1 ? text.bytes[0] : 0);
        break;
    case FIELD_NAME:
        event->name = trace_text(trace, text.bytes, text.size);
        break;
    case FIELD_CATEGORY:
        event->category = text.size ? trace_text(trace, text.bytes, text.size) : NULL;
        break;
    case FIELD_PID:
        event->pid = id_of(trace, text);
        break;
    case FIELD_TID:
        event->tid = id_of(trace, text);
        break;
    case FIELD_ID:
        event->id = id_of(trace, text);
        break;
    case FIELD_TIME:
        number_parse_fixed(text.bytes, text.size, 3, &event->time_ns);
        break;
    case FIELD_DURATION:
        number_parse_fixed(text.bytes, text.size, 3, &event->duration_ns);
        break;
    case FIELD_THREAD_DURATION:
        number_parse_fixed(text.bytes, text.size, 3, &event->thread_duration_ns);
        break;
    case FIELD_DEVICE_MEMORY:
        number_parse_fixed(text.bytes, text.size, 0, &reader->device_memory_bytes);
        break;
    default:
        break;
    }
}

static void begin_event(struct chrome_reader *reader)
{
    struct chrome_event *event = &reader->event;

    event->phase = 0;
    event->name = event->category = NULL;
    event->pid = event->tid = event->id = trace_number(UNKNOWN);
    event->time_ns = event->duration_ns = event->thread_duration_ns = UNKNOWN;
    event->arguments.count = 0;
    buffer_clear(&event->texts);
    reader->device_memory_bytes = UNKNOWN;
    reader->field = FIELD_NONE;
}

static void skip_event(struct chrome_reader *reader)
{
    if (reader->skipped_count++ == 0)
        reader->first_skipped = reader->event_count;
}

static int end_event(struct chrome_reader *reader)
{
    const struct chrome_event *event = &reader->event;
    struct trace *trace = &reader->trace;

    if (event->texts.failed)
        return error_no_memory(reader->err);
    if (reader->section == SECTION_EVENTS) {
        reader->event_count++;
        /* Some writers close their list with an empty object, to get round the last comma. */
        if (!chrome_add_event(trace, event) &&
            (event->phase || event->name || known(event->time_ns)))
            skip_event(reader);
    } else if (reader->section == SECTION_DEVICES) {
        uint32_t gpu = trace_owner(trace, true, event->id);
        if (gpu != NO_ID) {
            trace->owners.items[gpu].name = event->name;
            trace->owners.items[gpu].memory_bytes = reader->device_memory_bytes;
        }
    } else if (event->phase == 'p') {
        trace_name_process(trace, event->pid, event->name);
    } else if (event->phase == 't') {
        trace_name_thread(trace, event->pid, event->tid, event->name);
    }
    return trace_count_event(trace, reader->err);
}

static size_t store_text(struct chrome_event *event, struct json_text text)
{
    size_t offset = event->texts.size;

    buffer_append(&event->texts, text.bytes, text.size);
    buffer_putc(&event->texts, '\0');
    return offset;
}

/* `level` is 0 for the keys and values of `args`, and 1 for the items of a list among them. */
static int on_argument(struct chrome_reader *reader, enum json_token token, struct json_text text,
                       size_t level)
{
    struct chrome_event *event = &reader->event;

    if (token == JSON_KEY) {
        reader->is_export |= json_is(text, "runchart_id");
        reader->json.skip = event->phase == 'X' && !reader->is_export && !chrome_span_uses(text);
        if (reader->json.skip)
            return 0;
        size_t key = store_text(event, text);
        if (!ARRAY_PUSH(&event->arguments, (struct chrome_argument){key, event->texts.size}))
            return error_no_memory(reader->err);
    } else if (token == JSON_OBJECT || token == JSON_ARRAY) {
        reader->json.skip = token == JSON_OBJECT || level > 0 || event->phase == 'C';
    } else if (token != JSON_END && event->arguments.count > 0) {
        store_text(event, text);
        event->arguments.items[event->arguments.count - 1].value_size += text.size + 1;
    }
    return job_check_line(reader->trace.job, event->texts.size, reader->err);
}

/* `level` is 0 for the event's own brackets. */
static int on_event_token(struct chrome_reader *reader, enum json_token token,
                          struct json_text text, size_t level)
{
    if (level >= 2 && reader->field == FIELD_ARGUMENTS)
        return on_argument(reader, token, text, level - 2);
    if (level == 0 && token == JSON_END)
        return end_event(reader);
    if (level == 0 && token == JSON_OBJECT) {
        begin_event(reader);
    } else if (level == 0) {
        reader->json.skip = token == JSON_ARRAY;
        reader->event_count++;
        skip_event(reader);
    } else if (token == JSON_KEY && level == 1) {
        reader->field = field_of(text);
        reader->json.skip = reader->field == FIELD_NONE;
    } else if (token == JSON_STRING || token == JSON_NUMBER) {
        set_field(reader, text);
    }
    return 0;
}

static void add_fact(struct chrome_reader *reader, struct json_text value)
{
    struct trace *trace = &reader->trace;
    const struct {
        const char *key;
        int decimals; /* that make it nanoseconds */
        int64_t *ns;
    } times[] = {
        {"baseTimeNanoseconds", 0, &trace->epoch_ns}, {"beginningOfTime", 3, &trace->epoch_ns},
        {"profile_start_ts", 6, &trace->epoch_ns},    {"runchart_start", 3, &trace->start_ns},
        {"runchart_end", 3, &trace->end_ns},
    };
    static const char *const facts[][2] = {
        {"traceName", FACT_TITLE}, {"title", FACT_TITLE},    {"rank", "rank"},
        {"backend", "backend"},    {"build_id", "build_id"}, {"bazel_version", "bazel_version"},
    };
    const char *key = buffer_text(&reader->fact_key);

    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (strcmp(key, times[i].key) == 0)
            number_parse_fixed(value.bytes, value.size, times[i].decimals, times[i].ns);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (strcmp(key, facts[i][0]) == 0)
            writer_fact(reader->out, NO_ID, facts[i][1], "%.*s", (int)MIN(value.size, 4096),
                        value.bytes);
    if (strcmp(key, "host_name") == 0)
        trace->host_name = trace_text(trace, value.bytes, value.size);
    reader->is_export |= strcmp(key, "runchart") == 0;
}

static enum section section_of(struct json_text key)
{
    if (json_is(key, "traceEvents"))
        return SECTION_EVENTS;
    if (json_is(key, "systemTraceEvents"))
        return SECTION_SYSTEM_EVENTS;
    if (json_is(key, "deviceProperties") || json_is(key, "computeProperties"))
        return SECTION_DEVICES;
    return SECTION_FACTS;
}

static void on_outer_token(struct chrome_reader *reader, enum json_token token,
                           struct json_text text, size_t depth)
{
    reader->event_depth = SIZE_MAX;
    if (depth == 0 && token == JSON_ARRAY)
        reader->section = SECTION_EVENTS;
    if (token == JSON_KEY) {
        reader->section = depth == 1 ? section_of(text) : reader->section;
        buffer_clear(&reader->fact_key);
        buffer_append(&reader->fact_key, text.bytes, text.size);
    } else if (token == JSON_ARRAY && reader->section != SECTION_FACTS) {
        reader->event_depth = depth + 1;
        reader->has_events |= reader->section != SECTION_DEVICES;
    } else if (token == JSON_ARRAY || token == JSON_OBJECT) {
        reader->json.skip = token == JSON_ARRAY || depth >= 2;
    } else if (token == JSON_STRING || token == JSON_NUMBER) {
        add_fact(reader, text);
    }
}

static int on_token(struct json_reader *json, enum json_token token, struct json_text text,
                    size_t depth)
{
    struct chrome_reader *reader = (struct chrome_reader *)json;

    if (depth >= reader->event_depth)
        return on_event_token(reader, token, text, depth - reader->event_depth);
    on_outer_token(reader, token, text, depth);
    return 0;
}

static int read_trace(struct input *in, struct run_writer *out, struct error *err)
{
    struct chrome_reader reader = {.json.on_token = on_token,
                                   .trace = trace_new(in->job),
                                   .out = out,
                                   .err = err,
                                   .section = SECTION_FACTS,
                                   .event_depth = SIZE_MAX};
    int rc = json_read(in, &reader.json, err);

    if (rc == 0 && !reader.has_events)
        rc = error_set(
            err, -EINVAL,
            "offset %" PRId64
            ": expected a list of trace events, or a key \"traceEvents\", before the JSON %s",
            in->offset, in->job->cut ? "is cut off" : "ends");
    if (rc == 0 && reader.skipped_count > 0 && reader.skipped_count == reader.event_count)
        rc = error_set(err, -EINVAL, "event 1: expected an object with \"ph\" and \"ts\"");
    if (rc == 0 && reader.skipped_count > 0)
        job_warn(in->job,
                 "Skipped %s of the events in %s, first event %" PRId64
                 ": expected an object with \"ph\" and \"ts\".",
                 units_count(reader.skipped_count).text, in->name, reader.first_skipped);
    if (rc == 0)
        rc = trace_write(&reader.trace, out, err);
    ARRAY_FREE(&reader.event.arguments);
    buffer_free(&reader.event.texts);
    buffer_free(&reader.fact_key);
    trace_release(&reader.trace);
    return rc;
}

const struct importer chrome_importer = {"chrome", recognizes, read_trace};
