#include "model/packed.h"

#include "base/array.h"

enum {
    CODING_BITS = 2,
    WIDEST_UNALIGNED = 56, /* one load holds that many bits, wherever in a byte they start */
};

/* A column on its way into a block. */
struct steps {
    uint64_t items[PACKED_POINTS]; /* after each number but the last */
    size_t count;
    int64_t least;
    uint64_t scale;
    unsigned twos; /* the factors of two in the scale, which are still in the items */
    unsigned width;
};

static bool are_whole(const struct point *points, size_t count, int64_t *numbers)
{
    for (size_t i = 0; i < count; i++) {
        double value = points[i].value;
        if (!(fabs(value) < 0x1p62))
            return false;
        numbers[i] = (int64_t)value;
        if (islessgreater((double)numbers[i], value))
            return false;
    }
    return true;
}

static bool are_thousandths(const struct point *points, size_t count, int64_t *numbers)
{
    for (size_t i = 0; i < count; i++) {
        double value = points[i].value;
        if (!(fabs(value) < 0x1p40))
            return false;
        numbers[i] = (int64_t)(value * 1000 + copysign(0.5, value));
        if ((double)numbers[i] / 1000 != value)
            return false;
    }
    return true;
}

/* As in the other codings, zero has no sign. */
static int64_t bits_of(double value)
{
    int64_t bits;

    value = isnan(value) ? NAN : value + 0.0;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static enum packed_coding code_values(const struct point *points, size_t count, int64_t *numbers)
{
    if (are_whole(points, count, numbers))
        return PACKED_WHOLE;
    if (are_thousandths(points, count, numbers))
        return PACKED_THOUSANDTHS;
    for (size_t i = 0; i < count; i++)
        numbers[i] = bits_of(points[i].value);
    return PACKED_DOUBLE_BITS;
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (b != 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Multiplying by the inverse divides a multiple of the number, and gives more than `most` if not.
 */
struct odd_divisor {
    uint64_t number, inverse, most;
};

static struct odd_divisor odd_divisor(uint64_t number)
{
    uint64_t inverse = number;

    /* Newton's method doubles the bits that are right, from three. */
    for (int bits = 3; bits < 64; bits *= 2)
        inverse *= 2 - number * inverse;
    return (struct odd_divisor){number, inverse, UINT64_MAX / number};
}

/*
 * Finds the scale of steps that differ by up to `range`. `low_bits` is their differences from any
 * one of them, ored together.
 */
static void find_scale(struct steps *steps, uint64_t range, uint64_t low_bits)
{
    uint64_t *items = steps->items, least = (uint64_t)steps->least;
    struct odd_divisor odd = odd_divisor(range >> __builtin_ctzll(range));
    size_t count = steps->count;

    for (size_t i = 0; i < count && odd.number > 1; i++)
        if ((items[i] - least) * odd.inverse > odd.most)
            odd = odd_divisor(greatest_common_divisor(items[i] - least, odd.number));
    /* Only a division needs a pass of its own. */
    for (size_t i = 0; i < count && odd.number > 1; i++)
        items[i] = (items[i] - least) * odd.inverse + least;
    steps->twos = (unsigned)__builtin_ctzll(low_bits);
    steps->scale = odd.number << steps->twos;
    steps->width = 64 - (unsigned)__builtin_clzll(range / steps->scale);
    steps->width = steps->width > WIDEST_UNALIGNED ? 64 : steps->width;
}

/* Of at least two numbers. */
static void find_steps(struct steps *steps, const int64_t *numbers, size_t count)
{
    uint64_t first = (uint64_t)numbers[1] - (uint64_t)numbers[0], low_bits = 0;
    int64_t least = INT64_MAX, greatest = INT64_MIN;

    for (size_t i = 0; i + 1 < count; i++) {
        uint64_t step = (uint64_t)numbers[i + 1] - (uint64_t)numbers[i];

        steps->items[i] = step;
        low_bits |= step - first;
        least = MIN(least, (int64_t)step);
        greatest = MAX(greatest, (int64_t)step);
    }
    steps->count = count - 1;
    steps->least = least;
    steps->width = 0;
    if (least < greatest)
        find_scale(steps, (uint64_t)greatest - (uint64_t)least, low_bits);
}

static unsigned char *put_bits(unsigned char *out, const struct steps *steps)
{
    size_t count = steps->count, width = steps->width, twos = steps->twos, held = 0;
    uint64_t least = (uint64_t)steps->least, word = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t item = (steps->items[i] - least) >> twos;

        word |= item << held;
        held += width;
        if (held >= 64) {
            little_endian_store(out, word);
            out += sizeof(word);
            held -= 64;
            word = held > 0 ? item >> (width - held) : 0;
        }
    }
    little_endian_store(out, word);
    return out + (held + 7) / 8;
}

static unsigned char *put_steps(unsigned char *out, const struct steps *steps)
{
    out = varint_write(out, zigzag_encode(steps->least));
    *out++ = (unsigned char)steps->width;
    return steps->width == 0 ? out : put_bits(varint_write(out, steps->scale), steps);
}

/* Whether the times rise by one step, and stay within the limits. */
static bool tick_regularly(const struct point *points, size_t count)
{
    uint64_t step = (uint64_t)points[1].time_ns - (uint64_t)points[0].time_ns;
    uint64_t due = (uint64_t)points[0].time_ns, differences = 0;

    for (size_t i = 0; i < count; i++, due += step)
        differences |= (uint64_t)points[i].time_ns ^ due;
    return differences == 0 && step < TIME_LIMIT_NS / PACKED_POINTS &&
           points[0].time_ns >= -TIME_LIMIT_NS && points[0].time_ns <= TIME_LIMIT_NS &&
           points[count - 1].time_ns <= TIME_LIMIT_NS;
}

static struct packed_points write_block(unsigned char *out, const struct point *points,
                                        size_t count, bool is_regular)
{
    int64_t values[PACKED_POINTS];
    enum packed_coding coding = code_values(points, count, values);
    unsigned char *at = varint_write(out, count << CODING_BITS | coding);
    struct steps steps;

    at = varint_write(at, zigzag_encode(values[0]));
    if (count > 1) {
        int64_t times[PACKED_POINTS];
        size_t telling = is_regular ? 2 : count;

        for (size_t i = 0; i < telling; i++)
            times[i] = points[i].time_ns;
        find_steps(&steps, times, telling);
        at = put_steps(at, &steps);
        find_steps(&steps, values, count);
        at = put_steps(at, &steps);
    }
    return (struct packed_points){out, (uint16_t)(at - out), (uint16_t)count, points[0].time_ns,
                                  points[count - 1].time_ns};
}

struct packed_points packed_write(unsigned char *out, const struct point *points, size_t count)
{
    return write_block(out, points, count, false);
}

/* Returns how many are left. Those of a recording are in order already, or nearly. */
static size_t bound_and_sort(struct point *points, size_t count)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        struct point point = points[i];
        size_t place = kept;

        if (!known(point.time_ns))
            continue;
        point.time_ns = CLAMP(point.time_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS);
        for (; place > 0 && points[place - 1].time_ns > point.time_ns; place--)
            points[place] = points[place - 1];
        points[place] = point;
        kept++;
    }
    return kept;
}

struct packed_points packed_from_samples(unsigned char *out, struct point *points, size_t count)
{
    bool is_regular = count > 1 && tick_regularly(points, count);

    if (!is_regular)
        count = bound_and_sort(points, count);
    return count > 0 ? write_block(out, points, count, is_regular) : (struct packed_points){out};
}

static inline void open_column(struct packed_column *column, struct byte_reader *in, size_t count,
                               int64_t first)
{
    uint64_t least = count > 1 ? (uint64_t)zigzag_decode(varint_get(in)) : 0;
    size_t width = count > 1 ? *in->at++ : 0;
    uint64_t scale = width > 0 ? varint_get(in) : 0;
    uint64_t mask = width == 64 ? UINT64_MAX : (UINT64_C(1) << width) - 1;

    *column = (struct packed_column){(uint64_t)first, least, scale, mask, in->at, 0, width};
    in->at += (width * (count - 1) + 7) / 8;
}

const unsigned char *packed_open(struct packed_reader *reader, const unsigned char *block,
                                 int64_t first_ns)
{
    /* Only this file writes blocks, so their fields need no end to be checked against. */
    struct byte_reader in = {block, NULL};
    uint64_t head = varint_get(&in);
    int64_t first_value = zigzag_decode(varint_get(&in));

    reader->left = head >> CODING_BITS;
    reader->coding = (enum packed_coding)(head & ((1 << CODING_BITS) - 1));
    open_column(&reader->times, &in, reader->left, first_ns);
    open_column(&reader->values, &in, reader->left, first_value);
    return in.at;
}

void packed_open_point(struct packed_reader *reader, struct point point)
{
    static const unsigned char no_bits[PACKED_SLACK_BYTES];

    *reader = (struct packed_reader){{.number = (uint64_t)point.time_ns, .bits = no_bits},
                                     {.number = (uint64_t)bits_of(point.value), .bits = no_bits},
                                     .left = 1,
                                     .coding = PACKED_DOUBLE_BITS};
}
