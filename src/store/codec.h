/* Delta coding of the file's readings, as docs/format.md gives it. Private to the store. */
#ifndef RUNCHART_STORE_CODEC_H
#define RUNCHART_STORE_CODEC_H

#include <math.h>
#include <string.h>

#include "base/varint.h"

/* The low bits of a code say what its upper bits count. */
enum {
    CODEC_TIME_TAG_BITS = 2,
    CODEC_VALUE_TAG_BITS = 3
};
enum {
    CODEC_TIME_WIDE = 3
};
enum {
    CODEC_VALUE_SCALES = 5,
    CODEC_VALUE_MILLI = 5,
    CODEC_VALUE_RAW = 6,
    CODEC_VALUE_NAN = 7
};

#define CODEC_TIME_SCALES \
    {                     \
        1, 1000, 100000   \
    }
#define CODEC_VALUE_SCALE_LIST      \
    {                               \
        1, 1000, 1024, 4096, 100000 \
    }

static inline uint64_t codec_tagged(int64_t number, int tag_bits, int tag)
{
    return zigzag_encode(number) << tag_bits | (uint64_t)tag;
}

/* Codes any difference of times, in the coarsest scale that divides it. */
static inline void codec_put_time(struct buffer *out, int64_t change_ns)
{
    static const int64_t scales[] = CODEC_TIME_SCALES;

    if (change_ns >= INT64_C(1) << 60 || change_ns <= -(INT64_C(1) << 60)) {
        varint_put(out, CODEC_TIME_WIDE);
        varint_put(out, zigzag_encode(change_ns));
    } else if (change_ns % scales[2] == 0) {
        varint_put(out, codec_tagged(change_ns / scales[2], CODEC_TIME_TAG_BITS, 2));
    } else if (change_ns % scales[1] == 0) {
        varint_put(out, codec_tagged(change_ns / scales[1], CODEC_TIME_TAG_BITS, 1));
    } else {
        varint_put(out, codec_tagged(change_ns, CODEC_TIME_TAG_BITS, 0));
    }
}

/* Differences wrap, so that no input can overflow. */
static inline int64_t codec_add(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t codec_subtract(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static inline int64_t codec_get_time(struct byte_reader *in)
{
    static const uint64_t scales[] = CODEC_TIME_SCALES;
    uint64_t code = varint_get(in), tag = code & ((1 << CODEC_TIME_TAG_BITS) - 1);

    if (tag == CODEC_TIME_WIDE)
        return zigzag_decode(varint_get(in));
    return (int64_t)((uint64_t)zigzag_decode(code >> CODEC_TIME_TAG_BITS) * scales[tag]);
}

/* Codes a value without loss. *base starts at 0 and is the series' last whole value. */
static inline void codec_put_value(struct buffer *out, int64_t *base, double value)
{
    static const int64_t scales[] = CODEC_VALUE_SCALE_LIST;

    if (isnan(value)) {
        varint_put(out, CODEC_VALUE_NAN);
    } else if (fabs(value) < 0x1p58 && value == (double)(int64_t)value) {
        int64_t change = (int64_t)value - *base;
        int tag = change == 0               ? 0
                  : change % scales[4] == 0 ? 4
                  : change % scales[3] == 0 ? 3
                  : change % scales[2] == 0 ? 2
                                            : change % scales[1] == 0;
        varint_put(out,
                   codec_tagged(tag ? change / scales[tag] : change, CODEC_VALUE_TAG_BITS, tag));
        *base = (int64_t)value;
    } else if (fabs(value) < 0x1p40 && value == (double)llround(value * 1000) / 1000) {
        int64_t change = llround(value * 1000) - (*base % (INT64_C(1) << 40)) * 1000;
        varint_put(out, codec_tagged(change, CODEC_VALUE_TAG_BITS, CODEC_VALUE_MILLI));
        *base = (int64_t)value;
    } else {
        uint64_t bits;
        memcpy(&bits, &value, sizeof(bits));
        varint_put(out, CODEC_VALUE_RAW);
        varint_put(out, bits);
    }
}

/* As varint_get, but with no branch on the length of a long code, which is hard to predict. */
static inline uint64_t codec_get_code(struct byte_reader *in)
{
    if (in->end - in->at < 8)
        return varint_get(in);
    if (*in->at < 0x80)
        return *in->at++;
    uint64_t word = little_endian_load(in->at), last_bytes = ~word & 0x8080808080808080;

    if (last_bytes == 0)
        return varint_get(in);
    in->at += __builtin_ctzll(last_bytes) / 8 + 1;
    word &= last_bytes ^ (last_bytes - 1);
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

static inline double codec_get_value(struct byte_reader *in, int64_t *base)
{
    static const uint64_t scales[] = CODEC_VALUE_SCALE_LIST;
    uint64_t code = codec_get_code(in), tag = code & ((1 << CODEC_VALUE_TAG_BITS) - 1);
    int64_t number = zigzag_decode(code >> CODEC_VALUE_TAG_BITS);
    double value = NAN;

    if (tag < CODEC_VALUE_SCALES) {
        *base = codec_add(*base, (int64_t)((uint64_t)number * scales[tag]));
        value = (double)*base;
    } else if (tag == CODEC_VALUE_MILLI) {
        value = (double)(number + (*base % (INT64_C(1) << 40)) * 1000) / 1000;
        *base = (int64_t)value;
    } else if (tag == CODEC_VALUE_RAW) {
        uint64_t bits = varint_get(in);
        memcpy(&value, &bits, sizeof(value));
        value = isfinite(value) ? value : NAN;
    }
    return value;
}

#endif
