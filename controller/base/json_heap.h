/* json_heap.h: a heap for the small blocks that JSON values are made of. A pass makes and frees
 * thousands, which took malloc() a third of the controller's time. Here those that are made
 * together lie together, and a free touches no neighbour. */
#pragma once

#include <stddef.h>

/* Gives the calling thread the heap; other threads go on with malloc(). Call it once, before any
 * other thread starts. Unless a sanitizer is on, jansson then uses it, so what json_dumps() returns
 * may no longer go to free(). */
void sl_json_heap_start(void);

void *sl_json_heap_alloc(size_t size);
/* Any thread may free any block, also one of malloc()'s. */
void sl_json_heap_free(void *memory);

/* Of the blocks in use. Only the heap's own thread may ask. */
size_t sl_json_heap_bytes(void);
