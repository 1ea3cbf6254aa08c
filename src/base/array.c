#include "base/array.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = MAX(wanted, *capacity + *capacity / 2 + 4);

    if (grown > PTRDIFF_MAX / item_size)
        return items;
    void *moved = realloc(items, grown * item_size);
    if (!moved)
        return items;
    *capacity = grown;
    return moved;
}

struct sort {
    size_t item_size;
    int (*compare)(const void *a, const void *b, void *context);
    void *context;
    char *spare; /* room for half of the items */
};

/* How many of the items, which are in order, do not come after `item`. It looks from the end. */
static size_t count_not_after(const struct sort *sort, const char *items, size_t count,
                              const char *item)
{
    size_t low = 0, high = count;

    for (size_t step = 1; low < high; step *= 2) {
        size_t tried = high - MIN(step, (high - low + 1) / 2);

        if (sort->compare(item, items + tried * sort->item_size, sort->context) < 0) {
            high = tried;
        } else {
            low = tried + 1;
            step = count;
        }
        step = MIN(step, count);
    }
    return low;
}

static inline void merge(const struct sort *sort, char *items, char *right, const char *end,
                         size_t size)
{
    char *left = memcpy(sort->spare, items, (size_t)(right - items));
    char *left_end = left + (right - items);

    for (; left < left_end && right < end; items += size) {
        bool takes_right = sort->compare(right, left, sort->context) < 0;

        memcpy(items, takes_right ? right : left, size);
        right += takes_right ? size : 0;
        left += takes_right ? 0 : size;
    }
    memcpy(items, left, (size_t)(left_end - left));
}

/* Tasks and times mostly come nearly in order, so only what overlaps is merged. */
static void merge_sort(const struct sort *sort, char *items, size_t count)
{
    size_t size = sort->item_size, half = count / 2;
    char *right = items + half * size, *end = items + count * size;

    if (half > 1)
        merge_sort(sort, items, half);
    if (count - half > 1)
        merge_sort(sort, right, count - half);
    items += count_not_after(sort, items, half, right) * size;
    /* With a constant size, a copy is one move. */
    if (items < right && size == sizeof(uint32_t))
        merge(sort, items, right, end, sizeof(uint32_t));
    else if (items < right)
        merge(sort, items, right, end, size);
}

int array_sort_stable(void *items, size_t count, size_t item_size,
                      int (*compare)(const void *a, const void *b, void *context), void *context)
{
    if (count < 2)
        return 0;
    struct sort sort = {item_size, compare, context, malloc((count / 2 + 1) * item_size)};

    if (!sort.spare)
        return -ENOMEM;
    merge_sort(&sort, items, count);
    free(sort.spare);
    return 0;
}
