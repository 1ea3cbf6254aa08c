#include "import/formats/trace/chrome_batch.h"

#include <string.h>

#include "import/text/numbers.h"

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
    FIELD_SCOPE,
    FIELD_FRAME,
    FIELD_WEIGHT,
    FIELD_STACK,
};

static enum field field_of(struct json_text key)
{
    switch (key.size) {
    case 2:
        return json_is(key, "ph")   ? FIELD_PHASE
               : json_is(key, "ts") ? FIELD_TIME
               : json_is(key, "id") ? FIELD_ID
               : json_is(key, "sf") ? FIELD_FRAME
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
    case 5:
        return json_is(key, "scope")   ? FIELD_SCOPE
               : json_is(key, "stack") ? FIELD_STACK
                                       : FIELD_NONE;
    case 6:
        return json_is(key, "parent")   ? FIELD_FRAME
               : json_is(key, "weight") ? FIELD_WEIGHT
                                        : FIELD_NONE;
    default:
        return json_is(key, "totalGlobalMem") ? FIELD_DEVICE_MEMORY : FIELD_NONE;
    }
}

static const char *keep(struct chrome_batch *batch, struct json_text text)
{
    const char *copy = pool_add(&batch->names, text.bytes, text.size);

    batch->texts.failed |= !copy;
    return copy;
}

static struct trace_id id_of(struct chrome_batch *batch, struct json_text text)
{
    struct trace_id id = {UNKNOWN, NULL};

    if (text.size > 0 && !number_parse_fixed(text.bytes, text.size, 0, &id.number))
        id.text = keep(batch, text);
    return id;
}

static void set_field(struct chrome_batch *batch, struct json_text text)
{
    struct chrome_event *event = &batch->event;

    switch ((enum field)batch->field) {
    case FIELD_PHASE:
        event->phase = (char)(text.size == 1 ? text.bytes[0] : 0);
        break;
    case FIELD_NAME:
        event->name = keep(batch, text);
        break;
    case FIELD_CATEGORY:
        event->category = text.size ? keep(batch, text) : NULL;
        break;
    case FIELD_PID:
        event->pid = id_of(batch, text);
        break;
    case FIELD_TID:
        event->tid = id_of(batch, text);
        break;
    case FIELD_ID:
        event->id = id_of(batch, text);
        break;
    case FIELD_TIME:
        number_parse_fixed(text.bytes, text.size, 3, &event->time_ns);
        break;
    case FIELD_DURATION:
        /* One beyond any limit is absurd, and not just missing. */
        if (!number_parse_fixed(text.bytes, text.size, 3, &event->duration_ns) && text.size > 0)
            event->duration_ns = TIME_LIMIT_NS;
        break;
    case FIELD_SCOPE:
        event->scope = keep(batch, text);
        break;
    case FIELD_FRAME:
        event->frame = id_of(batch, text);
        break;
    case FIELD_WEIGHT:
        number_parse_fixed(text.bytes, text.size, 0, &event->weight);
        break;
    case FIELD_THREAD_DURATION:
        number_parse_fixed(text.bytes, text.size, 3, &event->thread_duration_ns);
        break;
    case FIELD_DEVICE_MEMORY:
        number_parse_fixed(text.bytes, text.size, 0, &event->device_memory_bytes);
        break;
    default:
        break;
    }
}

static void begin_event(struct chrome_batch *batch)
{
    struct chrome_event *event = &batch->event;

    *event = (struct chrome_event){0};
    event->pid = event->tid = event->id = event->frame = trace_number(UNKNOWN);
    event->time_ns = event->duration_ns = event->thread_duration_ns = UNKNOWN;
    event->device_memory_bytes = event->weight = UNKNOWN;
    batch->field = FIELD_NONE;
}

static int end_event(struct chrome_batch *batch, struct error *err)
{
    return !batch->texts.failed && ARRAY_PUSH(&batch->events, batch->event) ? 0
                                                                            : error_no_memory(err);
}

static size_t store_text(struct chrome_batch *batch, struct json_text text)
{
    size_t offset = batch->texts.size;

    buffer_append(&batch->texts, text.bytes, text.size);
    buffer_putc(&batch->texts, '\0');
    return offset;
}

static bool wants_argument(struct chrome_batch *batch, struct json_text key)
{
    batch->keeps_all_arguments |= json_is(key, "runchart_id");
    return batch->event.phase != 'X' || batch->keeps_all_arguments || chrome_span_uses(key);
}

static bool is_key_of_profile(struct json_text key, size_t level)
{
    if (json_is(key, "timeDeltas") || json_is(key, "startTime"))
        return true;
    if (level == 1)
        return json_is(key, "cpuProfile");
    return json_is(key, "nodes") || json_is(key, "samples") || json_is(key, "id") ||
           json_is(key, "parent") || json_is(key, "children") || json_is(key, "callFrame") ||
           json_is(key, "functionName") || json_is(key, "url") || json_is(key, "lineNumber");
}

static bool begin_argument(struct chrome_batch *batch, struct json_text key)
{
    size_t offset = store_text(batch, key);

    batch->event.arguments.count++;
    return ARRAY_PUSH(&batch->arguments, (struct chrome_argument){offset, batch->texts.size});
}

/* `level` is 0 for the keys and values of `args`, and 1 for the items of a list among them. */
static int take_argument(struct chrome_batch *batch, enum json_token token, struct json_text text,
                         size_t level, struct error *err)
{
    enum {
        NODE_LEVEL = 3
    };
    struct chrome_event *event = &batch->event;

    if (token == JSON_KEY) {
        batch->json.skip =
            level == 0 ? !wants_argument(batch, text) : !is_key_of_profile(text, level);
        if (batch->json.skip)
            return 0;
        batch->in_data = level > 0 || json_is(text, "data");
        if (!begin_argument(batch, text))
            return error_no_memory(err);
    } else if (token == JSON_OBJECT && batch->in_data) {
        if (level == NODE_LEVEL && !begin_argument(batch, (struct json_text){CHROME_NODE_MARK, 1}))
            return error_no_memory(err);
    } else if (token == JSON_OBJECT || token == JSON_ARRAY) {
        batch->json.skip =
            token == JSON_OBJECT || (level > 0 && !batch->in_data) || event->phase == 'C';
    } else if (token != JSON_END && event->arguments.count > 0) {
        store_text(batch, text);
        batch->arguments.items[batch->arguments.count - 1].value_size += text.size + 1;
    }
    return job_check_line(batch->job, batch->texts.size, err);
}

int chrome_batch_take(struct chrome_batch *batch, enum json_token token, struct json_text text,
                      size_t level, struct error *err)
{
    if (level == 1 && token == JSON_KEY) {
        batch->field = field_of(text);
        batch->json.skip = batch->field == FIELD_NONE;
        batch->in_data = false;
        if (batch->field == FIELD_STACK)
            return take_argument(batch, token, text, 0, err);
    } else if (level >= 2 && (batch->field == FIELD_ARGUMENTS || batch->field == FIELD_STACK)) {
        return take_argument(batch, token, text, level - 2, err);
    } else if (level > 0) {
        if (token == JSON_KEY && batch->field == FIELD_ID)
            batch->event.id_is_local = json_is(text, "local");
        if (token == JSON_STRING || token == JSON_NUMBER)
            set_field(batch, text);
    } else if (token == JSON_END) {
        return end_event(batch, err);
    } else {
        begin_event(batch);
        if (token == JSON_OBJECT)
            return 0;
        batch->event.name = "";
        batch->json.skip = token == JSON_ARRAY;
        return end_event(batch, err);
    }
    return 0;
}

int chrome_batch_drain(struct chrome_batch *batch,
                       int (*add)(void *context, const struct chrome_event *event), void *context)
{
    size_t first_argument = 0;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < batch->events.count; i++) {
        struct chrome_event *event = &batch->events.items[i];

        if (event->arguments.count > 0)
            event->arguments.items = batch->arguments.items + first_argument;
        first_argument += event->arguments.count;
        event->texts = batch->texts.data;
        rc = add(context, event);
    }
    chrome_batch_clear(batch);
    return rc;
}

void chrome_batch_clear(struct chrome_batch *batch)
{
    batch->events.count = batch->arguments.count = 0;
    buffer_clear(&batch->texts);
}

void chrome_batch_release(struct chrome_batch *batch)
{
    ARRAY_FREE(&batch->events);
    ARRAY_FREE(&batch->arguments);
    buffer_free(&batch->texts);
    pool_free(&batch->names);
}
