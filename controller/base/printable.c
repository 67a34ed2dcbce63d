#include "base/printable.h"

#include <string.h>

#include "base/buf.h"
#include "base/text.h"

static bool is_invisible_control(uint32_t point)
{
    static const uint32_t ranges[][2] = {
        {0x7f, 0x9f},     /* DEL and C1 */
        {0x61c, 0x61c},   /* the Arabic letter mark */
        {0x200e, 0x200f}, /* directional marks */
        {0x2028, 0x202e}, /* line and paragraph separators, embeddings and overrides */
        {0x2066, 0x2069}, /* isolates */
    };
    for (size_t i = 0; i < SL_COUNT(ranges); i++)
        if (point >= ranges[i][0] && point <= ranges[i][1])
            return true;
    return false;
}

char *sl_printable(const char *text)
{
    sl_buf out = {0};
    text = sl_or(text, "");
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t point = 0;
        size_t width = sl_utf8_decode(text, (size_t)(end - text), &point);
        if (*text == '\n')
            sl_buf_puts(&out, "\\n");
        else if (width == 0 || (point < ' ' && point != '\t'))
            sl_buf_printf(&out, "\\x%02x", (unsigned char)*text);
        else if (is_invisible_control(point))
            sl_buf_printf(&out, "\\u%04x", point);
        else
            sl_buf_append(&out, text, width);
        text += SL_MAX(width, 1);
    }
    return sl_buf_take(&out);
}
