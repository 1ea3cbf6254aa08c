/*
 * The index. After each stretch of a long file come a digest, which stands in for the stretch when
 * a window does not touch it, and an entry that says where both lie. Private to the store.
 */
#ifndef RUNCHART_STORE_INDEX_H
#define RUNCHART_STORE_INDEX_H

#include "store/frames.h"

/* The payload of a FRAME_INDEX, as little-endian integers in this order. Times may be UNKNOWN. */
struct index_entry {
    int64_t stretch_offset;         /* which is where the entry before ends */
    int64_t digest_offset;          /* or 0 */
    int64_t earliest_ns, latest_ns; /* of what the digest leaves out */
    int64_t run_start_ns, run_end_ns;
};

enum {
    INDEX_FIELDS = sizeof(struct index_entry) / sizeof(int64_t),
    INDEX_FRAME_BYTES = FRAME_HEADER_BYTES + sizeof(struct index_entry),
};

struct index_writer;

/* NULL if memory ran out. */
struct index_writer *index_writer_new(struct frame_writer *frames);

/* Writes a frame of content, after the index of the stretch that it ends. Zero or an errno. */
int index_write_frame(struct index_writer *index, enum frame_type type, const struct buffer *bytes);

/* Completes the index, if the file is long enough to have one, and writes the end frame. */
int index_write_end(struct index_writer *index);
void index_writer_free(struct index_writer *index);

#endif
