/* speedscope's JSON, as py-spy, pyinstrument, rbspy, .NET and others write it. */
#include "import/formats/profile/speedscope.h"

#include <string.h>

#include "import/text/json_fields.h"

enum field {
    FRAME = 1,
    FRAME_NAME,
    FRAME_FILE,
    EXPORTER,
    PROFILE,
    NAME,
    UNIT,
    START,
    END,
    SAMPLE,
    SAMPLE_FRAME,
    WEIGHT,
    EVENT,
    EVENT_TYPE,
    EVENT_TIME,
    EVENT_FRAME,
    FIELD_COUNT
};

static const char *const paths[FIELD_COUNT] = {
    [FRAME] = ".shared.frames[]",
    [FRAME_NAME] = ".shared.frames[].name",
    [FRAME_FILE] = ".shared.frames[].file",
    [EXPORTER] = ".exporter",
    [PROFILE] = ".profiles[]",
    [NAME] = ".profiles[].name",
    [UNIT] = ".profiles[].unit",
    [START] = ".profiles[].startValue",
    [END] = ".profiles[].endValue",
    [SAMPLE] = ".profiles[].samples[]",
    [SAMPLE_FRAME] = ".profiles[].samples[][]",
    [WEIGHT] = ".profiles[].weights[]",
    [EVENT] = ".profiles[].events[]",
    [EVENT_TYPE] = ".profiles[].events[].type",
    [EVENT_TIME] = ".profiles[].events[].at",
    [EVENT_FRAME] = ".profiles[].events[].frame",
};

enum {
    MOST_UNCLOSED = 256 /* frames that are looked past for the one that an event closes */
};

struct event {
    bool opens, closes;
    double time;
    uint32_t frame;
};

struct reader {
    struct stack_sink *sink;
    struct speedscope file;
    struct map stack_ids;
    uint32_t stack; /* of the sample being read, or of the open frames */
    struct event event;
    struct error *err;
};

static bool recognizes(const void *head, size_t size UNUSED)
{
    /* An unescaped quote in the profile's name would hide the keys after it. */
    if ((json_head_has_key(head, "$schema") && strstr(head, "speedscope")) ||
        (json_head_has_key(head, "name") && strstr(head, "speedscope.app/file-format-schema")))
        return true;
    return (json_head_has_key(head, "profiles") &&
            (strstr(head, "\"sampled\"") || strstr(head, "\"evented\"") ||
             strstr(head, "\"endValue\""))) ||
           (json_head_has_key(head, "shared") && strstr(head, "\"frames\""));
}

static uint32_t index_of(double number)
{
    return number >= 0 && number < NO_ID ? (uint32_t)number : NO_ID;
}

static bool call(struct reader *reader, uint32_t frame)
{
    struct speedscope *file = &reader->file;
    uint64_t *id =
        map_ensure(&reader->stack_ids, map_pair_key(reader->stack, frame), file->stacks.count);

    if (!id)
        return false;
    struct stack stack = {reader->stack, frame};
    reader->stack = (uint32_t)*id;
    reader->sink->in->job->items += *id == file->stacks.count;
    return *id < file->stacks.count || ARRAY_PUSH(&file->stacks, stack);
}

/* Closing a frame also closes those inside it that were left open. */
static bool close_frame(struct reader *reader, uint32_t frame)
{
    const struct stack *stacks = reader->file.stacks.items;
    uint32_t at = reader->stack;

    for (int depth = 0; at != NO_ID && depth < MOST_UNCLOSED; depth++, at = stacks[at].caller) {
        if (stacks[at].frame == frame) {
            reader->stack = stacks[at].caller;
            return true;
        }
    }
    return false;
}

static bool add_event(struct reader *reader, struct speedscope_profile *profile)
{
    struct event event = reader->event;

    if (event.opens && !call(reader, event.frame))
        return false;
    if (!event.opens && (!event.closes || !close_frame(reader, event.frame))) {
        reader->file.impossible_count++;
        return true;
    }
    profile->is_evented = true;
    return ARRAY_PUSH(&profile->stacks, reader->stack) && ARRAY_PUSH(&profile->numbers, event.time);
}

/* False if memory ran out. */
static bool read_profile(struct reader *reader, int field, enum json_token token,
                         struct json_text text)
{
    struct speedscope_profile *profile =
        &reader->file.profiles.items[reader->file.profiles.count - 1];
    double number = json_number(token, text);

    reader->sink->in->job->items += token == JSON_END || field == WEIGHT;
    switch (field) {
    case SAMPLE:
        if (token == JSON_END)
            return ARRAY_PUSH(&profile->stacks, reader->stack);
        reader->stack = NO_ID;
        return token == JSON_ARRAY || token == JSON_OBJECT || ARRAY_PUSH(&profile->stacks, NO_ID);
    case SAMPLE_FRAME:
        return call(reader, index_of(number));
    case WEIGHT:
        return ARRAY_PUSH(&profile->numbers, number);
    case EVENT:
        if (token == JSON_END)
            return add_event(reader, profile);
        reader->event = (struct event){.time = NAN, .frame = NO_ID};
        break;
    case EVENT_TYPE:
        reader->event.opens = json_is(text, "O");
        reader->event.closes = json_is(text, "C");
        break;
    case EVENT_TIME:
        reader->event.time = number;
        break;
    case EVENT_FRAME:
        reader->event.frame = index_of(number);
        break;
    case START:
    case END:
        *(field == START ? &profile->start : &profile->end) = number;
        break;
    default:
        if (token == JSON_STRING)
            *(field == NAME ? &profile->name : &profile->unit) =
                sink_keep_bytes(reader->sink, text.bytes, text.size);
    }
    return true;
}

static int on_field(void *context, int field, enum json_token token, struct json_text text)
{
    struct reader *reader = context;
    struct speedscope *file = &reader->file;
    bool begins = (field == FRAME || field == PROFILE) && token != JSON_END, fine = true;

    if (begins && field == FRAME) {
        fine = ARRAY_PUSH(&file->frames, (struct speedscope_frame){0});
    } else if (begins) {
        reader->stack = NO_ID;
        fine = ARRAY_PUSH(&file->profiles, (struct speedscope_profile){.start = NAN, .end = NAN});
    } else if (field > PROFILE) {
        fine = read_profile(reader, field, token, text);
    } else if (token == JSON_STRING && field == EXPORTER) {
        writer_fact(reader->sink->out, NO_ID, FACT_PROFILER, "%.*s", (int)text.size, text.bytes);
    } else if (token == JSON_STRING) {
        struct speedscope_frame *frame = &file->frames.items[file->frames.count - 1];
        *(field == FRAME_NAME ? &frame->name : &frame->file) =
            sink_keep_bytes(reader->sink, text.bytes, text.size);
    }
    return fine ? job_count(reader->sink->in->job, begins, reader->err)
                : error_no_memory(reader->err);
}

static int speedscope_read(struct stack_sink *sink, struct error *err)
{
    struct reader reader = {.sink = sink, .err = err};
    struct json_fields fields = {paths, FIELD_COUNT, on_field, &reader};
    int rc = json_read_fields(sink->in, &fields, err);

    if (rc == 0)
        rc = speedscope_write(&reader.file, sink, err);
    ARRAY_EACH(profile, &reader.file.profiles) {
        ARRAY_FREE(&profile->stacks);
        ARRAY_FREE(&profile->numbers);
    }
    ARRAY_FREE(&reader.file.profiles);
    ARRAY_FREE(&reader.file.frames);
    ARRAY_FREE(&reader.file.stacks);
    map_free(&reader.stack_ids);
    return rc;
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(speedscope_read, in, out, err);
}

const struct importer speedscope_importer = {"speedscope", recognizes, import};
