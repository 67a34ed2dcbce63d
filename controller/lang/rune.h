/* rune.h: UTF-8 text as code points. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

/* The code point at *cursor, which moves past it. A byte that is not UTF-8 gives U+FFFD. */
uint32_t sl_rune_next(const char **cursor);
void sl_rune_put(sl_buf *out, uint32_t rune);
size_t sl_rune_count(const char *text);
/* By Unicode's simple mappings. */
uint32_t sl_rune_case(uint32_t rune, bool upper);
