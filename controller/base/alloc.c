#include "base/alloc.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("sluice: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *sl_alloc(size_t size)
{
    return checked(calloc(1, size ? size : 1));
}

void *sl_realloc(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size));
}

char *sl_strdup(const char *text)
{
    return text ? checked(strdup(text)) : NULL;
}

char *sl_strndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *sl_vformat(const char *format, va_list args)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *sl_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = sl_vformat(format, args);
    va_end(args);
    return text;
}

void sl_replace(char **slot, const char *text)
{
    char *copy = sl_strdup(text);
    free(*slot);
    *slot = copy;
}

/* A sanitizer replaces the allocator, and defines this function. */
size_t sanitizer_heap_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes")
    __attribute__((weak));

size_t sl_heap_bytes(void)
{
    if (sanitizer_heap_bytes)
        return sanitizer_heap_bytes();
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}
