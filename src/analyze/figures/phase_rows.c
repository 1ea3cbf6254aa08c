#include "analyze/figures/phase_rows.h"

#include <errno.h>

struct row {
    uint32_t owner, depth, id;
    uint32_t next_free; /* of the same owner and depth, or NO_ID */
};

struct ending {
    int64_t time_ns;
    uint32_t phase;
};

struct layout {
    ARRAY(struct row) rows;
    struct map owners;     /* by track and thread */
    struct map first_free; /* row, by owner and depth */
};

static int by_time(const void *a, const void *b)
{
    const struct ending *left = a, *right = b;

    return left->time_ns != right->time_ns ? COMPARE(left->time_ns, right->time_ns)
                                           : COMPARE(left->phase, right->phase);
}

static int by_place(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    int order =
        COMPARE(map_pair_key(left->owner, left->depth), map_pair_key(right->owner, right->depth));

    return order ? order : COMPARE(left->id, right->id);
}

static bool take_row(struct layout *layout, struct phase *phase)
{
    const uint64_t *owner =
        map_ensure(&layout->owners, hash_number(map_pointer_key(phase->thread)) + phase->track,
                   layout->owners.count);
    uint64_t *first =
        owner ? map_ensure(&layout->first_free, map_pair_key((uint32_t)*owner, phase->depth), NO_ID)
              : NULL;

    if (!first)
        return false;
    if (*first < layout->rows.count) {
        phase->row = (uint32_t)*first;
        *first = layout->rows.items[phase->row].next_free;
        return true;
    }
    phase->row = (uint32_t)layout->rows.count;
    return ARRAY_PUSH(&layout->rows, (struct row){(uint32_t)*owner, phase->depth, phase->row});
}

static void free_row(struct layout *layout, struct row *row)
{
    uint64_t *first = map_find(&layout->first_free, map_pair_key(row->owner, row->depth));

    row->next_free = (uint32_t)*first;
    *first = row->id;
}

static void renumber(struct layout *layout, phase_array *phases)
{
    struct row *rows = layout->rows.items;

    ARRAY_SORT(&layout->rows, by_place);
    /* next_free has done its job, and now leads from a row's old number to its new one. */
    for (uint32_t i = 0; i < layout->rows.count; i++)
        rows[rows[i].id].next_free = i;
    for (size_t i = 0; rows && i < phases->count; i++)
        phases->items[i].row = rows[phases->items[i].row].next_free;
}

int phase_rows_assign(phase_array *phases)
{
    struct ending *endings = calloc(phases->count + 1, sizeof(*endings));
    struct layout layout = {0};
    size_t ended = 0;
    bool ok = endings != NULL;

    for (uint32_t i = 0; ok && i < phases->count; i++)
        endings[i] = (struct ending){phases->items[i].end_ns, i};
    if (ok)
        qsort(endings, phases->count, sizeof(*endings), by_time);
    for (size_t i = 0; ok && i < phases->count; i++) {
        for (; endings[ended].phase < i && endings[ended].time_ns <= phases->items[i].start_ns;
             ended++)
            free_row(&layout, &layout.rows.items[phases->items[endings[ended].phase].row]);
        ok = take_row(&layout, &phases->items[i]);
    }
    if (ok)
        renumber(&layout, phases);
    free(endings);
    ARRAY_FREE(&layout.rows);
    map_free(&layout.owners);
    map_free(&layout.first_free);
    return ok ? 0 : -ENOMEM;
}
