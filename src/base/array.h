/* Growable arrays of any type. A zeroed one is empty. Growing moves the items. */
#ifndef RUNCHART_BASE_ARRAY_H
#define RUNCHART_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof((fixed)[0]))

/* The same definitions as <sys/param.h>: an argument is evaluated twice. */
#include <sys/param.h>
#define CLAMP(value, low, high) MIN(MAX((value), (low)), (high))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Makes room for `wanted` items in all. False, with the array unchanged, if memory ran out. */
#define ARRAY_RESERVE(array, wanted)                                                         \
    ((wanted) <= (array)->capacity ||                                                        \
     ((array)->items =                                                                       \
          array_grow((array)->items, &(array)->capacity, (wanted), sizeof(*(array)->items)), \
      (wanted) <= (array)->capacity))

/* Appends a value. False if memory ran out. */
#define ARRAY_PUSH(array, ...)                     \
    (ARRAY_RESERVE((array), (array)->count + 1) && \
     ((array)->items[(array)->count++] = (__VA_ARGS__), true))

/* A loop in which `item` points to each item in turn. */
#define ARRAY_EACH(item, array)                              \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */         \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         (item) && (item) < (array)->items + (array)->count; (item)++)

#define ARRAY_SORT(array, compare)                                                                \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare) \
                        : (void)0)

#define ARRAY_FREE(array) \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/* Returns the grown block, or the old one with *capacity unchanged. */
void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Sorts, keeping equal items in their order. Returns zero or -ENOMEM. */
int array_sort_stable(void *items, size_t count, size_t item_size,
                      int (*compare)(const void *a, const void *b, void *context), void *context);

#endif
