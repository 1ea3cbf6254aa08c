/*
 * gzip, xz and zstd streams. libarchive reads these too, but it checks no gzip checksum, and drops
 * the last 64 KiB before a cut.
 */
#ifndef RUNCHART_IMPORT_SOURCE_DECOMPRESS_H
#define RUNCHART_IMPORT_SOURCE_DECOMPRESS_H

#include "import/source/input.h"

struct codec;

struct decompressor {
    struct input plain; /* what to read */
    struct input *packed;
    const struct codec *codec;
    void *state;
    bool between_streams;
};

/* The codec whose signature begins the bytes, or NULL. */
const struct codec *codec_find(const char *head, size_t size);

/* *decompressor must not move until it is closed, which it must be after a failure too. */
int decompressor_open(struct decompressor *decompressor, const struct codec *codec,
                      struct input *packed, struct error *err);
void decompressor_close(struct decompressor *decompressor);

#endif
