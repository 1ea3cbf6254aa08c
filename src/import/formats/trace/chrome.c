/* Chrome's trace JSON: finds the events and the facts around them among the tokens. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "import/formats/importer.h"
#include "import/formats/trace/chrome_damage.h"
#include "import/formats/trace/chrome_samples.h"
#include "import/formats/trace/chrome_slices.h"
#include "import/text/numbers.h"

/* What the outermost object's current key holds. */
enum section {
    SECTION_EVENTS,
    SECTION_SYSTEM_EVENTS, /* Fuchsia's: an object with a list of events */
    SECTION_DEVICES,       /* PyTorch's: a list of objects */
    SECTION_SAMPLES,       /* a list of objects */
    SECTION_FRAMES,        /* an object of them */
    SECTION_FACTS,         /* a value, or an object of them */
};

struct chrome_reader {
    struct chrome_batch batch; /* first, so that the handlers can find the rest */
    struct trace trace;
    struct input *in;
    struct run_writer *out;
    struct error *err;
    enum section section;
    size_t section_depth; /* of the keys beside "traceEvents"; 0 if the outermost value is a list */
    size_t event_depth;   /* of the objects that are events; SIZE_MAX outside such a list */
    struct buffer fact_key;
    bool has_events;
    int64_t event_count, skipped_count, first_skipped;
    struct chrome_samples samples;

    int64_t damage_count, lost_count; /* of places with bad JSON, and of the events among them */
    int64_t resumed_offset;           /* after the latest */
    struct error first_damage;

    struct chrome_slicer *slicer;
    int64_t slicing_offset; /* from where to try slices again */
};

static bool recognizes(const void *head, size_t size)
{
    const char *text = json_skip_remarks(head);
    const char *second = *text ? text + 1 + strspn(text + 1, " \t\n") : text;

    if (*text == '[') {
        second += strspn(second, ", \t\n");
        return *second == '{' ? strstr(second, "\"ph\"") != NULL : strncmp(second, "]", 1) == 0;
    }
    /* In a long file the events may come later than the head reaches. */
    return *text == '{' && *second == '"' &&
           (strstr(second, "\"traceEvents\"") || strstr(second, "\"systemTraceEvents\"") ||
            size > IMPORT_HEAD_BYTES / 3 || chrome_starts_with_event(text, strlen(text)));
}

static int add_event(void *context, const struct chrome_event *event)
{
    struct chrome_reader *reader = context;
    struct trace *trace = &reader->trace;
    int rc = 0;

    if (reader->section == SECTION_FRAMES) {
        struct trace_id id = {UNKNOWN, buffer_text(&reader->fact_key)};

        if (number_parse_fixed(id.text, reader->fact_key.size, 0, &id.number))
            id.text = NULL;
        rc = chrome_add_frame(&reader->samples, id, event, reader->err);
    } else if (reader->section == SECTION_SAMPLES ||
               (reader->section == SECTION_EVENTS && chrome_holds_samples(event))) {
        reader->event_count++;
        rc = chrome_add_samples(&reader->samples, event, reader->err);
    } else if (reader->section == SECTION_EVENTS) {
        /* Some writers close their list with an empty object, to get round the last comma. */
        bool is_empty = !event->phase && !event->name && !known(event->time_ns);

        reader->event_count++;
        if (!is_empty && !chrome_add_event(trace, event) && reader->skipped_count++ == 0)
            reader->first_skipped = reader->event_count;
    } else if (reader->section == SECTION_DEVICES) {
        uint32_t gpu = trace_owner(trace, true, event->id);
        if (gpu != NO_ID) {
            trace->owners.items[gpu].name = event->name;
            trace->owners.items[gpu].memory_bytes = event->device_memory_bytes;
        }
    } else if (event->phase == 'p') {
        trace_name_process(trace, event->pid, event->name);
    } else if (event->phase == 't') {
        trace_name_thread(trace, event->pid, event->tid, event->name);
    }
    return rc < 0 ? rc : trace_count_event(trace, reader->err);
}

static int read_in_slices(struct json_reader *json, struct input *in)
{
    struct chrome_reader *reader = (struct chrome_reader *)json;
    struct chrome_slicing slicing = {in, reader->event_depth, reader->batch.keeps_all_arguments,
                                     add_event, reader};

    if (!reader->slicer && !(reader->slicer = chrome_slicer_new()))
        return error_no_memory(reader->err);
    return chrome_read_slices(reader->slicer, &slicing, &reader->slicing_offset, reader->err);
}

static void add_fact(struct chrome_reader *reader, struct json_text value)
{
    struct trace *trace = &reader->trace;
    const struct {
        const char *key;
        int decimals; /* that make a time nanoseconds */
        int64_t *value;
    } numbers[] = {
        {"baseTimeNanoseconds", 0, &trace->epoch_ns}, {"beginningOfTime", 3, &trace->epoch_ns},
        {"profile_start_ts", 6, &trace->epoch_ns},    {"runchart_start", 3, &trace->start_ns},
        {"runchart_end", 3, &trace->end_ns},          {"rank", 0, &trace->rank},
    };
    static const char *const facts[][2] = {
        {"traceName", FACT_TITLE},
        {"title", FACT_TITLE},
        {"rank", "rank"},
        {"backend", "backend"},
        {"build_id", "build_id"},
        {"bazel_version", "bazel_version"},
        {"world_size", FACT_RANK_COUNT},
    };
    const char *key = buffer_text(&reader->fact_key);

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (strcmp(key, numbers[i].key) == 0)
            number_parse_fixed(value.bytes, value.size, numbers[i].decimals, numbers[i].value);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (strcmp(key, facts[i][0]) == 0)
            writer_fact(reader->out, NO_ID, facts[i][1], "%.*s", (int)MIN(value.size, 4096),
                        value.bytes);
    if (strcmp(key, "host_name") == 0)
        trace->host_name = trace_text(trace, value.bytes, value.size);
    reader->batch.keeps_all_arguments |= strcmp(key, "runchart") == 0;
}

static enum section section_of(struct json_text key)
{
    if (json_is(key, "traceEvents"))
        return SECTION_EVENTS;
    if (json_is(key, "systemTraceEvents"))
        return SECTION_SYSTEM_EVENTS;
    if (json_is(key, "deviceProperties") || json_is(key, "computeProperties"))
        return SECTION_DEVICES;
    if (json_is(key, "samples"))
        return SECTION_SAMPLES;
    if (json_is(key, "stackFrames"))
        return SECTION_FRAMES;
    return SECTION_FACTS;
}

static void keep_key(struct chrome_reader *reader, struct json_text key)
{
    buffer_clear(&reader->fact_key);
    buffer_append(&reader->fact_key, key.bytes, key.size);
}

static void on_outer_token(struct chrome_reader *reader, enum json_token token,
                           struct json_text text, size_t depth)
{
    reader->event_depth = SIZE_MAX;
    if (depth == 0 && token == JSON_ARRAY)
        reader->section = SECTION_EVENTS;
    if (depth == 0 && token != JSON_END)
        reader->section_depth = token == JSON_OBJECT;
    if (token == JSON_KEY) {
        /* Metadata that lacks a closing brace takes the events in. */
        if (depth <= reader->section_depth || json_is(text, "traceEvents")) {
            reader->section = section_of(text);
            reader->section_depth = depth;
        }
        keep_key(reader, text);
    } else if (token == (reader->section == SECTION_FRAMES ? JSON_OBJECT : JSON_ARRAY) &&
               reader->section != SECTION_FACTS) {
        reader->event_depth = depth + 1;
        reader->has_events |= reader->section <= SECTION_SYSTEM_EVENTS;
    } else if (token == JSON_ARRAY || token == JSON_OBJECT) {
        reader->batch.json.skip = token == JSON_ARRAY || depth >= 2;
    } else if (token == JSON_STRING || token == JSON_NUMBER) {
        add_fact(reader, text);
    }
}

static int on_token(struct json_reader *json, enum json_token token, struct json_text text,
                    size_t depth)
{
    struct chrome_reader *reader = (struct chrome_reader *)json;

    if (depth < reader->event_depth) {
        on_outer_token(reader, token, text, depth);
        return 0;
    }
    if (depth == reader->event_depth && token == JSON_KEY) {
        keep_key(reader, text);
        return 0;
    }
    int rc =
        chrome_batch_take(&reader->batch, token, text, depth - reader->event_depth, reader->err);
    if (rc < 0 || reader->batch.events.count == 0)
        return rc;
    json->pause = token == JSON_END && reader->section == SECTION_EVENTS &&
                  reader->in->offset >= reader->slicing_offset;
    return chrome_batch_drain(&reader->batch, add_event, reader);
}

/* The fault shows a little after it begins, which may be within the next event or key. */
static void skip_almost_to_fault(struct chrome_reader *reader, size_t ahead, size_t short_by)
{
    const char *bytes;

    input_skip(reader->in, ahead - MIN(ahead, short_by));
    while (reader->in->offset <= reader->resumed_offset &&
           input_peek(reader->in, 1, &bytes, NULL) > 0)
        input_skip(reader->in, 1);
}

/* Where a stray bracket has closed the outermost value, or more was appended, it opens again. */
static int resume_after_end(struct chrome_reader *reader, size_t ahead, size_t *depth)
{
    bool is_list = reader->section_depth == 0;
    struct chrome_skip skip;

    skip_almost_to_fault(reader, ahead, 1);
    int rc =
        (is_list ? chrome_skip_to_event : chrome_skip_to_section)(reader->in, &skip, reader->err);

    reader->resumed_offset = reader->in->offset;
    *depth = skip.found;
    reader->event_depth = is_list && skip.found ? 1 : SIZE_MAX;
    if (!skip.found && skip.had_text)
        job_warn(reader->in->job, "Skipped what follows the JSON in %s.", reader->in->name);
    return rc < 0 ? rc : job_count(reader->in->job, 1, reader->err);
}

static int on_damage(struct json_reader *json, size_t ahead, size_t *depth)
{
    struct chrome_reader *reader = (struct chrome_reader *)json;
    bool among_events = reader->section <= SECTION_SYSTEM_EVENTS && *depth >= reader->event_depth;
    bool in_event = among_events && *depth > reader->event_depth;
    struct error damage = reader->err ? *reader->err : reader->first_damage;
    struct chrome_skip skip;

    if (*depth == 0 && !among_events)
        return resume_after_end(reader, ahead, depth);
    skip_almost_to_fault(reader, ahead,
                         in_event       ? 4
                         : among_events ? 1
                                        : sizeof("\"traceEvents\":"));
    int rc = (among_events ? chrome_skip_to_event : chrome_skip_to_section)(reader->in, &skip,
                                                                            reader->err);
    if ((in_event || !among_events || skip.had_text) && reader->damage_count++ == 0)
        reader->first_damage = damage;
    reader->lost_count += in_event;
    reader->resumed_offset = reader->in->offset;
    chrome_batch_clear(&reader->batch);
    if (among_events) {
        *depth = reader->event_depth;
    } else {
        *depth = skip.found || skip.last != '}';
        reader->event_depth = SIZE_MAX;
    }
    return rc < 0 ? rc : job_count(reader->in->job, 1, reader->err);
}

/* Refuses a file in which nothing could be read, and otherwise warns of what could not. */
static int check_losses(struct chrome_reader *reader)
{
    struct input *in = reader->in;
    bool has_none = reader->skipped_count == reader->event_count;
    const char *fault = reader->first_damage.message, *stop = text_ends_with(fault, ".") ? "" : ".";

    if (reader->damage_count > 0 && has_none)
        return error_set(reader->err, -EINVAL, "%s", fault);
    if (!reader->has_events)
        return error_set(
            reader->err, -EINVAL,
            "offset %" PRId64
            ": expected a list of trace events, or a key \"traceEvents\", before the JSON %s",
            in->offset, in->job->cut ? "is cut off" : "ends");
    if (reader->skipped_count > 0 && has_none)
        return error_set(reader->err, -EINVAL,
                         "event 1: expected an object with \"ph\" and \"ts\"");
    if (reader->skipped_count > 0)
        job_warn(in->job,
                 "Skipped %s of the events in %s, first event %" PRId64
                 ": expected an object with \"ph\" and \"ts\".",
                 units_count(reader->skipped_count).text, in->name, reader->first_skipped);
    if (reader->lost_count > 0)
        job_warn(in->job, "Skipped %s of the events in %s for bad JSON, first at %s%s",
                 units_count(reader->lost_count).text, in->name, fault, stop);
    else if (reader->damage_count > 0)
        job_warn(in->job, "Skipped bad JSON outside the events of %s, first at %s%s", in->name,
                 fault, stop);
    return 0;
}

static int read_trace(struct input *in, struct run_writer *out, struct error *err)
{
    struct chrome_reader reader = {.batch = {.json = {.on_token = on_token,
                                                      .on_pause = read_in_slices,
                                                      .on_damage = on_damage},
                                             .job = in->job},
                                   .in = in,
                                   .trace = trace_new(in),
                                   .out = out,
                                   .err = err,
                                   .section = SECTION_FACTS,
                                   .event_depth = SIZE_MAX,
                                   .samples = {&reader.trace, in, out}};
    const char *head;
    ssize_t size = input_peek(in, IMPORT_HEAD_BYTES, &head, err);

    if (size > 0 && chrome_starts_with_event(head, (size_t)size)) {
        reader.section = SECTION_EVENTS;
        reader.event_depth = 0;
        reader.has_events = true;
    }
    int rc = size < 0 ? (int)size : json_read(in, &reader.batch.json, err);

    rc = rc < 0 ? rc : check_losses(&reader);
    rc = rc < 0 ? rc : chrome_finish_samples(&reader.samples, err);
    rc = rc < 0 ? rc : trace_write(&reader.trace, out, err);
    chrome_samples_release(&reader.samples);
    chrome_batch_release(&reader.batch);
    chrome_slicer_free(reader.slicer);
    buffer_free(&reader.fact_key);
    trace_release(&reader.trace);
    return rc;
}

const struct importer chrome_importer = {"chrome", recognizes, read_trace};
