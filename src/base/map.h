/*
 * A hash table from 64-bit keys to 64-bit values. A zeroed one is empty. To key it by text, intern
 * the text (base/pool.h) and use map_pointer_key.
 */
#ifndef RUNCHART_BASE_MAP_H
#define RUNCHART_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    uint64_t value;
};

struct map {
    struct map_entry *entries;
    bool *used;
    size_t count;
    size_t capacity; /* zero or a power of two */
};

/* The key's value, or NULL. Pointers into the map last until the next insertion or removal. */
uint64_t *map_find(const struct map *map, uint64_t key);

/* The key's value, added as `initial` if it was absent. NULL if memory ran out. */
uint64_t *map_ensure(struct map *map, uint64_t key, uint64_t initial);

/* Adds or replaces. False if memory ran out. */
bool map_put(struct map *map, uint64_t key, uint64_t value);
uint64_t map_get(const struct map *map, uint64_t key, uint64_t fallback);
void map_remove(struct map *map, uint64_t key);

/* Steps through the entries in no particular order, from *position = 0. NULL at the end. */
struct map_entry *map_next(const struct map *map, size_t *position);

void map_clear(struct map *map);
void map_free(struct map *map);

static inline uint64_t map_pointer_key(const void *pointer)
{
    return (uint64_t)(uintptr_t)pointer;
}

static inline uint64_t map_pair_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

uint64_t hash_number(uint64_t number);
uint64_t hash_bytes(const void *bytes, size_t size);

#endif
