/* alloc.h: heap memory. Running out of it ends the process: all state is in Kubernetes, so a
 * restart is a better recovery than any error path could be. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/macro.h"

/* Zeroed. */
void *sl_alloc(size_t size) SL_NONNULL;
void *sl_realloc(void *memory, size_t count, size_t size) SL_NONNULL;

/* NULL for NULL. */
char *sl_strdup(const char *text);
char *sl_strndup(const char *text, size_t length) SL_NONNULL;
char *sl_format(const char *format, ...) SL_PRINTF(1, 2) SL_NONNULL;
char *sl_vformat(const char *format, va_list args) SL_PRINTF(1, 0) SL_NONNULL;

/* Frees *slot and puts a copy of text there. */
void sl_replace(char **slot, const char *text);

/* Bytes that malloc() has given out, by any thread or library. */
size_t sl_heap_bytes(void);

static inline void sl_free_indirect(void *pointer)
{
    free(*(void **)pointer);
}

/* SL_AUTO_FREE char *text = sl_format(...); */
#define SL_AUTO_FREE SL_CLEANUP(sl_free_indirect)
