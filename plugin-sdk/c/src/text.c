#include "text.h"

#include <stdio.h>

#include "call.h"

/* The length of the well-formed UTF-8 sequence at s (Unicode, table 3-7), or 0. */
static size_t sequence_length(const unsigned char *s)
{
    static const struct {
        unsigned char lead_min, lead_max, second_min, second_max, length;
    } forms[] = {
        {0xc2, 0xdf, 0x80, 0xbf, 2}, {0xe0, 0xe0, 0xa0, 0xbf, 3}, {0xe1, 0xec, 0x80, 0xbf, 3},
        {0xed, 0xed, 0x80, 0x9f, 3}, {0xee, 0xef, 0x80, 0xbf, 3}, {0xf0, 0xf0, 0x90, 0xbf, 4},
        {0xf1, 0xf3, 0x80, 0xbf, 4}, {0xf4, 0xf4, 0x80, 0x8f, 4},
    };

    if (s[0] < 0x80)
        return 1;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        if (s[0] < forms[i].lead_min || s[0] > forms[i].lead_max)
            continue;
        if (s[1] < forms[i].second_min || s[1] > forms[i].second_max)
            return 0;
        for (size_t k = 2; k < forms[i].length; k++)
            if ((s[k] & 0xc0) != 0x80)
                return 0;
        return forms[i].length;
    }
    return 0;
}

/* Messages often quote a server, and the controller refuses a whole reply for one bad byte. */
char *sluice__mend_utf8(char *text)
{
    for (char *at = text; *at;) {
        size_t length = sequence_length((const unsigned char *)at);
        if (length == 0)
            *at = '?';
        else
            at += length;
    }
    return text;
}

char *sluice__vformat(const char *format, va_list args)
{
    char *text = NULL;
    if (vasprintf(&text, format, args) < 0)
        text = NULL;
    return sluice__mend_utf8(sluice__must(text));
}

char *sluice__format(const char *format, ...)
{
    char *text = NULL;
    SLUICE__FORMAT_ARGUMENTS(text, format);
    return text;
}
