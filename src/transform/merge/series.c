/* Copies readings. Of a device that several ranks watched, each stretch comes from one of them. */
#include "transform/merge/parts.h"

/* One part's readings of a shared device. */
struct piece {
    uint32_t series; /* in the joined run */
    int64_t first_ns;
    const struct merge_part *part;
    const struct run_series *source;
};

typedef ARRAY(struct piece) piece_array;

/* The end of what has been written of a series. */
struct series_end {
    int64_t time_ns; /* UNKNOWN before the first point */
    double total;    /* a counter's last known value */
};

static uint32_t add_series(struct merger *merger, const struct merge_part *part,
                           const struct run_series *source)
{
    struct series about = source->about;

    about.track = part->tracks[about.track];
    return writer_add_series(merger->out, &about);
}

static uint32_t shared_series(struct merger *merger, struct map *ids, const struct merge_part *part,
                              const struct run_series *source)
{
    uint32_t numbers[] = {part->tracks[source->about.track], source->about.metric};
    struct buffer key = {0};

    buffer_append(&key, numbers, sizeof(numbers));
    buffer_puts(&key, source->about.name);
    uint64_t *id = merge_slot(merger, ids, &key, NO_ID);
    if (id && *id == NO_ID)
        *id = add_series(merger, part, source);
    return id ? (uint32_t)*id : NO_ID;
}

/* What to add to a counter so that it goes on from `written`, which `before` is not after. */
static double counter_base(const struct series_end *written, struct point before,
                           struct point after)
{
    double value = after.value;

    if (isnan(written->total))
        return 0;
    if (!isnan(before.value))
        value = before.value + (after.value - before.value) *
                                   (double)(written->time_ns - before.time_ns) /
                                   (double)(after.time_ns - before.time_ns);
    return written->total - round(value);
}

/* Writes the points that come after `written`, and moves that to the last of them. */
static void append_piece(struct run_writer *out, const struct piece *piece,
                         struct series_end *written)
{
    struct readings_cursor cursor = readings_begin(&piece->source->readings);
    bool is_counter = piece->source->about.kind == METRIC_COUNTER;
    struct point point, before = {UNKNOWN, NAN};
    const struct series_end start = *written;
    double base = is_counter ? NAN : 0;

    if (known(start.time_ns) && piece->first_ns > start.time_ns)
        writer_sample(out, piece->series, start.time_ns, NAN);
    while (readings_next(&cursor, &point)) {
        point.time_ns =
            CLAMP(merge_time(piece->part, point.time_ns), -TIME_LIMIT_NS, TIME_LIMIT_NS);
        if (point.time_ns > start.time_ns) {
            /* The earlier piece's last reading held for no time, so this one's takes over there. */
            if (!is_counter && known(before.time_ns) && before.time_ns <= start.time_ns)
                writer_sample(out, piece->series, start.time_ns, before.value);
            if (isnan(base) && !isnan(point.value))
                base = counter_base(&start, before, point);
            writer_sample(out, piece->series, point.time_ns, point.value + base);
            written->time_ns = point.time_ns;
            written->total = isnan(point.value) ? written->total : point.value + base;
        }
        before = point;
    }
}

static int by_series_and_time(const void *a, const void *b)
{
    const struct piece *left = a, *right = b;

    if (left->series != right->series)
        return COMPARE(left->series, right->series);
    if (left->first_ns != right->first_ns)
        return COMPARE(left->first_ns, right->first_ns);
    return COMPARE(left->part, right->part);
}

static void join_pieces(struct run_writer *out, piece_array *pieces)
{
    struct series_end written = {UNKNOWN, NAN};

    ARRAY_SORT(pieces, by_series_and_time);
    ARRAY_EACH(piece, pieces) {
        if (piece != pieces->items && piece[-1].series != piece->series)
            written = (struct series_end){UNKNOWN, NAN};
        if (merge_time(piece->part, readings_last_ns(&piece->source->readings)) > written.time_ns)
            append_piece(out, piece, &written);
    }
}

void merge_copy_series(struct merger *merger)
{
    piece_array shared = {0};
    struct map ids = {0};

    ARRAY_EACH(part, &merger->parts) {
        ARRAY_EACH(source, &part->run->series) {
            struct piece piece = {NO_ID, merge_time(part, source->readings.first_ns), part, source};

            if (source->readings.count == 0)
                continue;
            if (merge_is_shared(part->run->tracks.items[source->about.track].kind)) {
                piece.series = shared_series(merger, &ids, part, source);
                merger->failed |= !ARRAY_PUSH(&shared, piece);
            } else {
                piece.series = add_series(merger, part, source);
                append_piece(merger->out, &piece, &(struct series_end){UNKNOWN, NAN});
            }
        }
    }
    join_pieces(merger->out, &shared);
    ARRAY_FREE(&shared);
    map_free(&ids);
}
