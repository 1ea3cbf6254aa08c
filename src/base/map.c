#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#define GOLDEN_RATIO 0x9e3779b97f4a7c15u

uint64_t hash_number(uint64_t number)
{
    number = (number ^ number >> 32) * GOLDEN_RATIO;
    number = (number ^ number >> 29) * GOLDEN_RATIO;
    return number ^ number >> 32;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t hash = size, word;

    for (; size >= sizeof(word); at += sizeof(word), size -= sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        hash = (hash ^ word) * GOLDEN_RATIO;
        hash ^= hash >> 29;
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | (unsigned char)*at++;
    return hash_number(hash ^ word);
}

/* Where the key is, or the free slot where it belongs. */
static size_t locate(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, slot = hash_number(key) & mask;

    while (map->used[slot] && map->entries[slot].key != key)
        slot = (slot + 1) & mask;
    return slot;
}

static bool grow(struct map *map)
{
    struct map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};

    grown.entries = calloc(grown.capacity, sizeof(*grown.entries) + sizeof(*grown.used));
    if (!grown.entries)
        return false;
    grown.used = (bool *)(grown.entries + grown.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        if (!map->used[i])
            continue;
        size_t slot = locate(&grown, map->entries[i].key);
        grown.entries[slot] = map->entries[i];
        grown.used[slot] = true;
    }
    free(map->entries);
    *map = grown;
    return true;
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (map->count == 0)
        return NULL;
    size_t slot = locate(map, key);
    return map->used[slot] ? &map->entries[slot].value : NULL;
}

uint64_t *map_ensure(struct map *map, uint64_t key, uint64_t initial)
{
    if (map->count >= map->capacity / 4 * 3 && !grow(map))
        return NULL;
    size_t slot = locate(map, key);
    if (!map->used[slot]) {
        map->entries[slot] = (struct map_entry){key, initial};
        map->used[slot] = true;
        map->count++;
    }
    return &map->entries[slot].value;
}

bool map_put(struct map *map, uint64_t key, uint64_t value)
{
    uint64_t *place = map_ensure(map, key, value);

    if (place)
        *place = value;
    return place != NULL;
}

uint64_t map_get(const struct map *map, uint64_t key, uint64_t fallback)
{
    const uint64_t *value = map_find(map, key);

    return value ? *value : fallback;
}

void map_remove(struct map *map, uint64_t key)
{
    if (map->count == 0)
        return;
    size_t mask = map->capacity - 1, hole = locate(map, key);
    if (!map->used[hole])
        return;

    /* Pull back each later entry that the hole would cut off from its home slot. */
    for (size_t slot = (hole + 1) & mask; map->used[slot]; slot = (slot + 1) & mask) {
        size_t home = hash_number(map->entries[slot].key) & mask;
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->used[hole] = false;
    map->count--;
}

struct map_entry *map_next(const struct map *map, size_t *position)
{
    while (*position < map->capacity)
        if (map->used[(*position)++])
            return &map->entries[*position - 1];
    return NULL;
}

void map_clear(struct map *map)
{
    if (map->count > 0)
        memset(map->used, 0, map->capacity);
    map->count = 0;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
