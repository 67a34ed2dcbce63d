/* macro.h: the few macros that the whole tree shares. */
#pragma once

#include <stdint.h>

#define SL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SL_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline int64_t sl_clamp(int64_t value, int64_t lowest, int64_t highest)
{
    return SL_MIN(SL_MAX(value, lowest), highest);
}

#define SL_KIB ((size_t)1024)
#define SL_MIB (1024 * SL_KIB)

#define SL_PRINTF(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))
#define SL_CLEANUP(function) __attribute__((cleanup(function)))
#define SL_NONNULL __attribute__((returns_nonnull))

/* Its arguments as a NULL-terminated array that lives to the end of the enclosing block. */
#define SL_STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Walks any struct that has `items` and `count`; `item` points at each element in turn. */
#define SL_EACH(item, list)                                                                        \
    for (__typeof__((list).items[0]) *(item) = (list).items;                                       \
         (item) && (item) < (list).items + (list).count; (item)++)

/* Moves a pointer out of a cleanup variable. */
#define SL_TAKE(pointer)                                                                           \
    __extension__({                                                                                \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })
