#include "record/python/line_table.h"

#include "model/records.h"

enum {
    NO_LINE_STEP = -128, /* 3.10 */
    ENTRY_BEGINS = 0x80, /* from 3.11, like the rest */
    KIND_SAME_LINE = 10, /* the next two add one and two lines */
    KIND_WITH_STEP = 13, /* and the next */
    KIND_NO_LINE = 15,
    CODE_UNIT_BYTES = 2,
};

struct decoder {
    line_table *out;
    int64_t first_line, line;
    uint64_t byte;
    bool failed;
};

static void add_range(struct decoder *decoder, uint64_t size, bool has_line)
{
    line_table *out = decoder->out;
    struct line_range *last = out->count > 0 ? &out->items[out->count - 1] : NULL;
    /* A module's first instruction is at line 0. */
    int64_t line = has_line && decoder->line > 0 ? decoder->line : decoder->first_line;

    decoder->byte = MIN(decoder->byte + size, UINT32_MAX);
    if (last && (size == 0 || !has_line || last->line == line))
        last->end_byte = (uint32_t)decoder->byte;
    else
        decoder->failed |=
            !ARRAY_PUSH(out, (struct line_range){(uint32_t)decoder->byte,
                                                 (int32_t)CLAMP(line, 0, INT32_MAX), NO_ID});
}

/* 3.9: how far the code goes on, and then how far the line moves. The last line has no end. */
static void decode_steps(struct decoder *decoder, const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i + 1 < size; i += 2) {
        add_range(decoder, bytes[i], true);
        decoder->line += (signed char)bytes[i + 1];
    }
    add_range(decoder, UINT32_MAX, true);
}

/* 3.10: a range's length, and how far the line has moved for it. */
static void decode_ranges(struct decoder *decoder, const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i + 1 < size; i += 2) {
        bool has_line = (signed char)bytes[i + 1] != NO_LINE_STEP;

        decoder->line += has_line ? (signed char)bytes[i + 1] : 0;
        add_range(decoder, bytes[i], has_line);
    }
}

/* Six bits a byte, the low ones first, and the sign lowest of all. */
static int64_t signed_varint(const unsigned char *bytes, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < MIN(size, 6); i++) {
        value |= (uint64_t)(bytes[i] & 63) << (6 * i);
        if (!(bytes[i] & 64))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11: entries of several kinds, which also have columns. */
static void decode_locations(struct decoder *decoder, const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        int kind = bytes[i] >> 3 & 15;

        if (!(bytes[i] & ENTRY_BEGINS))
            continue;
        if (kind >= KIND_WITH_STEP && kind < KIND_NO_LINE)
            decoder->line += signed_varint(bytes + i + 1, size - i - 1);
        else if (kind >= KIND_SAME_LINE && kind < KIND_WITH_STEP)
            decoder->line += kind - KIND_SAME_LINE;
        add_range(decoder, (uint64_t)((bytes[i] & 7) + 1) * CODE_UNIT_BYTES, kind != KIND_NO_LINE);
    }
}

bool line_table_decode(int minor, const unsigned char *bytes, size_t size, int32_t first_line,
                       line_table *out)
{
    struct decoder decoder = {out, first_line, first_line};

    out->count = 0;
    if (minor == 9)
        decode_steps(&decoder, bytes, size);
    else if (minor == 10)
        decode_ranges(&decoder, bytes, size);
    else
        decode_locations(&decoder, bytes, size);
    /* Generated code, such as Cython's for a traceback, may have no table. */
    if (out->count == 0)
        add_range(&decoder, UINT32_MAX, false);
    return !decoder.failed;
}

struct line_range *line_table_find(const line_table *table, uint64_t byte)
{
    size_t low = 0, high = table->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->items[middle].end_byte <= byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low < table->count ? &table->items[low] : NULL;
}
