#include "base/pool.h"

#include <string.h>

#include "base/array.h"

enum {
    FIRST_BLOCK_BYTES = 4096,
    LARGEST_BLOCK_BYTES = 1 << 20
};

/* Each text is stored as its 32-bit size, its bytes and a NUL. */
struct pool_block {
    struct pool_block *previous;
    size_t used, capacity;
    char bytes[];
};

static const char *store(struct pool *pool, const void *bytes, uint32_t size)
{
    struct pool_block *block = pool->block;
    size_t needed = sizeof(size) + size + 1;

    if (!block || block->capacity - block->used < needed) {
        size_t usual = block ? MIN(block->capacity * 2, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
        size_t capacity = MAX(usual, needed);
        block = malloc(sizeof(*block) + capacity);
        if (!block)
            return NULL;
        *block = (struct pool_block){pool->block, 0, capacity};
        pool->block = block;
    }
    char *copy = block->bytes + block->used + sizeof(size);
    memcpy(copy - sizeof(size), &size, sizeof(size));
    memcpy(copy, bytes, size);
    copy[size] = '\0';
    block->used += needed;
    return copy;
}

const char *pool_add(struct pool *pool, const void *bytes, size_t size)
{
    if (size > INT32_MAX)
        return NULL;
    if (size == 0)
        bytes = "";

    /* Different texts with one hash take the keys that follow it. */
    for (uint64_t key = hash_bytes(bytes, size);; key++) {
        uint64_t *slot = map_ensure(&pool->by_hash, key, 0);
        if (!slot)
            return NULL;
        const char *copy = (const char *)(uintptr_t)*slot;
        if (!copy) {
            copy = store(pool, bytes, (uint32_t)size);
            *slot = map_pointer_key(copy);
            return copy;
        }
        uint32_t stored_size;
        memcpy(&stored_size, copy - sizeof(stored_size), sizeof(stored_size));
        if (stored_size == size && memcmp(copy, bytes, size) == 0)
            return copy;
    }
}

const char *pool_add_text(struct pool *pool, const char *text)
{
    return pool_add(pool, text, strlen(text));
}

void pool_free(struct pool *pool)
{
    while (pool->block) {
        struct pool_block *previous = pool->block->previous;
        free(pool->block);
        pool->block = previous;
    }
    map_free(&pool->by_hash);
}
