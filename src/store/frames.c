#include "store/frames.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum {
    COMPRESSION_LEVEL = 3,
    READ_BYTES = 256 * 1024
};

static int write_header(int fd)
{
    unsigned char header[FILE_HEADER_BYTES] = FILE_MAGIC;

    little_endian_put(header + FILE_MAGIC_BYTES, 4, FORMAT_VERSION);
    return file_write_all(fd, header, sizeof(header));
}

int frame_writer_open(struct frame_writer *writer, int fd)
{
    *writer = (struct frame_writer){
        .fd = fd, .spare_fd = -1, .offset = FILE_HEADER_BYTES, .zstd = ZSTD_createCCtx()};
    if (!writer->zstd)
        return -ENOMEM;
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, WINDOW_LOG);
    return write_header(fd);
}

static void check_spare(struct frame_writer *writer, int rc)
{
    if (rc == 0)
        return;
    while (ftruncate(writer->spare_fd, 0) < 0 && errno == EINTR)
        continue;
    writer->spare_fd = -1;
}

void frame_writer_add_spare(struct frame_writer *writer, int fd)
{
    writer->spare_fd = fd;
    check_spare(writer, write_header(fd));
}

static int write_bytes(struct frame_writer *writer, const void *bytes, size_t size)
{
    if (writer->failure == 0)
        writer->failure = file_write_all(writer->fd, bytes, size);
    if (writer->spare_fd >= 0)
        check_spare(writer, file_write_all(writer->spare_fd, bytes, size));
    return writer->spare_fd >= 0 ? 0 : writer->failure;
}

static int compress_into(struct buffer *frame, ZSTD_CCtx *zstd, const void *data, size_t size)
{
    ZSTD_inBuffer in = {data, size, 0};

    for (size_t left = 1; left > 0;) {
        if (!buffer_reserve(frame, ZSTD_compressBound(size - in.pos)))
            return -ENOMEM;
        ZSTD_outBuffer out = {frame->data, frame->capacity, frame->size};
        left = ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_flush);
        if (ZSTD_isError(left))
            return -ENOMEM;
        frame->size = MIN(out.pos, frame->capacity);
    }
    return 0;
}

int frame_write(struct frame_writer *writer, enum frame_type type, const void *data, size_t size)
{
    static const unsigned char blank_header[FRAME_HEADER_BYTES] = FRAME_SYNC;
    struct buffer *frame = &writer->frame;

    buffer_clear(frame);
    buffer_append(frame, blank_header, sizeof(blank_header));
    if (type == FRAME_SEGMENT || type == FRAME_DIGEST)
        ZSTD_CCtx_reset(writer->zstd, ZSTD_reset_session_only);
    if (type == FRAME_INDEX || type == FRAME_END)
        buffer_append(frame, data, size);
    else if (compress_into(frame, writer->zstd, data, size) < 0)
        return -ENOMEM;
    if (frame->failed)
        return -ENOMEM;

    unsigned char *header = (unsigned char *)frame->data;
    size_t payload_size = frame->size - FRAME_HEADER_BYTES;
    little_endian_put(header + FRAME_SIZE_AT, 4, (uint32_t)payload_size);
    little_endian_put(header + FRAME_TYPE_AT, 2, type);
    little_endian_put(header + FRAME_SEQUENCE_AT, 2, writer->sequence++);
    little_endian_put(header + FRAME_CHECKSUM_AT, 4, frame_checksum(header, payload_size));
    writer->offset += (int64_t)frame->size;
    return write_bytes(writer, frame->data, frame->size);
}

void frame_writer_close(struct frame_writer *writer)
{
    ZSTD_freeCCtx(writer->zstd);
    buffer_free(&writer->frame);
}

bool store_recognizes(const void *head, size_t size)
{
    return size >= FILE_MAGIC_BYTES && memcmp(head, FILE_MAGIC, FILE_MAGIC_BYTES) == 0;
}

/* Reads until `wanted` unused bytes are at hand. Returns 1 if they are, 0 if the input ended. */
static int fill(struct frame_reader *reader, size_t wanted, struct error *err)
{
    struct buffer *window = &reader->window;

    while (window->size - reader->used < wanted && !reader->at_end) {
        if (reader->used > 0) {
            window->size -= reader->used;
            memmove(window->data, window->data + reader->used, window->size);
            reader->used = 0;
        }
        if (!buffer_reserve(window, READ_BYTES))
            return error_no_memory(err);
        ssize_t got = reader->source.read(reader->source.context, window->data + window->size,
                                          READ_BYTES, err);
        if (got < 0)
            return (int)got;
        window->size += (size_t)got;
        reader->at_end = got == 0;
    }
    return window->data && window->size - reader->used >= wanted;
}

static const unsigned char *unused_bytes(const struct frame_reader *reader)
{
    return (const unsigned char *)reader->window.data + reader->used;
}

/* Returns 1 once it is read, 0 if it is yet to be written, or a negative errno. */
static int read_header(struct frame_reader *reader, struct error *err)
{
    int rc = fill(reader, FILE_HEADER_BYTES, err);

    if (rc < 0 || (rc == 0 && reader->may_grow))
        return rc;
    if (!store_recognizes(reader->window.data, reader->window.size))
        return error_set(err, -EINVAL, "not a runchart recording");
    if (rc == 0)
        return error_set(err, -EINVAL, "the recording is cut off inside its header");
    uint32_t version = little_endian_get(unused_bytes(reader) + FILE_MAGIC_BYTES, 4);
    if (version == 0)
        return error_set(err, -EINVAL, "the recording's header is damaged");
    if (version > FORMAT_VERSION)
        return error_set(err, -ENOTSUP,
                         "the recording has format version %u, and this runchart reads up to %d; "
                         "it needs a newer runchart",
                         version, FORMAT_VERSION);
    reader->used = FILE_HEADER_BYTES;
    reader->has_header = true;
    return 1;
}

bool frame_is(const unsigned char *frame, enum frame_type type, size_t payload_size)
{
    return memcmp(frame, FRAME_SYNC, FRAME_SYNC_BYTES) == 0 &&
           little_endian_get(frame + FRAME_TYPE_AT, 2) == type &&
           little_endian_get(frame + FRAME_SIZE_AT, 4) == payload_size &&
           little_endian_get(frame + FRAME_CHECKSUM_AT, 4) == frame_checksum(frame, payload_size);
}

/* Once the end frame is there, a frame that reaches past it has a damaged size. */
static bool awaits_more(const struct frame_reader *reader)
{
    const unsigned char *end = (const unsigned char *)reader->window.data + reader->window.size;

    return reader->may_grow && !frame_is(end - FRAME_HEADER_BYTES, FRAME_END, 0);
}

/* Moves to the next whole frame with a right checksum. Returns 1, 0 if there is none, or an errno.
 */
static int find_intact_frame(struct frame_reader *reader, struct error *err)
{
    int rc = reader->has_header ? 1 : read_header(reader, err);

    while (rc > 0 && (rc = fill(reader, FRAME_HEADER_BYTES, err)) > 0) {
        uint32_t size = little_endian_get(unused_bytes(reader) + FRAME_SIZE_AT, 4);

        if (memcmp(unused_bytes(reader), FRAME_SYNC, FRAME_SYNC_BYTES) == 0 &&
            size <= FRAME_MAX_BYTES) {
            int is_whole = fill(reader, FRAME_HEADER_BYTES + size, err);
            const unsigned char *frame = unused_bytes(reader);

            if (is_whole < 0 || (!is_whole && awaits_more(reader)))
                return is_whole;
            if (is_whole &&
                little_endian_get(frame + FRAME_CHECKSUM_AT, 4) == frame_checksum(frame, size))
                return 1;
        }
        /* Only damage if a frame follows; otherwise the file was cut here. */
        reader->has_skipped = true;
        reader->used++;
    }
    return rc;
}

int frame_read(struct frame_reader *reader, struct error *err)
{
    reader->at_end &= !reader->may_grow;
    for (;;) {
        int rc = find_intact_frame(reader, err);
        if (rc <= 0)
            return rc;

        const unsigned char *frame = unused_bytes(reader);
        uint32_t size = little_endian_get(frame + FRAME_SIZE_AT, 4);
        uint32_t type = little_endian_get(frame + FRAME_TYPE_AT, 2);
        uint16_t sequence = (uint16_t)little_endian_get(frame + FRAME_SEQUENCE_AT, 2);
        if (reader->has_skipped || (sequence != reader->sequence && !reader->has_jumped)) {
            reader->lost = true;
            reader->in_segment = false;
        }
        reader->has_skipped = reader->has_jumped = false;
        reader->sequence = (uint16_t)(sequence + 1);
        reader->used += FRAME_HEADER_BYTES + size;
        reader->payload = byte_reader_of(frame + FRAME_HEADER_BYTES, size);

        if (type == FRAME_SEGMENT || (type == FRAME_DIGEST && reader->reads_digests)) {
            reader->in_segment = true;
            return FRAME_SEGMENT;
        }
        if (type == FRAME_END || (type == FRAME_MORE && reader->in_segment))
            return (int)type;
        reader->lost |= type == FRAME_MORE;
    }
}

void frame_reader_jump(struct frame_reader *reader, bool to_digest)
{
    reader->used = reader->window.size;
    reader->at_end = reader->in_segment = false;
    reader->has_jumped = true;
    reader->reads_digests = to_digest;
}

void frame_reader_close(struct frame_reader *reader)
{
    buffer_free(&reader->window);
}

static ssize_t read_range(void *context, void *bytes, size_t size, struct error *err)
{
    struct file_range *range = context;
    ssize_t got;

    size = (size_t)MIN((int64_t)size, range->end - range->offset);
    while ((got = pread(range->fd, bytes, size, range->offset)) < 0 && errno == EINTR)
        continue;
    if (got < 0)
        return error_system(err, "cannot read");
    range->offset += got;
    return got;
}

struct byte_source file_range_as_source(struct file_range *range)
{
    return (struct byte_source){read_range, range};
}
