/*
 * Unpacks the frames of one segment. That is most of the work of reading a file, and needs nothing
 * from other segments, so several can be unpacked at once. Private to the store.
 */
#ifndef RUNCHART_STORE_SEGMENT_H
#define RUNCHART_STORE_SEGMENT_H

#include <zstd.h>

#include "base/workers.h"
#include "store/columns.h"

struct segment_block {
    uint32_t series;
    struct packed_points points; /* whose bytes follow those of the block before */
};

/* A zeroed one is empty. */
struct segment {
    struct work work;
    bool follows_loss;

    /* Frames as they are in the file, each after its size, from `frames_taken` on. */
    struct buffer frames;
    size_t frames_taken;

    /* What segment_unpack made of some of them. */
    struct buffer contents;
    ARRAY(size_t) content_ends;
    ARRAY(struct segment_block) blocks;
    struct buffer block_bytes;
    int64_t first_ns; /* the time of their first reading, or UNKNOWN */
    bool is_damaged;  /* the frames after them are lost */
    bool out_of_memory;

    ZSTD_DCtx *zstd;
    struct columns columns;
};

void segment_begin(struct segment *segment);
void segment_add_frame(struct segment *segment, const void *payload, size_t size);

static inline bool segment_has_frames(const struct segment *segment)
{
    return segment->frames_taken < segment->frames.size;
}

/* Replaces what it made before. It takes every frame of a usual segment, but stops before 16 MiB.
 */
void segment_unpack(struct segment *segment);
void segment_release(struct segment *segment);

#endif
