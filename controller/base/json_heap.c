#include "base/json_heap.h"

#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "base/macro.h"

#define GRAIN 8
#define LARGEST_BLOCK 256
#define PAGE (16 * SL_KIB)
#define PAGES 16384    /* past these, blocks come from malloc() */
#define KEPT_EMPTY 128 /* further empty pages go back to the system */

typedef struct block {
    struct block *next;
} block;

/* All blocks of a page have one size. */
typedef struct page {
    LIST_ENTRY(page) link; /* in no list while it is full */
    block *freed;
    uint32_t size, used;
    uint32_t untouched; /* the offset from which no block has been given out */
} page;

typedef LIST_HEAD(, page) page_list;

static char (*memory_of)[PAGE];
static page pages[PAGES];
static size_t page_count, empty_count;
static page_list with_room[LARGEST_BLOCK / GRAIN + 1], empty, returned;
static _Atomic(block *) freed_elsewhere;
static _Thread_local bool is_owner;

/* NULL for a block of malloc()'s. */
static page *page_of(const void *memory)
{
    uintptr_t offset = (uintptr_t)memory - (uintptr_t)memory_of;
    return memory_of && offset < PAGES * PAGE ? &pages[offset / PAGE] : NULL;
}

static bool is_full(const page *home)
{
    return !home->freed && home->untouched + home->size > PAGE;
}

static void retire(page *home)
{
    LIST_REMOVE(home, link);
    if (empty_count < KEPT_EMPTY) {
        empty_count++;
        LIST_INSERT_HEAD(&empty, home, link);
    } else {
        madvise(memory_of[home - pages], PAGE, MADV_DONTNEED);
        LIST_INSERT_HEAD(&returned, home, link);
    }
}

static void take_back(page *home, block *freed)
{
    if (is_full(home))
        LIST_INSERT_HEAD(&with_room[home->size / GRAIN], home, link);
    freed->next = home->freed;
    home->freed = freed;
    if (--home->used == 0)
        retire(home);
}

static void take_back_from_other_threads(void)
{
    for (block *freed = atomic_exchange(&freed_elsewhere, NULL), *next; freed; freed = next) {
        next = freed->next;
        take_back(page_of(freed), freed);
    }
}

/* NULL if all pages are in use. */
static page *add_page(size_t grains)
{
    take_back_from_other_threads();
    page *fresh = LIST_FIRST(empty_count ? &empty : &returned);
    if (fresh)
        LIST_REMOVE(fresh, link);
    else if (page_count < PAGES)
        fresh = &pages[page_count++];
    else
        return NULL;
    empty_count -= empty_count > 0;
    *fresh = (page){.size = (uint32_t)(grains * GRAIN)};
    LIST_INSERT_HEAD(&with_room[grains], fresh, link);
    return fresh;
}

void *sl_json_heap_alloc(size_t size)
{
    if (!is_owner || size > LARGEST_BLOCK)
        return malloc(size);
    size_t grains = (SL_MAX(size, 1) + GRAIN - 1) / GRAIN;
    page *home = LIST_FIRST(&with_room[grains]);
    if (!home && !(home = add_page(grains)))
        return malloc(grains * GRAIN);

    block *found = home->freed;
    if (found) {
        home->freed = found->next;
    } else {
        found = (block *)&memory_of[home - pages][home->untouched];
        home->untouched += home->size;
    }
    home->used++;
    if (is_full(home))
        LIST_REMOVE(home, link);
    return found;
}

void sl_json_heap_free(void *memory)
{
    page *home = page_of(memory);
    block *freed = memory;
    if (!home) {
        free(memory);
    } else if (is_owner) {
        take_back(home, freed);
    } else {
        freed->next = freed_elsewhere;
        while (!atomic_compare_exchange_weak(&freed_elsewhere, &freed->next, freed))
            continue;
    }
}

size_t sl_json_heap_bytes(void)
{
    take_back_from_other_threads();
    size_t bytes = 0;
    for (size_t i = 0; i < page_count; i++)
        bytes += (size_t)pages[i].used * pages[i].size;
    return bytes;
}

void sl_json_heap_start(void)
{
    void *reserved = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (reserved == MAP_FAILED)
        return;
    memory_of = reserved;
    is_owner = true;
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    json_set_alloc_funcs(sl_json_heap_alloc, sl_json_heap_free);
#endif
}
