/* memo.h: what a planner keeps between its passes over one object. A restart empties the memo, so
 * it may save work, but nothing that matters may depend on it.
 *
 * Each file keeps its own struct in a slot of its own:
 *
 *     typedef struct evictions { int64_t retry_ms; char *error; } evictions;
 *     static void evictions_done(void *value) { free(((evictions *)value)->error); }
 *     SL_MEMO_SLOT(evictions_of, evictions, evictions_done)
 *
 *     evictions_of(pass)->retry_ms = pass->now_ms + SL_SECOND;
 */
#pragma once

#include <stddef.h>

#include "base/map.h"

typedef struct sl_memo_slot {
    size_t size;
    void (*done)(void *value); /* releases what the value points to; optional */
} sl_memo_slot;

/* Starts as {0}. */
typedef struct sl_memo {
    struct sl_memo_value *values;
} sl_memo;

/* The slot's value, which is all zero at first and stays at one address until the memo is done. */
void *sl_memo_get(sl_memo *memo, const sl_memo_slot *slot);
/* Releases every value. The memo can be used again. */
void sl_memo_done(sl_memo *memo);

/* Defines `type *name(sl_pass *pass)`, which gives the value of a new slot. */
#define SL_MEMO_SLOT(name, type, done)                                                             \
    static __typeof__(type) *name(const sl_pass *pass)                                             \
    {                                                                                              \
        static const sl_memo_slot slot = {sizeof(__typeof__(type)), done};                         \
        return sl_memo_get(pass->memo, &slot);                                                     \
    }

/* The `done` of a slot whose type is json_t *. */
void sl_memo_json_done(void *value);

/* For a slot whose type is sl_map, which holds a struct without pointers for each name: that
 * struct, all zero at first; and the slot's `done`. */
void *sl_memo_map_get(sl_map *map, const char *name, size_t size);
void sl_memo_map_done(void *map);
