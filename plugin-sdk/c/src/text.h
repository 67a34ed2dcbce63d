/* text.h: strings that are safe to put into a reply. */
#pragma once

#include <stdarg.h>

#include "sluice/plugin.h"

/* Replaces, in place, each byte that is not UTF-8 with '?'. Returns text. */
char *sluice__mend_utf8(char *text);

/* Formatted and mended text, for the caller to free. */
char *sluice__vformat(const char *format, va_list args) SLUICE_PRINTF(1, 0);
char *sluice__format(const char *format, ...) SLUICE_PRINTF(1, 2);

/* Sets `text` from the arguments of the calling function. A macro, because only the variadic
 * function itself can start its list. */
#define SLUICE__FORMAT_ARGUMENTS(text, format)                                                     \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        (text) = sluice__vformat(format, args);                                                    \
        va_end(args);                                                                              \
    } while (0)
