#include "lang/rune.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#include "base/text.h"

#define REPLACEMENT_RUNE 0xfffd

uint32_t sl_rune_next(const char **cursor)
{
    /* The text's NUL is no continuation byte, so decoding stops there. */
    uint32_t rune = 0;
    size_t length = sl_utf8_decode(*cursor, SIZE_MAX, &rune);
    *cursor += SL_MAX(length, 1);
    return length ? rune : REPLACEMENT_RUNE;
}

void sl_rune_put(sl_buf *out, uint32_t rune)
{
    static const uint32_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    if (rune > 0x10ffff || (rune >= 0xd800 && rune < 0xe000))
        rune = REPLACEMENT_RUNE;
    int more = (rune >= 0x80) + (rune >= 0x800) + (rune >= 0x10000);
    sl_buf_putc(out, (char)(lead[more] | rune >> (6 * more)));
    while (more--)
        sl_buf_putc(out, (char)(0x80 | (rune >> (6 * more) & 0x3f)));
}

size_t sl_rune_count(const char *text)
{
    size_t count = 0;
    for (; *text; count++)
        sl_rune_next(&text);
    return count;
}

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

uint32_t sl_rune_case(uint32_t rune, bool upper)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (rune < 0x80)
        return (uint32_t)(upper ? toupper((int)rune) : tolower((int)rune));
    pthread_once(&once, load_unicode);
    if (!unicode)
        return rune;
    return upper ? towupper_l(rune, unicode) : towlower_l(rune, unicode);
}
