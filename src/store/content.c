#include "store/content.h"

#include "store/codec.h"

static enum section_type section_of(enum record_type type)
{
    if (type >= RECORD_PYTHON_LINE)
        return SECTION_PYTHON;
    return type >= RECORD_WAIT ? SECTION_WAITS : SECTION_RECORDS;
}

static void put_part(struct buffer *out, uint64_t type, const struct buffer *part)
{
    varint_put(out, type);
    varint_put(out, part->size);
    buffer_append(out, part->data, part->size);
    out->failed |= part->failed;
}

void content_add_record(struct content_writer *content, struct record *record)
{
    enum section_type type = section_of(record->type);

    buffer_clear(&content->scratch);
    record_encode(record, &content->contexts[type], &content->scratch);
    put_part(&content->sections[type], record->type, &content->scratch);
}

void content_add_reading(struct content_writer *content, uint32_t series, struct point point)
{
    struct buffer *keys = &content->sections[SECTION_SAMPLE_KEYS];
    uint64_t *base = map_ensure(&content->bases, series, 0);
    bool moved = point.time_ns != content->last_time_ns;

    keys->failed |= !base;
    if (!base)
        return;
    varint_put(keys, codec_tagged((int64_t)series - content->last_series, 1, moved));
    if (moved)
        codec_put_time(keys, point.time_ns - content->last_time_ns);
    codec_put_value(&content->sections[SECTION_SAMPLE_VALUES], (int64_t *)base, point.value);
    content->last_series = series;
    content->last_time_ns = point.time_ns;
}

size_t content_size(const struct content_writer *content)
{
    size_t total = 0;

    for (int type = SECTION_RECORDS; type < SECTION_LIMIT; type++)
        total += content->sections[type].size;
    return total;
}

struct buffer content_take(struct content_writer *content)
{
    struct buffer bytes = {0};

    buffer_reserve(&bytes, content_size(content) + 64);
    for (int type = SECTION_RECORDS; type < SECTION_LIMIT; type++) {
        put_part(&bytes, (uint64_t)type, &content->sections[type]);
        buffer_clear(&content->sections[type]);
    }
    memset(content->contexts, 0, sizeof(content->contexts));
    content->last_series = 0;
    return bytes;
}

void content_begin_segment(struct content_writer *content)
{
    content->last_time_ns = 0;
    map_clear(&content->bases);
}

void content_writer_release(struct content_writer *content)
{
    for (int type = SECTION_RECORDS; type < SECTION_LIMIT; type++)
        buffer_free(&content->sections[type]);
    buffer_free(&content->scratch);
    map_free(&content->bases);
    *content = (struct content_writer){0};
}

/* Reads a type, a size and that many bytes. False at the end, and if they are malformed. */
static inline bool next_part(struct byte_reader *in, uint64_t *type, struct byte_reader *part)
{
    if (in->at == in->end)
        return false;
    *type = varint_get(in);
    uint64_t size = varint_get(in);
    in->failed |= size > (uint64_t)(in->end - in->at);
    if (in->failed)
        return false;
    *part = byte_reader_of(in->at, size);
    in->at += size;
    return true;
}

bool content_open(struct content *content, const void *bytes, size_t size)
{
    struct byte_reader in = byte_reader_of(bytes, size), part;

    *content = (struct content){0};
    for (uint64_t type; next_part(&in, &type, &part);)
        if (type < SECTION_LIMIT)
            content->sections[type] = part;
    return !in.failed;
}

static bool visit_section(struct byte_reader in, void (*visit)(void *, struct record *),
                          void *context)
{
    struct record_context relative = {0};
    struct byte_reader fields;
    struct record record;

    for (uint64_t type; next_part(&in, &type, &fields);) {
        if (type < RECORD_TRACK || type >= RECORD_LIMIT)
            continue;
        record.type = (enum record_type)type;
        if (!record_decode(&record, &relative, fields))
            return false;
        visit(context, &record);
    }
    return !in.failed;
}

bool content_visit_records(const struct content *content,
                           void (*visit)(void *context, struct record *record), void *context)
{
    for (int type = SECTION_RECORDS; type < SECTION_LIMIT; type++)
        if (type != SECTION_SAMPLE_KEYS && type != SECTION_SAMPLE_VALUES &&
            !visit_section(content->sections[type], visit, context))
            return false;
    return true;
}
