/*
 * The string table: one copy of each distinct text, so that equal texts have equal pointers.
 * A zeroed pool is empty. Copies end in a NUL, never move, and last until pool_free.
 */
#ifndef RUNCHART_BASE_POOL_H
#define RUNCHART_BASE_POOL_H

#include <stddef.h>

#include "base/map.h"

struct pool {
    /* A hash table. A slot's tag is 0 if it is free, and otherwise a part of its text's hash. */
    const char **slots;
    unsigned char *tags;
    size_t count, capacity;
    struct pool_block *block;
};

/* The pool's copy of the bytes, which may hold NULs. NULL if memory ran out. */
const char *pool_add(struct pool *pool, const void *bytes, size_t size);
const char *pool_add_text(struct pool *pool, const char *text);
void pool_free(struct pool *pool);

#endif
