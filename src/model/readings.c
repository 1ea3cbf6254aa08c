#include "model/readings.h"

enum {
    LOOSE_POINTS = 64,   /* that are gathered into a block when they come one by one */
    FEWEST_POINTS = 16,  /* that are worth a further block */
    SIGNPOST_BLOCKS = 8, /* from one signpost to the next */
    FIRST_CHUNK_BYTES = 2 * PACKED_MOST_BYTES,
    CHUNK_DOUBLINGS = 7,
};

/* Where a block lies, so that a time can be found without a walk. */
struct signpost {
    int64_t after_origin_ns; /* the time of its first point */
    size_t offset;
};

struct long_readings {
    int64_t origin_ns; /* of the blocks */
    int64_t last_ns;
    struct buffer packed;
    point_array loose;
    ARRAY(struct signpost) signposts;
    uint32_t block_count;
    bool unsorted;
};

/* Before each block stands the time from the origin to its first point. */
static bool add_block(struct long_readings *blocks, const struct packed_points *points)
{
    struct buffer *packed = &blocks->packed;
    struct signpost signpost = {(int64_t)((uint64_t)points->first_ns - (uint64_t)blocks->origin_ns),
                                packed->size};

    if (++blocks->block_count % SIGNPOST_BLOCKS == 0 && !ARRAY_PUSH(&blocks->signposts, signpost))
        return false;
    varint_put(packed, zigzag_encode(signpost.after_origin_ns));
    buffer_append(packed, points->bytes, points->size);
    return buffer_reserve(packed, PACKED_SLACK_BYTES) && !packed->failed;
}

static const unsigned char *open_block(struct packed_reader *reader, const unsigned char *at,
                                       int64_t origin_ns)
{
    struct byte_reader in = {at, NULL};
    uint64_t first_ns = (uint64_t)origin_ns + (uint64_t)zigzag_decode(varint_get(&in));

    return packed_open(reader, in.at, (int64_t)first_ns);
}

static bool add_points(struct long_readings *blocks, const struct point *points, size_t count)
{
    unsigned char bytes[PACKED_MOST_BYTES];
    struct packed_points packed = packed_write(bytes, points, count);

    return add_block(blocks, &packed);
}

static bool pack_loose(struct long_readings *blocks)
{
    size_t count = blocks->loose.count;

    blocks->loose.count = 0;
    return count == 0 || add_points(blocks, blocks->loose.items, count);
}

static bool make_long(struct readings *readings)
{
    if (readings->form == READINGS_LONG)
        return true;
    struct long_readings *blocks = calloc(1, sizeof(*blocks));
    struct readings_cursor cursor = readings_begin(readings);
    struct point points[PACKED_POINTS];
    size_t count = readings_next_block(&cursor, points);

    if (!blocks)
        return false;
    readings->form = READINGS_LONG;
    readings->blocks = blocks;
    blocks->origin_ns = readings->first_ns;
    blocks->last_ns = count > 0 ? points[count - 1].time_ns : readings->first_ns;
    return count == 0 ||
           (count == 1 ? ARRAY_PUSH(&blocks->loose, points[0]) : add_points(blocks, points, count));
}

static void note_time(struct readings *readings, int64_t time_ns)
{
    struct long_readings *blocks = readings->blocks;

    blocks->unsorted |= time_ns < blocks->last_ns;
    blocks->last_ns = MAX(blocks->last_ns, time_ns);
    readings->first_ns = MIN(readings->first_ns, time_ns);
}

bool readings_append(struct readings *readings, struct point point)
{
    if (readings->count == 0 && readings->form == READINGS_ONE) {
        *readings = (struct readings){point.time_ns, {point.value}, 1, READINGS_ONE};
        return true;
    }
    if (readings->count == UINT32_MAX || !make_long(readings) ||
        !ARRAY_PUSH(&readings->blocks->loose, point))
        return false;
    note_time(readings, point.time_ns);
    readings->count++;
    return readings->blocks->loose.count < LOOSE_POINTS || pack_loose(readings->blocks);
}

static bool make_short(struct readings *readings, const struct packed_points *points,
                       struct readings_space *space)
{
    if (space->free_bytes < (size_t)points->size + PACKED_SLACK_BYTES) {
        size_t size = (size_t)FIRST_CHUNK_BYTES << MIN(space->chunks.count, CHUNK_DOUBLINGS);
        unsigned char *chunk = malloc(size);

        if (!chunk || !ARRAY_PUSH(&space->chunks, chunk)) {
            free(chunk);
            return false;
        }
        space->free = chunk;
        space->free_bytes = size;
    }
    memcpy(space->free, points->bytes, points->size);
    *readings =
        (struct readings){points->first_ns, {.block = space->free}, points->count, READINGS_SHORT};
    space->free += points->size;
    space->free_bytes -= points->size;
    return true;
}

static bool append_each(struct readings *readings, const struct packed_points *points)
{
    struct packed_reader reader;
    bool fits = true;

    packed_open(&reader, points->bytes, points->first_ns);
    while (fits && reader.left > 0)
        fits = readings_append(readings, packed_take(&reader));
    return fits;
}

bool readings_append_packed(struct readings *readings, const struct packed_points *points,
                            struct readings_space *space)
{
    if (points->count < (readings->count > 0 ? FEWEST_POINTS : 2))
        return append_each(readings, points);
    if (readings->count == 0 && points->count < PACKED_POINTS)
        return make_short(readings, points, space);
    if (readings->count == 0)
        readings->first_ns = points->first_ns;
    if (points->count > UINT32_MAX - readings->count || !make_long(readings) ||
        !pack_loose(readings->blocks) || !add_block(readings->blocks, points))
        return false;
    note_time(readings, points->first_ns);
    note_time(readings, points->last_ns);
    readings->count += points->count;
    return true;
}

struct readings_cursor readings_begin(const struct readings *readings)
{
    static const struct readings_cursor at_end;
    struct readings_cursor cursor = at_end;

    if (readings->form == READINGS_LONG) {
        const struct long_readings *blocks = readings->blocks;

        cursor.origin_ns = blocks->origin_ns;
        cursor.next_block = cursor.blocks_end = (const unsigned char *)blocks->packed.data;
        cursor.loose = cursor.loose_end = blocks->loose.items;
        if (blocks->packed.size > 0)
            cursor.blocks_end += blocks->packed.size;
        if (blocks->loose.count > 0)
            cursor.loose_end += blocks->loose.count;
    } else if (readings->form == READINGS_SHORT) {
        packed_open(&cursor.block, readings->block, readings->first_ns);
    } else if (readings->count > 0) {
        packed_open_point(&cursor.block, (struct point){readings->first_ns, readings->value});
    }
    return cursor;
}

struct readings_cursor readings_begin_before(const struct readings *readings, int64_t time_ns,
                                             bool *skipped)
{
    struct readings_cursor cursor = readings_begin(readings);
    const unsigned char *start = cursor.next_block;
    size_t low = 0, high = readings->form == READINGS_LONG ? readings->blocks->signposts.count : 0;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct signpost *signpost = &readings->blocks->signposts.items[middle];

        if (cursor.origin_ns + signpost->after_origin_ns < time_ns) {
            cursor.next_block = start + signpost->offset;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (const unsigned char *at = cursor.next_block; at != cursor.blocks_end;) {
        struct packed_reader block;
        const unsigned char *end = open_block(&block, at, cursor.origin_ns);

        if ((int64_t)block.times.number >= time_ns)
            break;
        cursor.next_block = at;
        at = end;
    }
    const struct point *first_loose = cursor.loose;
    for (const struct point *at = first_loose; at != cursor.loose_end && at->time_ns < time_ns;) {
        cursor.next_block = cursor.blocks_end;
        cursor.loose = at++;
    }
    if (skipped)
        *skipped = cursor.next_block != start || cursor.loose != first_loose;
    return cursor;
}

bool readings_open_next(struct readings_cursor *cursor)
{
    if (cursor->next_block != cursor->blocks_end)
        cursor->next_block = open_block(&cursor->block, cursor->next_block, cursor->origin_ns);
    else if (cursor->loose != cursor->loose_end)
        packed_open_point(&cursor->block, *cursor->loose++);
    return cursor->block.left > 0;
}

static void take_times(struct packed_column column, struct point *points, size_t count)
{
    if (column.width == 0)
        for (size_t i = 0; i < count; i++, column.number += column.least_step)
            points[i].time_ns = (int64_t)column.number;
    else
        for (size_t i = 0; i < count; i++)
            points[i].time_ns = (int64_t)packed_column_take(&column);
}

/* As packed_take does, with a loop for each coding. */
static void take_values(struct packed_column column, enum packed_coding coding,
                        struct point *points, size_t count)
{
    if (coding == PACKED_WHOLE)
        for (size_t i = 0; i < count; i++)
            points[i].value = (double)(int64_t)packed_column_take(&column);
    else if (coding == PACKED_THOUSANDTHS)
        for (size_t i = 0; i < count; i++)
            points[i].value = (double)(int64_t)packed_column_take(&column) / 1000;
    else
        for (size_t i = 0; i < count; i++)
            memcpy(&points[i].value, &(uint64_t){packed_column_take(&column)}, sizeof(double));
}

size_t readings_next_block(struct readings_cursor *cursor, struct point *points)
{
    if (cursor->block.left == 0 && !readings_open_next(cursor))
        return 0;
    size_t count = cursor->block.left;

    take_times(cursor->block.times, points, count);
    take_values(cursor->block.values, cursor->block.coding, points, count);
    cursor->block.left = 0;
    return count;
}

int64_t readings_last_ns(const struct readings *readings)
{
    struct packed_reader block;

    if (readings->form != READINGS_SHORT)
        return readings->form == READINGS_LONG ? readings->blocks->last_ns : readings->first_ns;
    packed_open(&block, readings->block, readings->first_ns);
    while (--block.left > 0)
        packed_column_take(&block.times);
    return (int64_t)block.times.number;
}

int readings_unpack(const struct readings *readings, point_array *out)
{
    struct readings_cursor cursor = readings_begin(readings);

    out->count = 0;
    if (!ARRAY_RESERVE(out, readings->count))
        return -ENOMEM;
    while (out->count < readings->count)
        out->count += readings_next_block(&cursor, &out->items[out->count]);
    return 0;
}

static int by_time(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(((const struct point *)a)->time_ns, ((const struct point *)b)->time_ns);
}

static int repack(struct readings *readings, struct readings_space *space)
{
    point_array points = {0};
    int rc = readings_unpack(readings, &points);

    if (rc == 0 && readings->blocks->unsorted)
        rc = array_sort_stable(points.items, points.count, sizeof(struct point), by_time, NULL);
    if (rc == 0)
        readings_free(readings);
    for (size_t at = 0; rc == 0 && at < points.count; at += PACKED_POINTS) {
        unsigned char bytes[PACKED_MOST_BYTES];
        struct packed_points packed =
            packed_write(bytes, points.items + at, MIN(points.count - at, PACKED_POINTS));

        rc = readings_append_packed(readings, &packed, space) ? 0 : -ENOMEM;
    }
    ARRAY_FREE(&points);
    return rc;
}

int readings_finish(struct readings *readings, struct readings_space *space)
{
    if (readings->form != READINGS_LONG)
        return 0;
    if (readings->blocks->unsorted || readings->count < PACKED_POINTS)
        return repack(readings, space);
    bool fits = pack_loose(readings->blocks);
    ARRAY_FREE(&readings->blocks->loose);
    return fits ? 0 : -ENOMEM;
}

void readings_shift(struct readings *readings, int64_t by_ns)
{
    readings->first_ns += by_ns;
    if (readings->form != READINGS_LONG)
        return;
    readings->blocks->origin_ns += by_ns;
    readings->blocks->last_ns += by_ns;
    ARRAY_EACH(point, &readings->blocks->loose)
        point->time_ns += by_ns;
}

void readings_free(struct readings *readings)
{
    if (readings->form == READINGS_LONG) {
        buffer_free(&readings->blocks->packed);
        free(readings->blocks->loose.items);
        free(readings->blocks->signposts.items);
        free(readings->blocks);
    }
    memset(readings, 0, sizeof(*readings));
}

void readings_space_free(struct readings_space *space)
{
    ARRAY_EACH(chunk, &space->chunks)
        free(*chunk);
    free(space->chunks.items);
    *space = (struct readings_space){0};
}
