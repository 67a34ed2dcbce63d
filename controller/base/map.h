/* map.h: a hash table from strings to pointers. It copies keys, and does not own values. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct sl_map_entry {
    struct sl_map_entry *next;
    uint64_t hash;
    void *value;
    char key[];
} sl_map_entry;

/* Starts as {0}. */
typedef struct sl_map {
    sl_map_entry **buckets;
    size_t bucket_count, count;
} sl_map;

/* Calls release, unless it is NULL, on each value. The map can be used again. */
void sl_map_done(sl_map *map, void (*release)(void *));

void *sl_map_get(const sl_map *map, const char *key);
/* Both return the value that the key had, or NULL. */
void *sl_map_put(sl_map *map, const char *key, void *value);
void *sl_map_remove(sl_map *map, const char *key);

/* The entry after `entry`, or the first one for NULL. */
sl_map_entry *sl_map_next(const sl_map *map, const sl_map_entry *entry);

/* In no particular order. The body may remove the current entry, and make no other change. */
#define SL_MAP_EACH(entry, map)                                                                    \
    for (sl_map_entry *entry##_next = sl_map_next(map, NULL), *(entry);                            \
         ((entry) = entry##_next) && (entry##_next = sl_map_next(map, entry), 1);)
