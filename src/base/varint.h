/* Integers in seven bits a byte, low bits first; signed ones are zigzag-coded before that. */
#ifndef RUNCHART_BASE_VARINT_H
#define RUNCHART_BASE_VARINT_H

#include <string.h>

#include "base/buffer.h"

/* Reading past the end gives zeros and sets `failed`, so that callers check once. */
struct byte_reader {
    const unsigned char *at, *end;
    bool failed;
};

static inline struct byte_reader byte_reader_of(const void *bytes, size_t size)
{
    const unsigned char *start = bytes;

    return (struct byte_reader){start, size ? start + size : start, false};
}

static inline uint64_t zigzag_encode(int64_t value)
{
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t zigzag_decode(uint64_t code)
{
    return (int64_t)(code >> 1 ^ (code & 1 ? UINT64_MAX : 0));
}

/* Writes up to ten bytes, and returns their end. */
static inline unsigned char *varint_write(unsigned char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (unsigned char)(value | 0x80);
    *at++ = (unsigned char)value;
    return at;
}

static inline void varint_put(struct buffer *out, uint64_t value)
{
    if (out->capacity - out->size <= 10 && !buffer_reserve(out, 10))
        return;
    unsigned char *start = (unsigned char *)out->data;
    out->size = (size_t)(varint_write(start + out->size, value) - start);
}

static inline uint64_t varint_get(struct byte_reader *in)
{
    uint64_t value = 0;

    if (in->at != in->end && *in->at < 0x80)
        return *in->at++;
    for (int shift = 0; shift < 64 && in->at != in->end; shift += 7) {
        unsigned char byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    in->failed = true;
    return 0;
}

/* Eight bytes at any address, the lowest first. */
static inline uint64_t little_endian_load(const void *at)
{
    uint64_t word;

    memcpy(&word, at, sizeof(word));
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap64(word) : word;
}

static inline void little_endian_store(void *at, uint64_t word)
{
    word = little_endian_load(&word);
    memcpy(at, &word, sizeof(word));
}

#endif
