/* Matches items across runs, and ranks them by how much they changed. */
#include <string.h>

#include "analyze/compare/parts.h"

#define BOTH_SIDES (1u << SIDE_BASE | 1u << SIDE_NEW)

struct item {
    const char *name;
    const char *versions[SIDE_COUNT];
    uint32_t fallback;
    uint32_t entry;   /* its latest, or NO_ID */
    uint32_t sources; /* how many items were folded into it */
    uint8_t kind;
    uint8_t sides;  /* a bit for each side that has it */
    uint8_t height; /* how many fallbacks there are after it */
};

/* What an item cost in one run. */
struct entry {
    uint32_t item, run;
    struct amounts amounts;
};

struct costs {
    ARRAY(struct item) items;
    ARRAY(struct entry) entries;
    ARRAY(enum side) runs;
    struct map item_by_key; /* by hash, as a key may be a long command */
    uint8_t told[MEASURE_COUNT]
                [CONTRIBUTOR_KIND_COUNT]; /* the sides that know this about any item */
};

struct costs *costs_new(void)
{
    return calloc(1, sizeof(struct costs));
}

void costs_free(struct costs *costs)
{
    if (!costs)
        return;
    ARRAY_FREE(&costs->items);
    ARRAY_FREE(&costs->entries);
    ARRAY_FREE(&costs->runs);
    map_free(&costs->item_by_key);
    free(costs);
}

void costs_begin_run(struct comparison *comparison, enum side side)
{
    comparison->failed |= !ARRAY_PUSH(&comparison->costs->runs, side);
}

uint32_t costs_item(struct comparison *comparison, enum contributor_kind kind, const void *key,
                    size_t size, bool *is_new)
{
    struct costs *costs = comparison->costs;
    struct item item = {.name = "", .fallback = NO_ID, .entry = NO_ID, .kind = (uint8_t)kind};
    uint64_t *id =
        map_ensure(&costs->item_by_key, hash_bytes(key, size) ^ hash_number(kind), NO_ID);

    *is_new = id && *id == NO_ID && ARRAY_PUSH(&costs->items, item);
    if (*is_new)
        *id = costs->items.count - 1;
    comparison->failed |= !id || *id == NO_ID;
    return id ? (uint32_t)*id : NO_ID;
}

void costs_describe(struct comparison *comparison, uint32_t id, const char *name,
                    const char *version, uint32_t fallback)
{
    if (comparison->failed)
        return;
    struct item *items = comparison->costs->items.items;

    items[id].name = name;
    items[id].versions[SIDE_BASE] = items[id].versions[SIDE_NEW] = version;
    if (fallback != NO_ID && fallback != id) {
        items[id].fallback = fallback;
        items[id].height = items[fallback].height + 1;
    }
}

static double combine(enum measure measure, double held, double more)
{
    if (isnan(held) || isnan(more) || measure == MEASURE_MEMORY || measure == MEASURE_GPU_MEMORY)
        return fmax(held, more);
    return held + more;
}

void costs_add(struct comparison *comparison, uint32_t id, const struct amounts *amounts)
{
    struct costs *costs = comparison->costs;

    if (comparison->failed)
        return;
    struct item *item = &costs->items.items[id];
    uint32_t run = (uint32_t)costs->runs.count - 1;
    uint8_t side_bit = (uint8_t)(1u << costs->runs.items[run]);

    if (item->entry == NO_ID || costs->entries.items[item->entry].run != run) {
        if (!ARRAY_PUSH(&costs->entries, (struct entry){id, run, amounts_unknown()})) {
            comparison->failed = true;
            return;
        }
        item->entry = (uint32_t)costs->entries.count - 1;
    }
    double *held = costs->entries.items[item->entry].amounts.of;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        held[measure] = combine(measure, held[measure], amounts->of[measure]);
        costs->told[measure][item->kind] |= isnan(held[measure]) ? 0 : side_bit;
    }
    item->sides |= side_bit;
}

static void fold(struct item *item, struct item *into)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (item->sides >> side & 1)
            into->versions[side] = item->versions[side];
    into->sides |= item->sides;
    into->sources++;
    item->sides = 0;
}

/* Folds what only one side has into ever looser identities, until the other side has it too. */
static void match(struct costs *costs)
{
    struct item *items = costs->items.items;
    unsigned tallest = 0;

    ARRAY_EACH(item, &costs->items)
        tallest = MAX(tallest, item->height);
    for (unsigned height = tallest; height > 0; height--) {
        ARRAY_EACH(item, &costs->items)
            if (item->height == height && item->sides != 0 && item->sides != BOTH_SIDES)
                fold(item, &items[item->fallback]);
        /* With nothing else folded in, the exact name is still true, and says more. */
        ARRAY_EACH(item, &costs->items)
            if (item->height == height && item->sides == 0 &&
                (item->entry != NO_ID || item->sources) && items[item->fallback].sources == 1 &&
                items[item->fallback].entry == NO_ID)
                items[item->fallback].name = item->name;
    }
    ARRAY_EACH(entry, &costs->entries)
        while (items[entry->item].sides == 0)
            entry->item = items[entry->item].fallback;
}

static int by_item(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;

    return COMPARE(map_pair_key(left->item, left->run), map_pair_key(right->item, right->run));
}

static int by_size_of_change(const void *a, const void *b)
{
    const struct contributor *left = a, *right = b;
    double left_size = contributor_size(left);
    double right_size = contributor_size(right);

    return left_size != right_size ? COMPARE(right_size, left_size)
                                   : strcmp(left->name, right->name);
}

static void keep_largest(contributor_array *causes, size_t top)
{
    ARRAY_SORT(causes, by_size_of_change);
    causes->count = top ? MIN(causes->count, top) : causes->count;
}

/*
 * `first` to `end` are one item's entries. A run that lacks the item spent nothing on it, and one
 * that has it without the figure is left out.
 */
static struct estimate estimate_side(const struct costs *costs, const struct entry *first,
                                     const struct entry *end, enum measure measure, enum side side,
                                     double *values)
{
    size_t count = 0;

    for (uint32_t run = 0; run < costs->runs.count; run++) {
        double value = first < end && first->run == run ? NAN : 0;

        for (; first < end && first->run == run; first++)
            value = combine(measure, value, first->amounts.of[measure]);
        if (costs->runs.items[run] == side && !isnan(value))
            values[count++] = value;
    }
    return estimate_of(values, count);
}

static void compare_item(struct comparison *comparison, const struct entry *first,
                         const struct entry *end, size_t top, double *values)
{
    const struct costs *costs = comparison->costs;
    const struct item *item = &costs->items.items[first->item];

    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        contributor_array *causes = &comparison->causes[measure][item->kind];
        uint8_t told = costs->told[measure][item->kind];
        struct contributor cause = {.name = item->name};

        /* A side without any tasks, say, is silent about them; but one without phases has none. */
        if (told != BOTH_SIDES && !(told && item->kind == CONTRIBUTOR_PHASE))
            continue;
        for (enum side side = 0; side < SIDE_COUNT; side++)
            cause.change.sides[side] = estimate_side(costs, first, end, measure, side, values);
        double amount = change_amount(&cause.change);
        if (!(contributor_size(&cause) > 0))
            continue;
        if (item->sides != BOTH_SIDES)
            cause.status = item->sides >> SIDE_NEW ? CONTRIBUTOR_APPEARED : CONTRIBUTOR_WENT;
        else if (isnan(amount))
            cause.status = CONTRIBUTOR_UNKNOWN;
        else
            cause.status = amount > 0 ? CONTRIBUTOR_GREW : CONTRIBUTOR_SHRANK;
        if (item->sides == BOTH_SIDES && item->versions[SIDE_BASE] && item->versions[SIDE_NEW] &&
            item->versions[SIDE_BASE] != item->versions[SIDE_NEW])
            memcpy(cause.versions, item->versions, sizeof(cause.versions));
        comparison->failed |= !ARRAY_PUSH(causes, cause);
        if (top && causes->count / 2 > MAX(top, 1024))
            keep_largest(causes, top);
    }
}

void costs_find_causes(struct comparison *comparison, size_t top)
{
    struct costs *costs = comparison->costs;
    double *values = calloc(costs->runs.count + 1, sizeof(*values));

    comparison->failed |= !values;
    if (!comparison->failed) {
        match(costs);
        ARRAY_SORT(&costs->entries, by_item);
    }
    for (size_t first = 0, end = 0; first < costs->entries.count && !comparison->failed;
         first = end) {
        const struct entry *entries = costs->entries.items;

        while (end < costs->entries.count && entries[end].item == entries[first].item)
            end++;
        compare_item(comparison, &entries[first], &entries[end], top, values);
    }
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        for (enum contributor_kind kind = 0; kind < CONTRIBUTOR_KIND_COUNT; kind++)
            keep_largest(&comparison->causes[measure][kind], top);
    free(values);
}
