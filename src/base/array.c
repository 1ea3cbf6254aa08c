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

static void merge_sort(const struct sort *sort, char *items, size_t count)
{
    if (count < 2)
        return;
    size_t size = sort->item_size, half = count / 2;
    char *right = items + half * size, *end = items + count * size;

    merge_sort(sort, items, half);
    merge_sort(sort, right, count - half);
    if (sort->compare(right - size, right, sort->context) <= 0)
        return;

    char *left = memcpy(sort->spare, items, half * size), *left_end = left + half * size;
    for (; left < left_end; items += size) {
        char **from = right < end && sort->compare(right, left, sort->context) < 0 ? &right : &left;
        memcpy(items, *from, size);
        *from += size;
    }
}

int array_sort_stable(void *items, size_t count, size_t item_size,
                      int (*compare)(const void *a, const void *b, void *context), void *context)
{
    struct sort sort = {item_size, compare, context, malloc((count / 2 + 1) * item_size)};

    if (!sort.spare)
        return -ENOMEM;
    merge_sort(&sort, items, count);
    free(sort.spare);
    return 0;
}
