#include "import/source/decompress.h"

#include <inttypes.h>
#include <lzma.h>
#include <string.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/units.h"

enum step {
    STEP_MORE,
    STEP_STREAM_END,
    STEP_DAMAGED
};

/* A step lowers the sizes by what it took and what it wrote. */
struct transfer {
    const void *from;
    size_t from_size;
    void *to;
    size_t to_size;
};

struct codec {
    const char *name;
    const char *signature;
    size_t signature_size;
    void *(*open)(void);
    enum step (*step)(void *state, struct transfer *transfer);
    void (*close)(void *state);
};

static void *gzip_open(void)
{
    z_stream *stream = calloc(1, sizeof(*stream));

    if (stream && inflateInit2(stream, MAX_WBITS + 16) == Z_OK)
        return stream;
    free(stream);
    return NULL;
}

static enum step gzip_step(void *state, struct transfer *transfer)
{
    z_stream *stream = state;

    stream->next_in = transfer->from;
    stream->avail_in = (uInt)transfer->from_size;
    stream->next_out = transfer->to;
    stream->avail_out = (uInt)transfer->to_size;
    int rc = inflate(stream, Z_NO_FLUSH);
    transfer->from_size = stream->avail_in;
    transfer->to_size = stream->avail_out;
    if (rc == Z_STREAM_END)
        return STEP_STREAM_END;
    return rc == Z_OK || rc == Z_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static void gzip_close(void *state)
{
    inflateEnd(state);
    free(state);
}

static void *xz_open(void)
{
    lzma_stream *stream = calloc(1, sizeof(*stream));

    /* `xz -9` needs 65 MiB. */
    if (stream && lzma_stream_decoder(stream, 512 * MIB, 0) == LZMA_OK)
        return stream;
    free(stream);
    return NULL;
}

static enum step xz_step(void *state, struct transfer *transfer)
{
    lzma_stream *stream = state;

    stream->next_in = transfer->from;
    stream->avail_in = transfer->from_size;
    stream->next_out = transfer->to;
    stream->avail_out = transfer->to_size;
    lzma_ret rc = lzma_code(stream, LZMA_RUN);
    transfer->from_size = stream->avail_in;
    transfer->to_size = stream->avail_out;
    if (rc == LZMA_STREAM_END)
        return STEP_STREAM_END;
    return rc == LZMA_OK || rc == LZMA_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static void xz_close(void *state)
{
    lzma_end(state);
    free(state);
}

static void *zstd_open(void)
{
    return ZSTD_createDCtx();
}

static enum step zstd_step(void *state, struct transfer *transfer)
{
    ZSTD_inBuffer from = {transfer->from, transfer->from_size, 0};
    ZSTD_outBuffer to = {transfer->to, transfer->to_size, 0};
    size_t rc = ZSTD_decompressStream(state, &to, &from);

    transfer->from_size -= from.pos;
    transfer->to_size -= to.pos;
    if (ZSTD_isError(rc))
        return STEP_DAMAGED;
    return rc == 0 ? STEP_STREAM_END : STEP_MORE;
}

static void zstd_close(void *state)
{
    ZSTD_freeDCtx(state);
}

const struct codec *codec_find(const char *head, size_t size)
{
    static const struct codec codecs[] = {
        {"gzip", "\x1f\x8b\x08", 3, gzip_open, gzip_step, gzip_close},
        {"xz", "\3757zXZ", 6, xz_open, xz_step, xz_close},
        {"zstd", "\x28\xb5\x2f\xfd", 4, zstd_open, zstd_step, zstd_close},
        /* pzstd begins with a skippable frame. */
        {"zstd", "\x50\x2a\x4d\x18", 4, zstd_open, zstd_step, zstd_close},
    };

    for (const struct codec *codec = codecs; codec < codecs + COUNT_OF(codecs); codec++)
        if (size >= codec->signature_size &&
            memcmp(head, codec->signature, codec->signature_size) == 0)
            return codec;
    return NULL;
}

static int begin_stream(struct decompressor *self, const struct codec *codec, struct error *err)
{
    if (self->state)
        self->codec->close(self->state);
    self->codec = codec;
    self->state = codec->open();
    self->between_streams = false;
    return self->state ? 0 : error_no_memory(err);
}

static ssize_t read_plain(void *context, void *bytes, size_t size, struct error *err)
{
    struct decompressor *self = context;

    size = MIN(size, GIB);
    for (;;) {
        const char *packed;
        ssize_t available = input_peek(self->packed, 8, &packed, err);
        if (available < 0)
            return available;
        if (self->between_streams) {
            /* Files joined by cat are several streams. Anything else that follows is padding. */
            const struct codec *next = codec_find(packed, (size_t)available);
            if (!next)
                return 0;
            if (begin_stream(self, next, err) < 0)
                return -ENOMEM;
        }
        struct transfer transfer = {packed, (size_t)available, bytes, size};
        enum step step = self->codec->step(self->state, &transfer);

        input_skip(self->packed, (size_t)available - transfer.from_size);
        self->between_streams = step == STEP_STREAM_END;
        if (step == STEP_DAMAGED)
            return error_set(err, -EILSEQ, "offset %" PRId64 ": the %s data is damaged",
                             self->packed->offset, self->codec->name);
        if (transfer.to_size < size)
            return (ssize_t)(size - transfer.to_size);
        if (step == STEP_MORE && transfer.from_size == (size_t)available) {
            input_mark_cut(self->packed);
            return 0;
        }
    }
}

int decompressor_open(struct decompressor *decompressor, const struct codec *codec,
                      struct input *packed, struct error *err)
{
    *decompressor = (struct decompressor){
        .plain = input_through(packed, (struct byte_source){read_plain, decompressor}),
        .packed = packed};
    return begin_stream(decompressor, codec, err);
}

void decompressor_close(struct decompressor *decompressor)
{
    if (decompressor->state)
        decompressor->codec->close(decompressor->state);
    input_release(&decompressor->plain);
}
