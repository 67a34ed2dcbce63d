#include "kube/go_json.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_write.h"
#include "base/text.h"

#define MAX_DECIMALS 23 /* 17 digits of the smallest number that Go writes without an exponent */

/* Each of these copies one token of jansson's text, and returns what follows it. */

static const char *copy_string(sl_buf *out, const char *text)
{
    sl_buf_putc(out, *text++);
    while (*text != '"') {
        if (sl_skip_prefix(text, "\\u")) {
            for (int i = 0; i < 6; i++)
                sl_buf_putc(out, (char)tolower((unsigned char)*text++));
        } else if (*text == '\\') {
            sl_buf_append(out, text, 2);
            text += 2;
        } else if (sl_skip_prefix(text, "\u2028") || sl_skip_prefix(text, "\u2029")) {
            sl_buf_puts(out, sl_skip_prefix(text, "\u2028") ? "\\u2028" : "\\u2029");
            text += strlen("\u2028");
        } else if (strchr("<>&", *text)) {
            sl_buf_printf(out, "\\u%04x", (unsigned)*text++);
        } else {
            sl_buf_putc(out, *text++);
        }
    }
    sl_buf_putc(out, *text++);
    return text;
}

static const char *copy_number(sl_buf *out, const char *text)
{
    char *end = NULL, shortest[64];
    double number = strtod(text, &end);
    size_t length = (size_t)(end - text);
    bool is_real = strspn(text, SL_DIGITS) < length;
    for (int decimals = 1; is_real && number < 1e21 && decimals <= MAX_DECIMALS; decimals++) {
        snprintf(shortest, sizeof shortest, "%.*f", decimals, number);
        if (strtod(shortest, NULL) == number) {
            sl_buf_puts(out, shortest);
            return end;
        }
    }
    sl_buf_append(out, text, length);
    return end;
}

char *sl_go_json_dump(const json_t *value)
{
    SL_AUTO_BUF sorted = {0};
    sl_json_write(&sorted, value, true);
    sl_buf out = {0};
    for (const char *text = sl_buf_text(&sorted); *text;) {
        if (*text == '"')
            text = copy_string(&out, text);
        else if (isdigit((unsigned char)*text))
            text = copy_number(&out, text);
        else
            sl_buf_putc(&out, *text++);
    }
    return sl_buf_take(&out);
}
