/* What a frame holds once it is unpacked: sections of records and readings. Private to the store.
 */
#ifndef RUNCHART_STORE_CONTENT_H
#define RUNCHART_STORE_CONTENT_H

#include "base/map.h"
#include "store/format.h"

/* The content of the next frame. A zeroed one is empty, and at the start of a segment. */
struct content_writer {
    struct buffer sections[SECTION_LIMIT], scratch;
    struct record_context contexts[SECTION_LIMIT];
    uint32_t last_series;
    int64_t last_time_ns;
    struct map bases; /* by series, within this segment */
};

void content_add_record(struct content_writer *content, struct record *record);
void content_add_reading(struct content_writer *content, uint32_t series, struct point point);
size_t content_size(const struct content_writer *content);

/* Hands over the content, to free, and begins the next frame. `failed` is set if anything was. */
struct buffer content_take(struct content_writer *content);
void content_begin_segment(struct content_writer *content);
void content_writer_release(struct content_writer *content);

/* The sections of a frame, by type. */
struct content {
    struct byte_reader sections[SECTION_LIMIT];
};

/* These are false if the frame is malformed, which may show after some records were visited. */
bool content_open(struct content *content, const void *bytes, size_t size);
bool content_visit_records(const struct content *content,
                           void (*visit)(void *context, struct record *record), void *context);

#endif
