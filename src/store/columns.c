#include "store/columns.h"

#include "store/codec.h"

enum {
    MOST_COLUMNS = 1 << 21, /* more than any segment has */
    FIRST_ROOM = 4,
    ROOM_GROWTH = 4,
    CHUNK_BYTES = 256 * 1024,
    /* Rooms a whole page apart would all compete for one set of the processor's cache. */
    SPACING = 4,
};

/* The readings of one series that have not been handed on. */
struct column {
    struct point *next, *end; /* of its room */
    int64_t base;
    /* Ticks repeat their order: the column that came next last time, and the key that led there. */
    struct column *follower;
    uint32_t follower_key;
    uint32_t series;
    uint32_t room;
};

/* Memory that stays where it is until the next segment begins. */
static void *allocate(struct columns *columns, size_t size)
{
    if (columns->chunks_used == 0 || columns->chunk_offset + size > CHUNK_BYTES) {
        if (columns->chunks_used == columns->chunks.count) {
            char *chunk = malloc(CHUNK_BYTES);

            if (!chunk || !ARRAY_PUSH(&columns->chunks, chunk)) {
                free(chunk);
                columns->out_of_memory = true;
                return NULL;
            }
        }
        columns->chunks_used++;
        columns->chunk_offset = 0;
    }
    columns->chunk_offset += size;
    return columns->chunks.items[columns->chunks_used - 1] + columns->chunk_offset - size;
}

/* A segment names most series in rising order, as it adds them, and needs no map for those. */
static struct column *find_rising(const struct columns *columns, uint32_t series)
{
    size_t high = columns->rising.count;

    if (high == 0 || series > columns->rising.items[high - 1]->series)
        return NULL;
    size_t low = high - 1 - MIN(columns->rising.items[high - 1]->series - series, high - 1);

    /* Where the ids have no holes, the search is over at once. */
    for (high--; low < high && columns->rising.items[low]->series != series;) {
        size_t middle = low + (high - low + 1) / 2;
        if (columns->rising.items[middle]->series <= series)
            low = middle;
        else
            high = middle - 1;
    }
    return columns->rising.items[low]->series == series ? columns->rising.items[low] : NULL;
}

static bool list_column(struct columns *columns, struct column *column, uint32_t series)
{
    size_t count = columns->rising.count;

    if (count == 0 || series > columns->rising.items[count - 1]->series)
        return ARRAY_PUSH(&columns->rising, column);
    return map_put(&columns->by_series, series, columns->others.count) &&
           ARRAY_PUSH(&columns->others, column);
}

/* NULL if memory ran out, or if there are too many. */
static struct column *find_column(struct columns *columns, uint32_t series)
{
    struct column *column = find_rising(columns, series);
    const uint64_t *index = column ? NULL : map_find(&columns->by_series, series);

    if (column || index)
        return column ? column : columns->others.items[*index];
    if (columns->rising.count + columns->others.count == MOST_COLUMNS)
        return NULL;
    column = allocate(columns, sizeof(*column));
    if (!column || !list_column(columns, column, series)) {
        columns->out_of_memory = true;
        return NULL;
    }
    /* The key 0 always leads from a series to itself. */
    *column = (struct column){.follower = column, .series = series};
    return column;
}

__attribute__((noinline)) static struct column *follow(struct columns *columns, struct column *from,
                                                       uint64_t key)
{
    struct column *to = find_column(columns, from->series + (uint32_t)zigzag_decode(key >> 1));

    if (to && key <= UINT32_MAX) {
        from->follower = to;
        from->follower_key = (uint32_t)key;
    }
    return to;
}

static void hand_on(struct columns *columns, struct column *column)
{
    struct point *first = column->room > 0 ? column->end - column->room : NULL;

    if (column->next != first)
        columns->take(columns->context, column->series, first, (size_t)(column->next - first));
    column->next = first;
}

__attribute__((noinline)) static bool make_room(struct columns *columns, struct column *column)
{
    if (column->room == PACKED_POINTS) {
        hand_on(columns, column);
        return true;
    }
    uint32_t room = MAX(column->room * ROOM_GROWTH, FIRST_ROOM);
    struct point *points =
        allocate(columns, (room + (room == PACKED_POINTS ? SPACING : 0)) * sizeof(*points));

    if (!points)
        return false;
    if (column->room > 0)
        memcpy(points, column->end - column->room, column->room * sizeof(*points));
    column->next = points + column->room;
    column->end = points + room;
    column->room = room;
    return true;
}

/* This loop runs once for every reading of a file, so what is rare stays outside it. */
__attribute__((flatten)) bool columns_add(struct columns *columns, const struct content *content)
{
    struct byte_reader keys = content->sections[SECTION_SAMPLE_KEYS];
    struct byte_reader values = content->sections[SECTION_SAMPLE_VALUES];
    struct column *column = find_column(columns, 0);
    int64_t time_ns = columns->time_ns;

    if (!column)
        return false;
    while (keys.at != keys.end) {
        uint64_t key = varint_get(&keys);

        if (__builtin_expect(key & 1, false))
            columns->time_ns = time_ns = codec_add(time_ns, codec_get_time(&keys));
        if (__builtin_expect(key == column->follower_key, true))
            column = column->follower;
        else if (!(column = follow(columns, column, key)))
            return false;
        if (__builtin_expect(column->next == column->end, false) && !make_room(columns, column))
            return false;

        double value = codec_get_value(&values, &column->base);
        if (keys.failed || values.failed)
            return false;
        *column->next++ = (struct point){time_ns, value};
    }
    return true;
}

int64_t columns_first_time_ns(const struct columns *columns, const struct content *content)
{
    struct byte_reader keys = content->sections[SECTION_SAMPLE_KEYS];
    int64_t change_ns = varint_get(&keys) & 1 ? codec_get_time(&keys) : 0;

    return keys.failed ? UNKNOWN : codec_add(columns->time_ns, change_ns);
}

void columns_flush(struct columns *columns)
{
    ARRAY_EACH(column, &columns->others)
        hand_on(columns, *column);
    ARRAY_EACH(column, &columns->rising)
        hand_on(columns, *column);
}

void columns_begin_segment(struct columns *columns)
{
    columns->rising.count = columns->others.count = columns->chunks_used = 0;
    columns->time_ns = 0;
    map_clear(&columns->by_series);
}

void columns_release(struct columns *columns)
{
    ARRAY_EACH(chunk, &columns->chunks)
        free(*chunk);
    ARRAY_FREE(&columns->chunks);
    ARRAY_FREE(&columns->rising);
    ARRAY_FREE(&columns->others);
    map_free(&columns->by_series);
}
