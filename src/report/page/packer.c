#include "report/page/packer.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = 15 + 16,
    GZIP_LEVEL = 5,
    GZIP_MEMORY_LEVEL = 8,
    CHUNK_BYTES = 3 * 4096,
};

struct packing {
    struct work work;
    const char *name;
    block_filler *fill; /* or NULL */
    void *context;
    struct buffer block, packed;
};

static bool gzip(const struct buffer *block, struct buffer *out)
{
    z_stream stream = {.next_in = (const unsigned char *)block->data};
    unsigned char chunk[CHUNK_BYTES];
    size_t left = block->size;
    int status = deflateInit2(&stream, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);

    while (status == Z_OK) {
        stream.next_out = chunk;
        stream.avail_out = sizeof(chunk);
        if (stream.avail_in == 0) {
            stream.avail_in = (unsigned)MIN(left, UINT32_MAX);
            left -= stream.avail_in;
        }
        status = deflate(&stream, left > 0 ? Z_NO_FLUSH : Z_FINISH);
        buffer_append(out, chunk, sizeof(chunk) - stream.avail_out);
    }
    deflateEnd(&stream);
    return status == Z_STREAM_END;
}

static void pack(void *context)
{
    struct packing *packing = context;

    if (packing->fill)
        packing->fill(packing->context, &packing->block);
    if (packing->block.failed || !gzip(&packing->block, &packing->packed))
        packing->packed.failed = true;
    buffer_free(&packing->block);
}

static void add(struct packer *packer, struct packing wanted)
{
    struct packing *packing = malloc(sizeof(*packing));

    if (!packing || !ARRAY_PUSH(&packer->packings, packing)) {
        free(packing);
        buffer_free(&wanted.block);
        packer->failed = true;
        return;
    }
    *packing = wanted;
    packing->work = (struct work){pack, packing};
    workers_add(&packer->workers, &packing->work);
}

void packer_open(struct packer *packer)
{
    *packer = (struct packer){0};
    workers_open(&packer->workers);
}

void packer_add(struct packer *packer, const char *name, struct buffer *block)
{
    add(packer, (struct packing){.name = name, .block = *block});
    *block = (struct buffer){0};
}

void packer_start(struct packer *packer, const char *name, block_filler *fill, void *context)
{
    add(packer, (struct packing){.name = name, .fill = fill, .context = context});
}

void packer_wait(struct packer *packer, const char *name)
{
    ARRAY_EACH(packing, &packer->packings)
        if (strcmp((*packing)->name, name) == 0)
            workers_wait(&packer->workers, &(*packing)->work);
}

/* Only the last chunk of a text may have a size that three does not divide. */
static void write_base64(FILE *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char text[CHUNK_BYTES / 3 * 4];
    size_t used = 0;

    for (size_t at = 0; at < size; at += 3) {
        size_t have = MIN(size - at, 3);
        uint32_t group = 0;

        for (size_t i = 0; i < have; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            text[used++] = (char)(i <= have ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    fwrite(text, 1, used, out);
}

int packer_write(struct packer *packer, FILE *out)
{
    ARRAY_EACH(packing, &packer->packings) {
        const struct buffer *packed = &(*packing)->packed;

        workers_wait(&packer->workers, &(*packing)->work);
        packer->failed |= packed->failed;
        fprintf(out, "<script type=\"application/gzip\" id=\"data-%s\">", (*packing)->name);
        for (size_t at = 0; at < packed->size; at += CHUNK_BYTES)
            write_base64(out, (const unsigned char *)packed->data + at,
                         MIN(packed->size - at, CHUNK_BYTES));
        fputs("</script>\n", out);
    }
    return packer->failed ? -ENOMEM : 0;
}

void packer_close(struct packer *packer)
{
    workers_close(&packer->workers);
    ARRAY_EACH(packing, &packer->packings) {
        buffer_free(&(*packing)->block);
        buffer_free(&(*packing)->packed);
        free(*packing);
    }
    ARRAY_FREE(&packer->packings);
}
