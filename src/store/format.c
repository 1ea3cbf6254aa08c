/* Each record's layout stands once: the same calls write its fields or read them. */
#include "store/format.h"

#include <zlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "store/codec.h"

struct coder {
    struct buffer *out; /* NULL when reading */
    struct byte_reader *in;
    struct record_context *context;
};

static uint64_t code_unsigned(struct coder *coder, uint64_t value)
{
    if (!coder->out)
        return varint_get(coder->in);
    varint_put(coder->out, value);
    return value;
}

/* Adding one turns UNKNOWN, whose zigzag code is all ones, into the single byte 0. */
static void code_number(struct coder *coder, int64_t *value)
{
    *value = zigzag_decode(code_unsigned(coder, zigzag_encode(*value) + 1) - 1);
}

/* A value near the one in *previous, which it replaces if it is known. */
static void code_relative(struct coder *coder, int64_t *value, int64_t *previous)
{
    int64_t change = known(*value) ? codec_subtract(*value, *previous) : UNKNOWN;

    code_number(coder, &change);
    *value = known(change) ? codec_add(*previous, change) : UNKNOWN;
    *previous = known_or(*value, *previous);
}

static void code_time(struct coder *coder, int64_t *time_ns)
{
    code_relative(coder, time_ns, &coder->context->time_ns);
}

/* An id of the given type, near the last one of that type. */
static void code_id(struct coder *coder, uint32_t *id, enum record_type type)
{
    int64_t value = *id == NO_ID ? UNKNOWN : *id;

    code_relative(coder, &value, &coder->context->ids[type]);
    *id = value >= 0 && value < NO_ID ? (uint32_t)value : NO_ID;
}

/* A member of an enum. One that a later version added reads as the first. */
static unsigned code_kind(struct coder *coder, unsigned kind, unsigned count)
{
    uint64_t value = code_unsigned(coder, kind);

    return value < count ? (unsigned)value : 0;
}

/* The size plus one, the bytes and a NUL; or the single byte 0 for NULL. */
static void code_bytes(struct coder *coder, const char **bytes, uint32_t *size)
{
    uint64_t stored = code_unsigned(coder, *bytes ? MIN(*size, TEXT_MAX_BYTES) + 1u : 0);

    if (stored == 0) {
        *bytes = NULL;
        *size = 0;
    } else if (coder->out) {
        buffer_append(coder->out, *bytes, stored - 1);
        buffer_putc(coder->out, '\0');
    } else if (stored <= (uint64_t)(coder->in->end - coder->in->at) && !coder->in->at[stored - 1]) {
        *bytes = (const char *)coder->in->at;
        *size = (uint32_t)stored - 1;
        coder->in->at += stored;
    } else {
        coder->in->failed = true;
    }
}

static void code_text(struct coder *coder, const char **text)
{
    uint32_t size = coder->out && *text ? (uint32_t)strnlen(*text, TEXT_MAX_BYTES) : 0;

    code_bytes(coder, text, &size);
}

static void code_required_text(struct coder *coder, const char **text)
{
    code_text(coder, text);
    *text = *text ? *text : "";
}

static void code_track(struct coder *coder, struct track *track)
{
    track->kind = code_kind(coder, track->kind, TRACK_KIND_COUNT);
    code_id(coder, &track->parent, RECORD_TRACK);
    code_id(coder, &track->task, RECORD_TASK);
    code_text(coder, &track->name);
    code_number(coder, &track->number);
}

static void code_task(struct coder *coder, struct task *task)
{
    int64_t exit_code = task->exit_code;

    task->kind = (uint8_t)code_kind(coder, task->kind, TASK_KIND_COUNT);
    task->flags = (uint16_t)code_unsigned(coder, task->flags);
    code_id(coder, &task->parent, RECORD_TASK);
    code_id(coder, &task->track, RECORD_TRACK);
    code_number(coder, &exit_code);
    task->exit_code = (int16_t)CLAMP(exit_code, -1, INT16_MAX);
    task->signal = (uint8_t)code_unsigned(coder, task->signal);
    code_text(coder, &task->name);
    code_bytes(coder, &task->argv, &task->argv_size);
    code_text(coder, &task->group);
    code_text(coder, &task->category);
    code_relative(coder, &task->pid, &coder->context->pid);
    code_number(coder, &task->read_bytes);
    code_number(coder, &task->write_bytes);
    code_number(coder, &task->peak_rss_bytes);
    code_time(coder, &task->start_ns);
    code_time(coder, &task->end_ns);
    code_number(coder, &task->cpu_ns);

    int64_t short_cpu_ns = coder->out ? task_short_children_cpu_ns(task) : UNKNOWN;
    if (coder->out ? known(short_cpu_ns) : coder->in->at < coder->in->end)
        code_number(coder, &short_cpu_ns);
    task->short_children_cpu_ns = (float)MAX(short_cpu_ns, -1);
}

static void code_mark(struct coder *coder, struct mark *mark)
{
    mark->kind = code_kind(coder, mark->kind, MARK_KIND_COUNT);
    code_id(coder, &mark->track, RECORD_TRACK);
    code_time(coder, &mark->time_ns);
    code_text(coder, &mark->name);
    if (coder->out ? !mark->thread && !mark->sequence && !mark->is_nested
                   : coder->in->at >= coder->in->end)
        return;
    code_text(coder, &mark->thread);
    mark->sequence = code_unsigned(coder, mark->sequence);
    mark->is_nested = code_unsigned(coder, mark->is_nested) != 0;
    if (mark->is_nested)
        mark->outer_sequence = code_unsigned(coder, mark->outer_sequence);
}

static void code_series(struct coder *coder, struct series *series)
{
    const char *metric = metric_info(series->metric)->name, *unit = unit_name(series->unit);

    code_id(coder, &series->track, RECORD_TRACK);
    series->flags = (uint8_t)code_unsigned(coder, series->flags);
    series->kind = code_kind(coder, series->kind, METRIC_COUNTER + 1);
    code_required_text(coder, &metric);
    code_required_text(coder, &unit);
    code_text(coder, &series->name);
    /* A metric from a later version still reads, as a custom series of its name. */
    if (!coder->out) {
        enum metric found;

        series->unit = unit_find(unit);
        series->metric = metric_find(metric, &found) ? found : METRIC_CUSTOM;
    }
}

static void code_stack_sample(struct coder *coder, struct stack_sample *sample)
{
    code_id(coder, &sample->event, RECORD_EVENT);
    code_id(coder, &sample->task, RECORD_TASK);
    code_text(coder, &sample->program);
    code_number(coder, &sample->count);
    code_number(coder, &sample->weight);
    code_id(coder, &sample->stack, RECORD_STACK);
    code_time(coder, &sample->time_ns);
}

static void code_outcome(struct coder *coder, struct outcome *outcome)
{
    int64_t *const numbers[] = {
        &outcome->start_ns,
        &outcome->end_ns,
        &outcome->wall_clock_ns,
        &outcome->exit_code,
        &outcome->signal,
        &outcome->cpu_ns,
        &outcome->read_bytes,
        &outcome->write_bytes,
        &outcome->peak_memory_bytes,
        &outcome->peak_memory_time_ns,
        &outcome->recorder_cpu_ns,
    };

    code_id(coder, &outcome->track, RECORD_TRACK);
    outcome->flags = (unsigned)code_unsigned(coder, outcome->flags);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        code_number(coder, numbers[i]);
    if (coder->out || coder->in->at < coder->in->end) {
        code_number(coder, &outcome->peak_memory_min_bytes);
        code_number(coder, &outcome->peak_memory_max_bytes);
    } else {
        outcome->peak_memory_min_bytes = outcome->peak_memory_max_bytes = UNKNOWN;
    }
}

static void code_wait(struct coder *coder, struct thread_wait *wait)
{
    int64_t tid = wait->tid;

    wait->kind = (uint8_t)code_kind(coder, wait->kind, WAIT_KIND_COUNT);
    wait->flags = (uint8_t)code_unsigned(coder, wait->flags);
    code_id(coder, &wait->task, RECORD_TASK);
    code_id(coder, &wait->other_task, RECORD_TASK);
    code_relative(coder, &tid, &coder->context->pid);
    wait->tid = (int32_t)CLAMP(tid, 0, INT32_MAX);
    code_text(coder, &wait->on);
    code_text(coder, &wait->outsider);
    wait->outsider_pid = (int32_t)(code_unsigned(coder, (uint32_t)wait->outsider_pid) & INT32_MAX);
    code_number(coder, &wait->timeout_ns);
    code_number(coder, &wait->wakeups);
    code_time(coder, &wait->start_ns);
    code_time(coder, &wait->end_ns);
}

static void code_line_number(struct coder *coder, int32_t *number)
{
    *number = (int32_t)(code_unsigned(coder, (uint32_t)*number) & INT32_MAX);
}

static void code_python_line(struct coder *coder, struct python_line *line)
{
    line->flags = (uint8_t)code_unsigned(coder, line->flags);
    code_text(coder, &line->file);
    code_text(coder, &line->function);
    code_text(coder, &line->source);
    code_line_number(coder, &line->first_number);
    code_line_number(coder, &line->number);
}

/* A time or a length, in whole microseconds: these are many, and no sample is more exact. */
static void code_microseconds(struct coder *coder, int64_t *ns, int64_t *previous_us)
{
    const int64_t most_us = TIME_LIMIT_NS / NS_PER_US;
    int64_t us = known(*ns) ? *ns / NS_PER_US : UNKNOWN;

    code_relative(coder, &us, previous_us);
    *ns = known(us) ? CLAMP(us, -most_us, most_us) * NS_PER_US : UNKNOWN;
}

static void code_python_sample(struct coder *coder, struct python_sample *sample)
{
    int64_t tid = sample->tid, no_cpu_us = 0;

    sample->flags = (uint8_t)code_unsigned(coder, sample->flags);
    sample->wait = (uint8_t)code_kind(coder, sample->wait, WAIT_KIND_COUNT);
    code_id(coder, &sample->task, RECORD_TASK);
    code_relative(coder, &tid, &coder->context->pid);
    sample->tid = (int32_t)CLAMP(tid, 0, INT32_MAX);
    code_text(coder, &sample->on);
    code_number(coder, &sample->memory_bytes);
    code_microseconds(coder, &sample->start_ns, &coder->context->time_ns);
    code_microseconds(coder, &sample->end_ns, &coder->context->time_ns);
    code_microseconds(coder, &sample->cpu_ns, &no_cpu_us);
    code_id(coder, &sample->stack, RECORD_PYTHON_STACK);
}

static void code_record(struct coder *coder, struct record *record)
{
    if (record->type <= RECORD_EVENT)
        code_id(coder, &record->id, record->type);
    switch (record->type) {
    case RECORD_TRACK:
        code_track(coder, &record->track);
        break;
    case RECORD_TASK:
        code_task(coder, &record->task);
        break;
    case RECORD_SERIES:
        code_series(coder, &record->series);
        break;
    case RECORD_FRAME:
        code_text(coder, &record->frame.function);
        code_text(coder, &record->frame.module);
        break;
    case RECORD_STACK:
        code_id(coder, &record->stack.caller, RECORD_STACK);
        code_id(coder, &record->stack.frame, RECORD_FRAME);
        break;
    case RECORD_EVENT:
        code_text(coder, &record->event.name);
        code_text(coder, &record->event.unit);
        break;
    case RECORD_STACK_SAMPLE:
        code_stack_sample(coder, &record->stack_sample);
        break;
    case RECORD_MARK:
        code_mark(coder, &record->mark);
        break;
    case RECORD_GAP:
        code_id(coder, &record->gap.track, RECORD_TRACK);
        code_time(coder, &record->gap.start_ns);
        code_time(coder, &record->gap.end_ns);
        code_number(coder, &record->gap.lost_count);
        code_text(coder, &record->gap.reason);
        break;
    case RECORD_FACT:
        code_id(coder, &record->fact.track, RECORD_TRACK);
        code_required_text(coder, &record->fact.key);
        code_required_text(coder, &record->fact.value);
        break;
    case RECORD_WARNING:
        code_required_text(coder, &record->warning);
        break;
    case RECORD_WAIT:
        code_wait(coder, &record->wait);
        break;
    case RECORD_EDGE:
        code_id(coder, &record->edge.before, RECORD_TASK);
        code_id(coder, &record->edge.after, RECORD_TASK);
        break;
    case RECORD_PYTHON_LINE:
        code_id(coder, &record->id, RECORD_PYTHON_LINE);
        code_python_line(coder, &record->python_line);
        break;
    case RECORD_PYTHON_STACK:
        code_id(coder, &record->id, RECORD_PYTHON_STACK);
        code_id(coder, &record->stack.caller, RECORD_PYTHON_STACK);
        code_id(coder, &record->stack.frame, RECORD_PYTHON_LINE);
        break;
    case RECORD_PYTHON_SAMPLE:
        code_python_sample(coder, &record->python_sample);
        break;
    default:
        code_outcome(coder, &record->outcome);
    }
}

void record_encode(struct record *record, struct record_context *context, struct buffer *out)
{
    struct byte_reader nothing = {0};

    code_record(&(struct coder){out, &nothing, context}, record);
}

/* With every call inlined, nothing is left of the half that writes. */
__attribute__((flatten)) bool record_decode(struct record *record, struct record_context *context,
                                            struct byte_reader fields)
{
    static const struct record blank;
    enum record_type type = record->type;

    *record = blank;
    record->type = type;
    code_record(&(struct coder){NULL, &fields, context}, record);
    return !fields.failed;
}

bool record_is_local(const struct record *record, int64_t *start_ns, int64_t *end_ns)
{
    *start_ns = *end_ns = UNKNOWN;
    if (record->type == RECORD_STACK_SAMPLE) {
        *start_ns = *end_ns = record->stack_sample.time_ns;
    } else if (record->type == RECORD_MARK && record->mark.kind == MARK_INSTANT) {
        *start_ns = *end_ns = record->mark.time_ns;
    } else if (record->type == RECORD_PYTHON_SAMPLE) {
        *start_ns = record->python_sample.start_ns;
        *end_ns = record->python_sample.end_ns;
    }
    return known(*start_ns);
}

uint32_t frame_checksum(const unsigned char *frame, size_t payload_size)
{
    return (uint32_t)crc32(0, frame + FRAME_SIZE_AT,
                           (uInt)(FRAME_HEADER_BYTES - FRAME_SIZE_AT + payload_size));
}
