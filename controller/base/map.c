#include "base/map.h"

#include <string.h>

#include "base/alloc.h"
#include "base/encode.h"

void sl_map_done(sl_map *map, void (*release)(void *))
{
    /* Emptied first, so that release may look at the map. */
    sl_map old = *map;
    *map = (sl_map){0};
    SL_MAP_EACH (entry, &old) {
        if (release)
            release(entry->value);
        free(entry);
    }
    free(old.buckets);
}

static size_t bucket_of(const sl_map *map, uint64_t hash)
{
    return (hash ^ hash >> 32) & (map->bucket_count - 1);
}

/* The link that points at the key's entry, or at the NULL that ends its chain. */
static sl_map_entry **find(const sl_map *map, const char *key, uint64_t hash)
{
    sl_map_entry **link = &map->buckets[bucket_of(map, hash)];
    while (*link && ((*link)->hash != hash || strcmp((*link)->key, key) != 0))
        link = &(*link)->next;
    return link;
}

static void grow(sl_map *map)
{
    sl_map grown = {.bucket_count = SL_MAX(2 * map->bucket_count, 4), .count = map->count};
    grown.buckets = sl_alloc(grown.bucket_count * sizeof(sl_map_entry *));
    SL_MAP_EACH (entry, map) {
        sl_map_entry **bucket = &grown.buckets[bucket_of(&grown, entry->hash)];
        entry->next = *bucket;
        *bucket = entry;
    }
    free(map->buckets);
    *map = grown;
}

void *sl_map_get(const sl_map *map, const char *key)
{
    const sl_map_entry *entry = map->count ? *find(map, key, sl_hash(SL_HASH_SEED, key)) : NULL;
    return entry ? entry->value : NULL;
}

void *sl_map_put(sl_map *map, const char *key, void *value)
{
    if (map->count >= map->bucket_count)
        grow(map);
    uint64_t hash = sl_hash(SL_HASH_SEED, key);
    sl_map_entry **link = find(map, key, hash);
    if (!*link) {
        size_t size = strlen(key) + 1;
        *link = sl_alloc(sizeof(sl_map_entry) + size);
        (*link)->hash = hash;
        memcpy((*link)->key, key, size);
        map->count++;
    }
    void *old = (*link)->value;
    (*link)->value = value;
    return old;
}

void *sl_map_remove(sl_map *map, const char *key)
{
    if (map->count == 0)
        return NULL;
    sl_map_entry **link = find(map, key, sl_hash(SL_HASH_SEED, key));
    sl_map_entry *entry = *link;
    if (!entry)
        return NULL;
    void *value = entry->value;
    *link = entry->next;
    map->count--;
    free(entry);
    return value;
}

sl_map_entry *sl_map_next(const sl_map *map, const sl_map_entry *entry)
{
    if (entry && entry->next)
        return entry->next;
    for (size_t i = entry ? bucket_of(map, entry->hash) + 1 : 0; i < map->bucket_count; i++)
        if (map->buckets[i])
            return map->buckets[i];
    return NULL;
}
