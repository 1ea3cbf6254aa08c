#include "base/pool.h"

#include <string.h>

#include "base/array.h"

enum {
    FIRST_SLOTS = 24,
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

static uint32_t stored_size(const char *copy)
{
    uint32_t size;

    memcpy(&size, copy - sizeof(size), sizeof(size));
    return size;
}

static unsigned char tag_of(uint64_t hash)
{
    return (unsigned char)MAX(hash & 0xff, 1);
}

static size_t first_slot(const struct pool *pool, uint64_t hash)
{
    return (size_t)((hash >> 32) * pool->capacity >> 32);
}

static size_t next_slot(const struct pool *pool, size_t slot)
{
    return slot + 1 < pool->capacity ? slot + 1 : 0;
}

static void enter(struct pool *pool, const char *copy, uint64_t hash)
{
    size_t slot = first_slot(pool, hash);

    while (pool->tags[slot])
        slot = next_slot(pool, slot);
    pool->tags[slot] = tag_of(hash);
    pool->slots[slot] = copy;
}

/* The table is made again from the texts, so the old one need not last beside the new. */
static bool grow(struct pool *pool)
{
    size_t capacity = MAX(pool->capacity * 2, FIRST_SLOTS);
    const char **slots =
        capacity <= UINT32_MAX ? calloc(capacity, sizeof(*slots) + sizeof(*pool->tags)) : NULL;

    if (!slots)
        return false;
    free((void *)pool->slots);
    pool->slots = slots;
    pool->tags = (unsigned char *)(slots + capacity);
    pool->capacity = capacity;
    for (const struct pool_block *block = pool->block; block; block = block->previous) {
        for (size_t at = 0; at < block->used;) {
            const char *copy = block->bytes + at + sizeof(uint32_t);

            enter(pool, copy, hash_bytes(copy, stored_size(copy)));
            at += sizeof(uint32_t) + stored_size(copy) + 1;
        }
    }
    return true;
}

const char *pool_add(struct pool *pool, const void *bytes, size_t size)
{
    if (size > INT32_MAX || (pool->count >= pool->capacity / 4 * 3 && !grow(pool)))
        return NULL;
    if (size == 0)
        bytes = "";

    uint64_t hash = hash_bytes(bytes, size);
    for (size_t slot = first_slot(pool, hash); pool->tags[slot]; slot = next_slot(pool, slot))
        if (pool->tags[slot] == tag_of(hash) && stored_size(pool->slots[slot]) == size &&
            memcmp(pool->slots[slot], bytes, size) == 0)
            return pool->slots[slot];
    const char *copy = store(pool, bytes, (uint32_t)size);
    if (copy) {
        enter(pool, copy, hash);
        pool->count++;
    }
    return copy;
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
    free((void *)pool->slots);
    *pool = (struct pool){0};
}
