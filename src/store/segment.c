#include "store/segment.h"

enum {
    CONTENT_STEP_BYTES = 256 * 1024
};

static void pack_column(void *context, uint32_t series, struct point *points, size_t count)
{
    struct segment *segment = context;
    struct buffer *bytes = &segment->block_bytes;

    if (!buffer_reserve(bytes, PACKED_MOST_BYTES))
        return;
    struct segment_block block = {
        series, packed_from_samples((unsigned char *)bytes->data + bytes->size, points, count)};

    bytes->size += block.points.size;
    bytes->failed |= !ARRAY_PUSH(&segment->blocks, block);
}

void segment_begin(struct segment *segment)
{
    segment->columns.take = pack_column;
    segment->columns.context = segment;
    columns_begin_segment(&segment->columns);
    segment->follows_loss = segment->is_damaged = false;
    if (!segment->zstd)
        segment->zstd = ZSTD_createDCtx();
    segment->out_of_memory |= !segment->zstd;
    if (!segment->zstd)
        return;
    ZSTD_DCtx_reset(segment->zstd, ZSTD_reset_session_only);
    ZSTD_DCtx_setParameter(segment->zstd, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);
}

void segment_add_frame(struct segment *segment, const void *payload, size_t size)
{
    buffer_append(&segment->frames, &size, sizeof(size));
    buffer_append(&segment->frames, payload, size);
    segment->out_of_memory |= segment->frames.failed;
}

static bool decompress(struct segment *segment, ZSTD_inBuffer in)
{
    struct buffer *contents = &segment->contents;
    size_t most = contents->size + FRAME_MAX_BYTES;

    while (contents->size <= most && buffer_reserve(contents, CONTENT_STEP_BYTES)) {
        ZSTD_outBuffer out = {contents->data, contents->size + CONTENT_STEP_BYTES, contents->size};
        if (ZSTD_isError(ZSTD_decompressStream(segment->zstd, &out, &in)))
            return false;
        contents->size = out.pos;
        if (in.pos == in.size && out.pos < out.size)
            return true;
    }
    return false;
}

static bool unpack_frame(struct segment *segment)
{
    const char *frame = segment->frames.data + segment->frames_taken;
    struct buffer *contents = &segment->contents;
    size_t size, start = contents->size;
    struct content content;

    memcpy(&size, frame, sizeof(size));
    segment->frames_taken += sizeof(size) + size;
    if (!decompress(segment, (ZSTD_inBuffer){frame + sizeof(size), size, 0}) ||
        !content_open(&content, contents->data + start, contents->size - start))
        return false;
    contents->failed |= !ARRAY_PUSH(&segment->content_ends, contents->size);
    if (!known(segment->first_ns))
        segment->first_ns = columns_first_time_ns(&segment->columns, &content);
    return columns_add(&segment->columns, &content);
}

void segment_unpack(struct segment *segment)
{
    segment->content_ends.count = segment->blocks.count = 0;
    segment->first_ns = UNKNOWN;
    buffer_clear(&segment->contents);
    buffer_clear(&segment->block_bytes);
    segment->is_damaged |= segment->out_of_memory;
    while (segment_has_frames(segment) && !segment->is_damaged &&
           segment->contents.size < FRAME_MAX_BYTES)
        segment->is_damaged = !unpack_frame(segment);
    columns_flush(&segment->columns);
    if (segment->is_damaged || !segment_has_frames(segment))
        segment->frames_taken = segment->frames.size = 0;
    segment->out_of_memory |=
        segment->contents.failed || segment->block_bytes.failed || segment->columns.out_of_memory;
}

void segment_release(struct segment *segment)
{
    buffer_free(&segment->frames);
    buffer_free(&segment->contents);
    buffer_free(&segment->block_bytes);
    ARRAY_FREE(&segment->content_ends);
    ARRAY_FREE(&segment->blocks);
    ZSTD_freeDCtx(segment->zstd);
    columns_release(&segment->columns);
}
