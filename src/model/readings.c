#include "model/readings.h"

#include "model/codec.h"

/*
 * Ticks are regular, so a time is stored as the change of the step. A change of zero is followed by
 * one byte that counts the further points with that step, and those store no time at all.
 */
static void put_time(struct readings *readings, int64_t change_ns)
{
    struct buffer *packed = &readings->packed;

    if (change_ns == 0 && readings->repeats_back > 0) {
        unsigned char *repeats =
            (unsigned char *)packed->data + packed->size - readings->repeats_back;

        if (*repeats < UINT8_MAX) {
            ++*repeats;
            return;
        }
    }
    codec_put_time(packed, change_ns);
    if (change_ns == 0)
        buffer_putc(packed, 0);
    readings->repeats_back = change_ns == 0 && !packed->failed;
}

static int64_t get_time(struct readings_cursor *cursor)
{
    if (cursor->repeats_left > 0) {
        cursor->repeats_left--;
        return 0;
    }
    int64_t change_ns = codec_get_time(&cursor->in);
    if (change_ns == 0 && cursor->in.at != cursor->in.end)
        cursor->repeats_left = *cursor->in.at++;
    return change_ns;
}

bool readings_append(struct readings *readings, struct point point)
{
    struct readings_state *tail = &readings->tail;
    int64_t packed_ns = codec_subtract(point.time_ns, readings->shift_ns);
    int64_t step_ns = codec_subtract(packed_ns, tail->time_ns);

    put_time(readings, codec_subtract(step_ns, tail->step_ns));
    size_t value_at = readings->packed.size;
    codec_put_value(&readings->packed, &tail->base, point.value);
    if (readings->repeats_back > 0)
        readings->repeats_back += readings->packed.size - value_at;
    tail->time_ns = packed_ns;
    tail->step_ns = step_ns;

    if (readings->count++ == 0)
        readings->first_ns = readings->last_ns = point.time_ns;
    readings->unsorted |= point.time_ns < readings->last_ns;
    readings->first_ns = MIN(readings->first_ns, point.time_ns);
    readings->last_ns = MAX(readings->last_ns, point.time_ns);
    return !readings->packed.failed;
}

struct readings_cursor readings_begin(const struct readings *readings)
{
    return (struct readings_cursor){byte_reader_of(readings->packed.data, readings->packed.size),
                                    {.time_ns = readings->shift_ns}};
}

bool readings_next(struct readings_cursor *cursor, struct point *point)
{
    struct readings_state *state = &cursor->state;

    if (cursor->in.at == cursor->in.end)
        return false;
    state->step_ns = codec_add(state->step_ns, get_time(cursor));
    state->time_ns = codec_add(state->time_ns, state->step_ns);
    point->time_ns = state->time_ns;
    point->value = codec_get_value(&cursor->in, &state->base);
    return true;
}

int readings_unpack(const struct readings *readings, point_array *out)
{
    struct readings_cursor cursor = readings_begin(readings);

    out->count = 0;
    if (!ARRAY_RESERVE(out, readings->count))
        return -ENOMEM;
    while (out->count < readings->count && readings_next(&cursor, &out->items[out->count]))
        out->count++;
    return 0;
}

static int by_time(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(((const struct point *)a)->time_ns, ((const struct point *)b)->time_ns);
}

int readings_sort(struct readings *readings)
{
    point_array points = {0};

    if (!readings->unsorted)
        return 0;
    int rc = readings_unpack(readings, &points);
    if (rc == 0)
        rc = array_sort_stable(points.items, points.count, sizeof(struct point), by_time, NULL);
    if (rc == 0)
        readings_free(readings);
    for (size_t i = 0; rc == 0 && i < points.count; i++)
        rc = readings_append(readings, points.items[i]) ? 0 : -ENOMEM;
    ARRAY_FREE(&points);
    return rc;
}

void readings_shift(struct readings *readings, int64_t by_ns)
{
    readings->shift_ns += by_ns;
    readings->first_ns += by_ns;
    readings->last_ns += by_ns;
}

void readings_free(struct readings *readings)
{
    buffer_free(&readings->packed);
    *readings = (struct readings){0};
}
