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
    *writer = (struct frame_writer){.fd = fd, .spare_fd = -1, .zstd = ZSTD_createCCtx()};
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
    if (type == FRAME_SEGMENT)
        ZSTD_CCtx_reset(writer->zstd, ZSTD_reset_session_only);
    if (frame->failed || (size > 0 && compress_into(frame, writer->zstd, data, size) < 0))
        return -ENOMEM;

    unsigned char *header = (unsigned char *)frame->data;
    size_t payload_size = frame->size - FRAME_HEADER_BYTES;
    little_endian_put(header + FRAME_SIZE_AT, 4, (uint32_t)payload_size);
    little_endian_put(header + FRAME_TYPE_AT, 2, type);
    little_endian_put(header + FRAME_SEQUENCE_AT, 2, writer->sequence++);
    little_endian_put(header + FRAME_CHECKSUM_AT, 4, frame_checksum(header, payload_size));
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

int frame_reader_open(struct frame_reader *reader, struct byte_source source, struct error *err)
{
    *reader = (struct frame_reader){.source = source, .zstd = ZSTD_createDCtx()};
    if (!reader->zstd)
        return error_no_memory(err);
    ZSTD_DCtx_setParameter(reader->zstd, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);

    int rc = fill(reader, FILE_HEADER_BYTES, err);
    if (rc < 0)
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
    return 0;
}

/* Whether a whole frame with a right checksum comes next: 1, 0 or a negative errno. */
static int at_intact_frame(struct frame_reader *reader, struct error *err)
{
    uint32_t size = little_endian_get(unused_bytes(reader) + FRAME_SIZE_AT, 4);

    if (memcmp(unused_bytes(reader), FRAME_SYNC, FRAME_SYNC_BYTES) != 0 || size > FRAME_MAX_BYTES)
        return 0;
    int rc = fill(reader, FRAME_HEADER_BYTES + size, err);
    if (rc <= 0)
        return rc;
    const unsigned char *frame = unused_bytes(reader);
    return little_endian_get(frame + FRAME_CHECKSUM_AT, 4) == frame_checksum(frame, size);
}

static bool unpack(struct frame_reader *reader, const void *payload, size_t size)
{
    ZSTD_inBuffer in = {payload, size, 0};
    struct buffer *data = &reader->data;

    while (data->size <= FRAME_MAX_BYTES && buffer_reserve(data, READ_BYTES)) {
        ZSTD_outBuffer out = {data->data, data->capacity - 1, data->size};
        if (ZSTD_isError(ZSTD_decompressStream(reader->zstd, &out, &in)))
            return false;
        data->size = out.pos;
        if (in.pos == in.size && out.pos < out.size)
            return true;
    }
    return false;
}

int frame_read(struct frame_reader *reader, struct error *err)
{
    for (bool skipped = false;;) {
        int rc = fill(reader, FRAME_HEADER_BYTES, err);
        if (rc <= 0)
            return rc;
        rc = at_intact_frame(reader, err);
        if (rc < 0)
            return rc;
        if (rc == 0) {
            /* Only damage if a frame follows; otherwise the file was cut here. */
            skipped = true;
            reader->used++;
            continue;
        }

        const unsigned char *frame = unused_bytes(reader);
        uint32_t size = little_endian_get(frame + FRAME_SIZE_AT, 4);
        uint32_t type = little_endian_get(frame + FRAME_TYPE_AT, 2);
        uint16_t sequence = (uint16_t)little_endian_get(frame + FRAME_SEQUENCE_AT, 2);
        if (skipped || sequence != reader->sequence) {
            reader->lost = true;
            reader->in_segment = skipped = false;
        }
        reader->sequence = (uint16_t)(sequence + 1);
        reader->used += FRAME_HEADER_BYTES + size;
        buffer_clear(&reader->data);

        if (type == FRAME_END)
            return FRAME_END;
        if (type == FRAME_SEGMENT) {
            ZSTD_DCtx_reset(reader->zstd, ZSTD_reset_session_only);
            reader->in_segment = true;
        } else if (type != FRAME_MORE) {
            continue;
        }
        if (reader->in_segment && unpack(reader, frame + FRAME_HEADER_BYTES, size))
            return (int)type;
        if (reader->data.failed)
            return error_no_memory(err);
        reader->lost = true;
        reader->in_segment = false;
    }
}

void frame_reader_close(struct frame_reader *reader)
{
    ZSTD_freeDCtx(reader->zstd);
    buffer_free(&reader->window);
    buffer_free(&reader->data);
}
