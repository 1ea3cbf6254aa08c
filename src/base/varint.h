/* Integers in seven bits a byte, low bits first; signed ones are zigzag-coded before that. */
#ifndef RUNCHART_BASE_VARINT_H
#define RUNCHART_BASE_VARINT_H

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

static inline void varint_put(struct buffer *out, uint64_t value)
{
    if (out->capacity - out->size <= 10 && !buffer_reserve(out, 10))
        return;
    char *at = out->data + out->size;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    out->size = (size_t)(at - out->data);
}

static inline uint64_t varint_get(struct byte_reader *in)
{
    uint64_t value = 0;

    for (int shift = 0; shift < 64 && in->at != in->end; shift += 7) {
        unsigned char byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    in->failed = true;
    return 0;
}

#endif
