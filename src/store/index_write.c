/* Makes the index from the frames themselves, on the thread that writes them. */
#include "store/columns.h"
#include "store/index.h"

enum {
    STRETCH_BYTES = 2 << 20, /* of content, at least */
    /* A stretch that is mostly tasks is its own digest: a copy would save little. */
    DIGEST_MOST_BYTES = STRETCH_BYTES / 16,
    DIGEST_MOST_SERIES = DIGEST_MOST_BYTES / 8,
};

/* Cropping looks at the readings next to its window, however far off those are. */
struct series_ends {
    uint32_t series;
    bool has_many;
    struct point first, last;
};

struct index_writer {
    struct frame_writer *frames;
    struct columns columns;
    struct outcome outcome;
    bool has_outcome;

    /* Of the stretch that is being written. */
    struct index_entry entry;
    size_t stretch_bytes;
    struct content_writer digest;
    ARRAY(struct series_ends) ends;
    struct map ends_by_series;
    bool lacks_digest;
};

static void cover(struct index_entry *entry, int64_t start_ns, int64_t end_ns)
{
    entry->earliest_ns = MIN(known_or(entry->earliest_ns, start_ns), start_ns);
    entry->latest_ns = MAX(entry->latest_ns, end_ns);
}

static void digest_record(void *context, struct record *record)
{
    struct index_writer *index = context;
    int64_t start_ns, end_ns;

    if (record->type == RECORD_OUTCOME && record->outcome.track == NO_ID) {
        index->outcome = record->outcome;
        index->has_outcome = true;
    } else if (record_is_local(record, &start_ns, &end_ns)) {
        cover(&index->entry, start_ns, end_ns);
    } else if (!index->lacks_digest) {
        content_add_record(&index->digest, record);
    }
}

static void digest_readings(void *context, uint32_t series, struct point *points, size_t count)
{
    struct index_writer *index = context;
    const uint64_t *place = map_ensure(&index->ends_by_series, series, index->ends.count);
    struct series_ends blank = {series, .first.time_ns = UNKNOWN};

    if (!place || (*place == index->ends.count && !ARRAY_PUSH(&index->ends, blank))) {
        index->lacks_digest = true;
        return;
    }
    struct series_ends *ends = &index->ends.items[*place];

    ends->has_many = count > 1 || known(ends->first.time_ns);
    if (!known(ends->first.time_ns))
        ends->first = ends->last = *points;
    for (size_t i = 0; i < count; i++) {
        if (points[i].time_ns < ends->first.time_ns)
            ends->first = points[i];
        if (points[i].time_ns >= ends->last.time_ns)
            ends->last = points[i];
    }
}

static void begin_stretch(struct index_writer *index)
{
    index->entry = (struct index_entry){index->frames->offset, 0, UNKNOWN, UNKNOWN};
    index->stretch_bytes = index->ends.count = 0;
    index->lacks_digest = false;
    map_clear(&index->ends_by_series);
    content_writer_release(&index->digest);
}

struct index_writer *index_writer_new(struct frame_writer *frames)
{
    struct index_writer *index = calloc(1, sizeof(*index));

    if (index) {
        index->frames = frames;
        index->columns = (struct columns){digest_readings, index};
        index->outcome = outcome_blank();
        begin_stretch(index);
    }
    return index;
}

static int write_digest(struct index_writer *index)
{
    ARRAY_EACH(ends, &index->ends) {
        cover(&index->entry, ends->first.time_ns, ends->last.time_ns);
        content_add_reading(&index->digest, ends->series, ends->first);
    }
    ARRAY_EACH(ends, &index->ends)
        if (ends->has_many)
            content_add_reading(&index->digest, ends->series, ends->last);
    if (index->has_outcome)
        content_add_record(&index->digest,
                           &(struct record){RECORD_OUTCOME, .outcome = index->outcome});

    struct buffer bytes = content_take(&index->digest);
    int rc = 0;

    if (!bytes.failed && bytes.size <= DIGEST_MOST_BYTES) {
        index->entry.digest_offset = index->frames->offset;
        rc = frame_write(index->frames, FRAME_DIGEST, bytes.data, bytes.size);
    }
    buffer_free(&bytes);
    return rc;
}

static int end_stretch(struct index_writer *index)
{
    int rc = index->lacks_digest ? 0 : write_digest(index);
    int64_t fields[INDEX_FIELDS];

    index->entry.run_start_ns = index->outcome.start_ns;
    index->entry.run_end_ns = index->outcome.end_ns;
    memcpy(fields, &index->entry, sizeof(fields));
    for (size_t i = 0; i < INDEX_FIELDS; i++)
        little_endian_store(&fields[i], (uint64_t)fields[i]);
    if (rc == 0)
        rc = frame_write(index->frames, FRAME_INDEX, fields, sizeof(fields));
    begin_stretch(index);
    return rc;
}

int index_write_frame(struct index_writer *index, enum frame_type type, const struct buffer *bytes)
{
    struct content content;
    int rc = 0;

    if (type == FRAME_SEGMENT) {
        columns_begin_segment(&index->columns);
        if (index->stretch_bytes >= STRETCH_BYTES)
            rc = end_stretch(index);
    }
    if (rc == 0)
        rc = frame_write(index->frames, type, bytes->data, bytes->size);
    index->stretch_bytes += bytes->size;

    bool is_digested = content_open(&content, bytes->data, bytes->size) &&
                       content_visit_records(&content, digest_record, index) &&
                       !index->lacks_digest && columns_add(&index->columns, &content);
    columns_flush(&index->columns);
    index->lacks_digest |= !is_digested || content_size(&index->digest) > DIGEST_MOST_BYTES ||
                           index->ends.count > DIGEST_MOST_SERIES;
    return rc;
}

int index_write_end(struct index_writer *index)
{
    int rc = index->entry.stretch_offset > FILE_HEADER_BYTES ? end_stretch(index) : 0;

    return rc < 0 ? rc : frame_write(index->frames, FRAME_END, NULL, 0);
}

void index_writer_free(struct index_writer *index)
{
    if (!index)
        return;
    columns_release(&index->columns);
    content_writer_release(&index->digest);
    ARRAY_FREE(&index->ends);
    map_free(&index->ends_by_series);
    free(index);
}
