/*
 * Up to 256 points, packed. Times and values are two columns of integers. A column holds the steps
 * between its numbers: each is the least step plus a multiple of a scale, in as few bits as the
 * largest needs. So regular ticks and steady values take no room, and unpacking has no branch that
 * depends on the data. The first time is kept outside, so that a block can move in time.
 */
#ifndef RUNCHART_MODEL_PACKED_H
#define RUNCHART_MODEL_PACKED_H

#include <string.h>

#include "base/varint.h"
#include "model/records.h"

enum {
    PACKED_POINTS = 256,
    PACKED_SLACK_BYTES = 16, /* after a block, which unpacking loads but does not use */
    PACKED_MOST_BYTES = 64 + 16 * PACKED_POINTS + PACKED_SLACK_BYTES,
};

/* What a block's integers say about its values. */
enum packed_coding {
    PACKED_WHOLE,
    PACKED_THOUSANDTHS,
    PACKED_DOUBLE_BITS,
};

struct packed_column {
    uint64_t number; /* the next one; sums wrap */
    uint64_t least_step, scale, mask;
    const unsigned char *bits;
    size_t bit_offset, width;
};

struct packed_reader {
    struct packed_column times, values;
    size_t left; /* points */
    enum packed_coding coding;
};

/* A block, with what it does not hold itself. */
struct packed_points {
    const unsigned char *bytes;
    uint16_t size, count;
    int64_t first_ns, last_ns; /* the times of its first and last point */
};

/* Writes a block to `out`, which has PACKED_MOST_BYTES. */
struct packed_points packed_write(unsigned char *out, const struct point *points, size_t count);

/*
 * The same for a writer, on any thread. First it does to the times what writer_sample would, and
 * sorts the points, which may leave none. The values must not be infinite.
 */
struct packed_points packed_from_samples(unsigned char *out, struct point *points, size_t count);

/* Returns the end of the block. */
const unsigned char *packed_open(struct packed_reader *reader, const unsigned char *block,
                                 int64_t first_ns);

/* Makes the reader give one point that is in no block. */
void packed_open_point(struct packed_reader *reader, struct point point);

static inline uint64_t packed_column_take(struct packed_column *column)
{
    uint64_t number = column->number;
    uint64_t word = little_endian_load(column->bits + column->bit_offset / 8);

    column->number +=
        column->least_step + column->scale * (word >> column->bit_offset % 8 & column->mask);
    column->bit_offset += column->width;
    return number;
}

/* There must be a point left. */
static inline struct point packed_take(struct packed_reader *reader)
{
    int64_t number = (int64_t)packed_column_take(&reader->values);
    struct point point = {(int64_t)packed_column_take(&reader->times), (double)number};

    if (reader->coding == PACKED_THOUSANDTHS)
        point.value /= 1000;
    else if (reader->coding == PACKED_DOUBLE_BITS)
        memcpy(&point.value, &number, sizeof(number));
    reader->left--;
    return point;
}

#endif
