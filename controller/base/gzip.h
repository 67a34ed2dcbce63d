/* gzip.h: text, compressed so that `gunzip` can read it. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* Appends to `out`. The same text gives the same bytes. */
void sl_gzip(const char *text, sl_buf *out);
/* Appends to `out`. False if the bytes are damaged or cut short, or hold more than max_bytes. */
bool sl_gunzip(const sl_buf *packed, size_t max_bytes, sl_buf *out);
