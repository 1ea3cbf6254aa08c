/* The layout of the file, as docs/format.md gives it. Private to the store. */
#ifndef RUNCHART_STORE_FORMAT_H
#define RUNCHART_STORE_FORMAT_H

#include "base/varint.h"
#include "model/records.h"

#define FILE_MAGIC "\x89RCHART\n"
#define FRAME_SYNC "\xf0RCf"

enum {
    FORMAT_VERSION = 1,
    FILE_MAGIC_BYTES = 8,
    FILE_HEADER_BYTES = 12,
    FRAME_SYNC_BYTES = 4,
    FRAME_HEADER_BYTES = 16,
    FRAME_MAX_BYTES = 8 << 20, /* of a payload, and of what it unpacks to */
    TEXT_MAX_BYTES = 1 << 20,
    WINDOW_LOG = 18,
    WINDOW_LOG_MAX = 23,
};

/* Offsets in a frame's header. */
enum {
    FRAME_CHECKSUM_AT = 4,
    FRAME_SIZE_AT = 8,
    FRAME_TYPE_AT = 12,
    FRAME_SEQUENCE_AT = 14
};

enum frame_type {
    FRAME_SEGMENT = 1,
    FRAME_MORE = 2,
    FRAME_END = 3,
    FRAME_DIGEST = 4,
    FRAME_INDEX = 5,
};
enum section_type {
    SECTION_RECORDS = 1,
    SECTION_SAMPLE_KEYS,
    SECTION_SAMPLE_VALUES,
    SECTION_WAITS, /* apart, since a reader that skipped one would misread the records after it */
    SECTION_PYTHON,
    SECTION_LIMIT
};

enum record_type {
    RECORD_TRACK = 1,
    RECORD_TASK,
    RECORD_SERIES,
    RECORD_FRAME,
    RECORD_STACK,
    RECORD_EVENT,
    RECORD_STACK_SAMPLE,
    RECORD_MARK,
    RECORD_GAP,
    RECORD_FACT,
    RECORD_WARNING,
    RECORD_OUTCOME,
    RECORD_WAIT,
    RECORD_EDGE,
    RECORD_PYTHON_LINE,
    RECORD_PYTHON_STACK,
    RECORD_PYTHON_SAMPLE,
    RECORD_LIMIT,
};

struct record {
    enum record_type type;
    uint32_t id; /* of a track, task, series, frame, stack, event or Python line */
    union {
        struct track track;
        struct task task;
        struct series series;
        struct frame frame;
        struct stack stack;
        struct profile_event event;
        struct stack_sample stack_sample;
        struct mark mark;
        struct gap gap;
        struct fact fact;
        const char *warning;
        struct outcome outcome;
        struct thread_wait wait;
        struct edge edge;
        struct python_line python_line;
        struct python_sample python_sample;
    };
};

/* What the fields of one section's records are relative to. Zeroed at the start of each frame. */
struct record_context {
    int64_t time_ns, pid, ids[RECORD_LIMIT];
};

/* Appends the record's fields. */
void record_encode(struct record *record, struct record_context *context, struct buffer *out);

/* Reads the fields of a record of record->type. Texts point into the input. False if malformed. */
bool record_decode(struct record *record, struct record_context *context,
                   struct byte_reader fields);

/* Whether cropping drops the record unless its window touches these times. */
bool record_is_local(const struct record *record, int64_t *start_ns, int64_t *end_ns);

/* Of everything in a frame after the checksum itself. */
uint32_t frame_checksum(const unsigned char *frame, size_t payload_size);

static inline uint32_t little_endian_get(const unsigned char *at, int size)
{
    uint32_t value = 0;

    while (size-- > 0)
        value = value << 8 | at[size];
    return value;
}

static inline void little_endian_put(unsigned char *at, int size, uint32_t value)
{
    for (int i = 0; i < size; i++, value >>= 8)
        at[i] = (unsigned char)value;
}

#endif
