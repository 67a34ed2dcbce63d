/* buf.h: a string that grows. It may hold NULs, and always has one after its end. */
#pragma once

#include <stddef.h>

#include "base/macro.h"

/* Starts as {0}, when data is NULL. */
typedef struct sl_buf {
    char *data;
    size_t length, capacity;
} sl_buf;

void sl_buf_done(sl_buf *buf);
#define SL_AUTO_BUF SL_CLEANUP(sl_buf_done) sl_buf

void sl_buf_append(sl_buf *buf, const void *bytes, size_t length);
void sl_buf_puts(sl_buf *buf, const char *text);
void sl_buf_putc(sl_buf *buf, char c);
void sl_buf_printf(sl_buf *buf, const char *format, ...) SL_PRINTF(2, 3);

/* Drops the first `length` bytes. */
void sl_buf_consume(sl_buf *buf, size_t length);
/* Keeps at most the first `length` bytes. */
void sl_buf_truncate(sl_buf *buf, size_t length);

/* Lent until the next change. */
const char *sl_buf_text(const sl_buf *buf) SL_NONNULL;
/* The caller frees the text; the buffer is empty again. */
char *sl_buf_take(sl_buf *buf) SL_NONNULL;
