/* A quicker malloc() for one thread, since a run spends a fifth of its time in the C library's.
 * Small blocks come from pages of one size each. Each page keeps its own list of spare blocks, so
 * that what is made together lies together. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define GRAIN 16
#define LARGEST 512
#define PAGE 16384
#define PAGES 16384

void *__libc_malloc(size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

typedef struct page {
    size_t size;       /* of its blocks */
    void *spare;       /* each block holds the next */
    struct page *next; /* with blocks of that size to spare */
} page;

static _Alignas(GRAIN) char memory[PAGES][PAGE];
static page pages[PAGES];
static size_t pages_used;
static page *with_room[LARGEST / GRAIN + 1]; /* by size */

/* NULL for a block of the C library's. */
static page *page_of(const void *block)
{
    uintptr_t offset = (uintptr_t)block - (uintptr_t)memory;
    return offset < sizeof memory ? &pages[offset / PAGE] : NULL;
}

static void add_spare(page *home, void *block)
{
    if (!home->spare) {
        home->next = with_room[home->size / GRAIN];
        with_room[home->size / GRAIN] = home;
    }
    *(void **)block = home->spare;
    home->spare = block;
}

static void add_page(size_t size)
{
    pages[pages_used].size = size;
    for (size_t i = PAGE / size; i-- > 0;)
        add_spare(&pages[pages_used], &memory[pages_used][i * size]);
    pages_used++;
}

void *malloc(size_t size)
{
    if (size == 0 || size > LARGEST || pages_used == PAGES)
        return __libc_malloc(size);
    size_t grains = (size + GRAIN - 1) / GRAIN;
    if (!with_room[grains])
        add_page(grains * GRAIN);
    page *home = with_room[grains];
    void **block = home->spare;
    home->spare = *block;
    __builtin_prefetch(home->spare);
    if (!home->spare)
        with_room[grains] = home->next;
    return block;
}

void free(void *ptr)
{
    page *home = page_of(ptr);
    if (home)
        add_spare(home, ptr);
    else
        __libc_free(ptr);
}

void *realloc(void *ptr, size_t size)
{
    const page *home = page_of(ptr);
    if (!home)
        return __libc_realloc(ptr, size);
    void *moved = malloc(size);
    if (moved) {
        memcpy(moved, ptr, size < home->size ? size : home->size);
        free(ptr);
    }
    return moved;
}
