#include "base/buf.h"

#include <string.h>

#include "base/alloc.h"

void sl_buf_done(sl_buf *buf)
{
    free(buf->data);
    *buf = (sl_buf){0};
}

void sl_buf_append(sl_buf *buf, const void *bytes, size_t length)
{
    size_t needed = buf->length + length + 1;
    if (!buf->data || needed > buf->capacity) {
        buf->capacity = SL_MAX(needed, SL_MAX(2 * buf->capacity, 64));
        buf->data = sl_realloc(buf->data, buf->capacity, 1);
    }
    if (length)
        memcpy(buf->data + buf->length, bytes, length);
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void sl_buf_puts(sl_buf *buf, const char *text)
{
    sl_buf_append(buf, text, strlen(text));
}

void sl_buf_putc(sl_buf *buf, char c)
{
    if (buf->length + 1 >= buf->capacity) {
        sl_buf_append(buf, &c, 1);
        return;
    }
    buf->data[buf->length++] = c;
    buf->data[buf->length] = '\0';
}

void sl_buf_printf(sl_buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    SL_AUTO_FREE char *text = sl_vformat(format, args);
    va_end(args);
    sl_buf_puts(buf, text);
}

void sl_buf_consume(sl_buf *buf, size_t length)
{
    length = SL_MIN(length, buf->length);
    if (length == 0)
        return;
    buf->length -= length;
    memmove(buf->data, buf->data + length, buf->length + 1);
}

void sl_buf_truncate(sl_buf *buf, size_t length)
{
    if (length >= buf->length)
        return;
    buf->length = length;
    buf->data[length] = '\0';
}

const char *sl_buf_text(const sl_buf *buf)
{
    return buf->data ? buf->data : "";
}

char *sl_buf_take(sl_buf *buf)
{
    char *text = buf->data ? buf->data : sl_alloc(1);
    *buf = (sl_buf){0};
    return text;
}
