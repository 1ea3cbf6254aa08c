/* Fuchsia's binary trace format: records of 64-bit words. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "import/formats/importer.h"
#include "import/formats/trace/trace.h"

#define MAGIC UINT64_C(0x0016547846040010)

enum {
    WORD_BYTES = 8,
    MOST_ARGUMENTS = 15,
    INLINE_STRING = 0x8000,
    PROFILER_BACKTRACE = 2,
};

enum record_type {
    RECORD_METADATA = 0,
    RECORD_INITIALIZATION = 1,
    RECORD_STRING = 2,
    RECORD_THREAD = 3,
    RECORD_EVENT = 4,
    RECORD_KERNEL_OBJECT = 7,
    RECORD_PROFILER = 10,
    RECORD_LARGE = 15,
};

enum event_type {
    EVENT_INSTANT,
    EVENT_COUNTER,
    EVENT_BEGIN,
    EVENT_END,
    EVENT_COMPLETE,
    EVENT_ASYNC_BEGIN,
    EVENT_ASYNC_INSTANT,
    EVENT_ASYNC_END,
};

/* The entries that each provider has of its own. */
enum table {
    TABLE_STRING,
    TABLE_PID,
    TABLE_TID,
    TABLE_TICK_RATE,
};

struct argument {
    const char *name;
    double number; /* NaN if it is not one */
    uint64_t word;
};

struct fxt_reader {
    struct trace trace;
    struct run_writer *out;
    bool big_endian;
    uint32_t provider;
    struct map tables;
    struct byte_reader record;
    struct argument arguments[MOST_ARGUMENTS];
    size_t argument_count;
    int64_t skipped_count, first_skipped;
};

static uint64_t bits(uint64_t word, int first, int last)
{
    return word >> first & (UINT64_MAX >> (63 - (last - first)));
}

static uint64_t word_at(const void *bytes, bool big_endian)
{
    uint64_t word = 0;

    for (int i = 0; i < WORD_BYTES; i++)
        word = word << 8 | ((const uint8_t *)bytes)[big_endian ? i : WORD_BYTES - 1 - i];
    return word;
}

static bool recognizes(const void *head, size_t size)
{
    return size >= WORD_BYTES && (word_at(head, false) == MAGIC || word_at(head, true) == MAGIC);
}

/* The next bytes of the record, with their padding; NULL if it is shorter. */
static const char *take(struct byte_reader *record, size_t size)
{
    const char *bytes = (const char *)record->at;
    size_t padded = (size + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES;

    record->failed |= padded > (size_t)(record->end - record->at);
    if (record->failed)
        return NULL;
    record->at += padded;
    return bytes;
}

static uint64_t take_word(struct fxt_reader *fxt)
{
    const char *bytes = take(&fxt->record, WORD_BYTES);

    return bytes ? word_at(bytes, fxt->big_endian) : 0;
}

static uint64_t table_key(const struct fxt_reader *fxt, enum table table, uint64_t index)
{
    return map_pair_key(fxt->provider, (uint32_t)(index << 2 | table));
}

static void table_put(struct fxt_reader *fxt, enum table table, uint64_t index, uint64_t value)
{
    fxt->trace.failed |= !map_put(&fxt->tables, table_key(fxt, table, index), value);
}

static uint64_t table_get(const struct fxt_reader *fxt, enum table table, uint64_t index)
{
    return map_get(&fxt->tables, table_key(fxt, table, index), 0);
}

static const char *take_string(struct fxt_reader *fxt, uint64_t reference)
{
    const char *text = (const char *)(uintptr_t)table_get(fxt, TABLE_STRING, reference);
    size_t size = reference & (INLINE_STRING - 1);

    if ((reference & INLINE_STRING) && (text = take(&fxt->record, size)))
        return trace_text(&fxt->trace, text, size);
    return text ? text : trace_text(&fxt->trace, "", 0);
}

static int64_t take_time(struct fxt_reader *fxt)
{
    uint64_t ticks = take_word(fxt), rate = table_get(fxt, TABLE_TICK_RATE, 0);

    rate = rate ? rate : NS_PER_S;
    fxt->record.failed |= ticks / rate >= TIME_LIMIT_NS / NS_PER_S;
    if (fxt->record.failed)
        return 0;
    /* Whole seconds go apart from the rest, since ticks × 10⁹ can overflow. */
    uint64_t rest = ticks % rate;
    uint64_t rest_ns = rest <= UINT64_MAX / NS_PER_S
                           ? rest * NS_PER_S / rate
                           : (uint64_t)((double)rest / (double)rate * NS_PER_S);
    return (int64_t)(ticks / rate * NS_PER_S + rest_ns);
}

static void take_argument(struct fxt_reader *fxt, struct argument *argument)
{
    enum {
        INT32 = 1,
        UINT32,
        INT64,
        UINT64,
        DOUBLE,
        OBJECT_ID = 8
    };
    struct byte_reader whole = fxt->record;
    uint64_t header = take_word(fxt), type = bits(header, 0, 3), words = bits(header, 4, 15);

    *argument = (struct argument){take_string(fxt, bits(header, 16, 31)), NAN, header >> 32};
    if (type == INT64 || type == UINT64 || type == DOUBLE || type == OBJECT_ID)
        argument->word = take_word(fxt);
    if (type == INT32)
        argument->number = (int32_t)argument->word;
    else if (type == INT64)
        argument->number = (double)(int64_t)argument->word;
    else if (type == UINT32 || type == UINT64)
        argument->number = (double)argument->word;
    else if (type == DOUBLE)
        memcpy(&argument->number, &argument->word, sizeof(argument->number));
    whole.failed |= fxt->record.failed || words == 0;
    take(&whole, words * WORD_BYTES);
    fxt->record = whole;
}

static void take_arguments(struct fxt_reader *fxt, uint64_t count)
{
    for (fxt->argument_count = 0; fxt->argument_count < count; fxt->argument_count++)
        take_argument(fxt, &fxt->arguments[fxt->argument_count]);
}

static struct argument find_argument(const struct fxt_reader *fxt, const char *name)
{
    for (size_t i = 0; i < fxt->argument_count; i++)
        if (strcmp(fxt->arguments[i].name, name) == 0)
            return fxt->arguments[i];
    return (struct argument){NULL, NAN, 0};
}

static void add_counter(struct fxt_reader *fxt, struct trace_reading *reading)
{
    double utilization = find_argument(fxt, "utilization").number;

    trace_add_gpu_event(&fxt->trace, reading, isfinite(utilization) ? utilization : NAN);
    reading->is_only_key = fxt->argument_count == 1;
    for (size_t i = 0; i < fxt->argument_count; i++) {
        reading->key = fxt->arguments[i].name;
        reading->value = fxt->arguments[i].number;
        if (isfinite(reading->value))
            trace_add_reading(&fxt->trace, reading);
    }
}

static void read_event(struct fxt_reader *fxt, uint64_t header)
{
    struct trace *trace = &fxt->trace;
    uint64_t type = bits(header, 16, 19), thread = bits(header, 24, 31);
    struct trace_reading event = {.time_ns = take_time(fxt)};

    event.pid.number = (int64_t)(thread ? table_get(fxt, TABLE_PID, thread) : take_word(fxt));
    event.tid.number = (int64_t)(thread ? table_get(fxt, TABLE_TID, thread) : take_word(fxt));
    event.category = take_string(fxt, bits(header, 32, 47));
    event.name = take_string(fxt, bits(header, 48, 63));
    take_arguments(fxt, bits(header, 20, 23));

    struct trace_span span = {.start_ns = event.time_ns,
                              .end_ns = type == EVENT_COMPLETE ? take_time(fxt) : UNKNOWN,
                              .name = event.name,
                              .category = *event.category ? event.category : NULL,
                              .kind = TASK_SPAN,
                              .is_end = type == EVENT_END || type == EVENT_ASYNC_END};
    if (type == EVENT_COUNTER || type >= EVENT_ASYNC_BEGIN)
        event.id.number = (int64_t)take_word(fxt);
    if (fxt->record.failed)
        return;
    if (type == EVENT_INSTANT)
        trace_add_mark(trace, MARK_INSTANT, event.time_ns, event.name);
    else if (type == EVENT_COUNTER)
        add_counter(fxt, &event);
    else if (type == EVENT_COMPLETE)
        trace_add_span(trace, trace_thread(trace, event.pid, event.tid), &span);
    else if (type == EVENT_BEGIN || type == EVENT_END)
        trace_add_half(trace, trace_thread(trace, event.pid, event.tid), &span);
    else if (type == EVENT_ASYNC_BEGIN || type == EVENT_ASYNC_END)
        trace_add_async_half(trace, event.pid, trace_id_key(0, event.id), span);
}

static void read_kernel_object(struct fxt_reader *fxt, uint64_t header)
{
    enum {
        PROCESS = 1,
        THREAD = 2
    };
    struct trace_id id = trace_number((int64_t)take_word(fxt));
    const char *name = take_string(fxt, bits(header, 24, 39));

    take_arguments(fxt, bits(header, 40, 43));
    if (!fxt->record.failed && bits(header, 16, 23) == PROCESS)
        trace_name_process(&fxt->trace, id, name);
    if (!fxt->record.failed && bits(header, 16, 23) == THREAD)
        trace_name_thread(&fxt->trace, trace_number((int64_t)find_argument(fxt, "process").word),
                          id, name);
}

/* The file has only addresses, the innermost first. */
static void read_backtrace(struct fxt_reader *fxt, uint64_t header)
{
    struct stack_sample sample = {take_time(fxt), 1, 1, NO_ID, .task = NO_ID};
    size_t count = bits(header, 28, 35);

    take(&fxt->record, bits(header, 20, 27) ? 0 : 2 * WORD_BYTES);
    const char *addresses = take(&fxt->record, count * WORD_BYTES);

    if (!addresses || count == 0)
        return;
    while (count-- > 0) {
        char name[sizeof("0x") + 2 * sizeof(uint64_t)];

        snprintf(name, sizeof(name), "0x%" PRIx64,
                 word_at(addresses + count * WORD_BYTES, fxt->big_endian));
        sample.stack = writer_stack(fxt->out, sample.stack, writer_frame(fxt->out, name, NULL));
    }
    sample.event = writer_event(fxt->out, "samples", NULL);
    fxt->trace.failed |=
        !ARRAY_PUSH(&fxt->trace.cpu_samples, (struct trace_cpu_sample){sample, NO_ID, NO_ID});
}

static void read_metadata(struct fxt_reader *fxt, uint64_t header)
{
    enum {
        PROVIDER_INFO = 1,
        PROVIDER_SECTION,
        PROVIDER_EVENT,
        BUFFER_FULL = 0
    };
    uint64_t kind = bits(header, 16, 19);

    if (kind == PROVIDER_INFO || kind == PROVIDER_SECTION)
        fxt->provider = (uint32_t)bits(header, 20, 51);
    if (kind == PROVIDER_EVENT && bits(header, 52, 55) == BUFFER_FULL)
        writer_warn(fxt->out,
                    "A trace provider's buffer filled up, so some of its events are missing.");
}

static void read_record(struct fxt_reader *fxt)
{
    uint64_t header = take_word(fxt);

    switch (bits(header, 0, 3)) {
    case RECORD_METADATA:
        read_metadata(fxt, header);
        break;
    case RECORD_INITIALIZATION:
        table_put(fxt, TABLE_TICK_RATE, 0, take_word(fxt));
        break;
    case RECORD_STRING:
        if (bits(header, 16, 30) != 0)
            table_put(fxt, TABLE_STRING, bits(header, 16, 30),
                      map_pointer_key(take_string(fxt, INLINE_STRING | bits(header, 32, 46))));
        break;
    case RECORD_THREAD:
        table_put(fxt, TABLE_PID, bits(header, 16, 23), take_word(fxt));
        table_put(fxt, TABLE_TID, bits(header, 16, 23), take_word(fxt));
        break;
    case RECORD_EVENT:
        read_event(fxt, header);
        break;
    case RECORD_KERNEL_OBJECT:
        read_kernel_object(fxt, header);
        break;
    case RECORD_PROFILER:
        if (bits(header, 16, 19) == PROFILER_BACKTRACE)
            read_backtrace(fxt, header);
        break;
    default:
        break;
    }
}

/* These two return 1 to go on, 0 at the end, or a negative errno. */
static int skip_bytes(struct input *in, uint64_t size, struct error *err)
{
    while (size > 0) {
        const char *bytes;
        ssize_t available = input_peek(in, 1, &bytes, err);
        if (available == 0)
            input_mark_cut(in);
        if (available <= 0)
            return (int)available;
        input_skip(in, MIN(size, (size_t)available));
        size -= MIN(size, (size_t)available);
    }
    return 1;
}

static int next_record(struct fxt_reader *fxt, struct input *in, struct error *err)
{
    const char *bytes;
    ssize_t available = input_peek(in, WORD_BYTES, &bytes, err);

    if (available < WORD_BYTES)
        return available <= 0 ? (int)available : skip_bytes(in, WORD_BYTES, err);
    fxt->big_endian |= in->offset == 0 && word_at(bytes, true) == MAGIC;
    uint64_t header = word_at(bytes, fxt->big_endian);
    bool large = bits(header, 0, 3) == RECORD_LARGE;
    uint64_t size = WORD_BYTES * bits(header, 4, large ? 35 : 15);

    if (size == 0 && in->offset > WORD_BYTES) {
        job_warn(in->job, "%s is damaged at offset %" PRId64 ": expected a record's length, not 0.",
                 in->name, in->offset);
        input_mark_cut(in);
        return 0;
    }
    if (size == 0)
        return error_set(err, -EINVAL, "offset %" PRId64 ": expected a record's length, not 0",
                         in->offset);
    if (!large && (available = input_peek(in, size, &bytes, err)) < 0)
        return (int)available;
    if (!large && (uint64_t)available >= size) {
        fxt->record = byte_reader_of(bytes, size);
        read_record(fxt);
        if (fxt->record.failed && fxt->skipped_count++ == 0)
            fxt->first_skipped = in->offset;
    }
    int rc = trace_count_event(&fxt->trace, err);
    return rc < 0 ? rc : skip_bytes(in, size, err);
}

static int read_fxt(struct input *in, struct run_writer *out, struct error *err)
{
    struct fxt_reader fxt = {.trace = trace_new(in), .out = out};
    int rc;

    while ((rc = next_record(&fxt, in, err)) > 0)
        ;
    if (rc == 0 && fxt.skipped_count > 0)
        job_warn(in->job,
                 "Skipped %" PRId64 " of the records in %s, first at offset %" PRId64
                 ": expected fields that fit the record's length.",
                 fxt.skipped_count, in->name, fxt.first_skipped);
    if (rc == 0)
        rc = trace_write(&fxt.trace, out, err);
    map_free(&fxt.tables);
    trace_release(&fxt.trace);
    return rc;
}

const struct importer fxt_importer = {"fxt", recognizes, read_fxt, IMPORTER_BINARY};
