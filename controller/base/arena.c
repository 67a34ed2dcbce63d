#include "base/arena.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

/* Blocks grow, since thousands of queued requests and lookups each have an arena with little in it.
 * Under ASan every allocation is a block of its own, so that an overrun is seen. */
#define FIRST_BLOCK ((size_t)256)
#define GROWTH 4
#ifdef __SANITIZE_ADDRESS__
#define LARGEST_BLOCK 1
#else
#define LARGEST_BLOCK (16 * SL_KIB)
#endif

struct sl_arena_block {
    struct sl_arena_block *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

struct sl_arena_cleanup {
    struct sl_arena_cleanup *next;
    void (*release)(void *);
    void *resource;
};

void sl_arena_done(sl_arena *arena)
{
    for (struct sl_arena_cleanup *c = arena->cleanups; c; c = c->next)
        c->release(c->resource);
    for (struct sl_arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (sl_arena){0};
}

void *sl_arena_alloc(sl_arena *arena, size_t size)
{
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);

    struct sl_arena_block *block = arena->blocks;
    if (!block || block->size - block->used < size) {
        size_t usual = block ? GROWTH * block->size : FIRST_BLOCK;
        size_t capacity = SL_MAX(size, SL_MIN(usual, LARGEST_BLOCK));
        block = sl_realloc(NULL, 1, sizeof *block + capacity);
        *block = (struct sl_arena_block){.next = arena->blocks, .size = capacity};
        arena->blocks = block;
    }
    block->used += size;
    return memset(block->bytes + block->used - size, 0, size);
}

char *sl_arena_strndup(sl_arena *arena, const char *text, size_t length)
{
    length = strnlen(text, length);
    return memcpy(sl_arena_alloc(arena, length + 1), text, length);
}

char *sl_arena_strdup(sl_arena *arena, const char *text)
{
    return text ? sl_arena_strndup(arena, text, strlen(text)) : NULL;
}

char *sl_arena_vformat(sl_arena *arena, const char *format, va_list args)
{
    /* Most texts are short, and a pass makes several for each object that it reads. */
    char buffer[256];
    va_list copy;
    va_copy(copy, args);
    int length = vsnprintf(buffer, sizeof buffer, format, copy);
    va_end(copy);
    if (length >= 0 && (size_t)length < sizeof buffer)
        return memcpy(sl_arena_alloc(arena, (size_t)length + 1), buffer, (size_t)length);

    char *text = sl_vformat(format, args);
    sl_arena_defer(arena, free, text);
    return text;
}

char *sl_arena_format(sl_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = sl_arena_vformat(arena, format, args);
    va_end(args);
    return text;
}

void sl_arena_defer(sl_arena *arena, void (*release)(void *), void *resource)
{
    struct sl_arena_cleanup *cleanup = SL_NEW(arena, struct sl_arena_cleanup, 1);
    *cleanup = (struct sl_arena_cleanup){arena->cleanups, release, resource};
    arena->cleanups = cleanup;
}

char *sl_arena_own(sl_arena *arena, char *text)
{
    sl_arena_defer(arena, free, text);
    return text;
}

static void release_json(void *value)
{
    json_decref(value);
}

json_t *sl_arena_json(sl_arena *arena, json_t *value)
{
    sl_arena_defer(arena, release_json, value);
    return value;
}

/* The capacity is the next power of two, so a list need not store it. */
void *sl_arena_grow(sl_arena *arena, void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    if (!full)
        return items;
    void *grown = sl_arena_alloc(arena, SL_MAX(2 * count, 1) * size);
    return count ? memcpy(grown, items, count * size) : grown;
}
