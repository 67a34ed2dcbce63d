/* arena.h: memory and JSON references that are all released together. A planning pass has one, so
 * planners free nothing. */
#pragma once

#include <jansson.h>
#include <stdarg.h>
#include <stddef.h>

#include "base/macro.h"

/* Starts as {0}. */
typedef struct sl_arena {
    struct sl_arena_block *blocks;
    struct sl_arena_cleanup *cleanups;
} sl_arena;

/* Releases everything; the arena can be used again. */
void sl_arena_done(sl_arena *arena);
#define SL_AUTO_ARENA SL_CLEANUP(sl_arena_done) sl_arena

/* Zeroed. */
void *sl_arena_alloc(sl_arena *arena, size_t size) SL_NONNULL;
#define SL_NEW(arena, type, count) ((type *)sl_arena_alloc(arena, sizeof(type) * (count)))

/* NULL for NULL. */
char *sl_arena_strdup(sl_arena *arena, const char *text);
char *sl_arena_strndup(sl_arena *arena, const char *text, size_t length) SL_NONNULL;
char *sl_arena_format(sl_arena *arena, const char *format, ...) SL_PRINTF(2, 3) SL_NONNULL;
char *sl_arena_vformat(sl_arena *arena, const char *format, va_list args)
    SL_PRINTF(2, 0) SL_NONNULL;

/* These take over a malloc'd string or a JSON reference, and return it. NULL is fine. */
char *sl_arena_own(sl_arena *arena, char *text);
json_t *sl_arena_json(sl_arena *arena, json_t *value);

/* json_pack() into the arena. The result is lent: nest it with "O", never "o". */
#define sl_arena_pack(arena, ...) sl_arena_json(arena, json_pack(__VA_ARGS__))

/* Calls release(resource) when the arena is done, last first. */
void sl_arena_defer(sl_arena *arena, void (*release)(void *), void *resource);

/* A list that grows in an arena: typedef SL_LIST(int) int_list; *SL_PUSH(arena, list) = 1;
 * A push may move the elements. */
#define SL_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }
#define SL_PUSH(arena, list)                                                                       \
    ((list).items =                                                                                \
         sl_arena_grow(arena, (list).items, (list).count, sizeof(__typeof__(*(list).items))),      \
     &(list).items[(list).count++])
void *sl_arena_grow(sl_arena *arena, void *items, size_t count, size_t size) SL_NONNULL;

typedef SL_LIST(const char *) sl_strings;
