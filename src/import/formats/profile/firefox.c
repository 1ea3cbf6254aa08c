/* The Firefox Profiler's processed format, as samply writes it. */
#include "import/formats/profile/firefox.h"

#include <string.h>

#include "import/text/json_fields.h"

enum field {
    THREAD = FIREFOX_COLUMN_COUNT,
    SHARED,
    STRING,
    PROCESS,
    WEIGHT_TYPE,
    INTERVAL,
    START,
    CPU_UNIT,
    PRODUCT,
    FIELD_COUNT
};

static const char *const paths[FIELD_COUNT] = {
    [SAMPLE_STACK] = ".threads[].samples.stack[]",
    [SAMPLE_TIME] = ".threads[].samples.time[]",
    [SAMPLE_TIME_DELTA] = ".threads[].samples.timeDeltas[]",
    [SAMPLE_WEIGHT] = ".threads[].samples.weight[]",
    [SAMPLE_CPU] = ".threads[].samples.threadCPUDelta[]",
    [STACK_FRAME] = ".threads[].stackTable.frame[]",
    [STACK_PREFIX] = ".threads[].stackTable.prefix[]",
    [STACK_PREFIX_OFFSET] = ".threads[].stackTable.prefixOffset[]",
    [FRAME_FUNCTION] = ".threads[].frameTable.func[]",
    [FUNCTION_NAME] = ".threads[].funcTable.name[]",
    [FUNCTION_RESOURCE] = ".threads[].funcTable.resource[]",
    [FUNCTION_LINE] = ".threads[].funcTable.lineNumber[]",
    [RESOURCE_NAME] = ".threads[].resourceTable.name[]",
    [THREAD] = ".threads[]",
    [SHARED] = ".shared",
    [STRING] = ".threads[].stringArray[]",
    [PROCESS] = ".threads[].processName",
    [WEIGHT_TYPE] = ".threads[].samples.weightType",
    [INTERVAL] = ".meta.interval",
    [START] = ".meta.startTime",
    [CPU_UNIT] = ".meta.sampleUnits.threadCPUDelta",
    [PRODUCT] = ".meta.product",
};

static const uint8_t same_as[FIELD_COUNT] = {[SHARED] = THREAD};

struct reader {
    struct stack_sink *sink;
    struct firefox file;
    struct firefox_tables *tables; /* being read */
    struct error *err;
};

/* With its keys in another order, the libraries or a thread can fill the head. */
static bool recognizes(const void *head, size_t size UNUSED)
{
    if (json_head_has_key(head, "meta"))
        return strstr(head, "\"preprocessedProfileVersion\"") != NULL;
    return (json_head_has_key(head, "libs") && strstr(head, "\"breakpadId\"")) ||
           ((json_head_has_key(head, "threads") || json_head_has_key(head, "shared")) &&
            (strstr(head, "\"frameTable\"") || strstr(head, "\"stringArray\"")));
}

static void read_detail(struct reader *reader, int field, enum json_token token,
                        struct json_text text)
{
    struct firefox *file = &reader->file;

    if (field == INTERVAL || field == START)
        *(field == START ? &file->start_ms : &file->interval_ms) = json_number(token, text);
    else if (field == CPU_UNIT)
        file->cpu_unit_ns = json_is(text, "ns") ? 1 : json_is(text, "µs") ? 1e3 : NAN;
    else if (field == PRODUCT && token == JSON_STRING && text.size > 0)
        writer_fact(reader->sink->out, NO_ID, FACT_TITLE, "%.*s", (int)text.size, text.bytes);
    else if ((field == PROCESS || field == WEIGHT_TYPE) && token == JSON_STRING)
        *(field == PROCESS ? &reader->tables->process : &reader->tables->weight_type) =
            sink_keep_bytes(reader->sink, text.bytes, text.size);
}

static int on_field(void *context, int field, enum json_token token, struct json_text text)
{
    struct reader *reader = context;
    struct firefox *file = &reader->file;
    bool fine = true;

    if (token == JSON_END)
        return 0;
    if (field < FIREFOX_COLUMN_COUNT) {
        fine = ARRAY_PUSH(&reader->tables->columns[field], json_number(token, text));
    } else if (field == STRING) {
        fine = ARRAY_PUSH(&reader->tables->strings,
                          sink_keep_bytes(reader->sink, text.bytes, text.size));
    } else if (field == THREAD) {
        fine = ARRAY_PUSH(&file->threads, (struct firefox_tables){0});
        reader->tables = fine ? &file->threads.items[file->threads.count - 1] : NULL;
    } else if (field == SHARED) {
        reader->tables = &file->shared;
    } else {
        read_detail(reader, field, token, text);
    }
    return fine ? job_count(reader->sink->in->job, field == THREAD ? FIREFOX_COLUMN_COUNT : 1,
                            reader->err)
                : error_no_memory(reader->err);
}

static void free_tables(struct firefox_tables *tables)
{
    for (size_t i = 0; i < FIREFOX_COLUMN_COUNT; i++)
        ARRAY_FREE(&tables->columns[i]);
    ARRAY_FREE(&tables->strings);
}

static int firefox_read(struct stack_sink *sink, struct error *err)
{
    struct reader reader = {.sink = sink,
                            .file = {.interval_ms = NAN, .start_ms = NAN, .cpu_unit_ns = NAN},
                            .err = err};
    struct json_fields fields = {paths, FIELD_COUNT, on_field, &reader, same_as};
    int rc = json_read_fields(sink->in, &fields, err);

    if (rc == 0)
        rc = firefox_write(&reader.file, sink, err);
    ARRAY_EACH(thread, &reader.file.threads)
        free_tables(thread);
    free_tables(&reader.file.shared);
    ARRAY_FREE(&reader.file.threads);
    return rc;
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(firefox_read, in, out, err);
}

const struct importer firefox_importer = {"firefox", recognizes, import};
