/* Go's fmt.Sprintf, with its notes such as %!d(string=x) for arguments that do not fit. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lang/print.h"
#include "lang/rune.h"
#include "lang/template/functions.h"

#define MAX_WIDTH 10000
#define DEFAULT_PRECISION 6

typedef struct directive {
    bool left, plus, space, zeros;
    int width, precision; /* -1 if not given */
    char verb;
} directive;

void sl_template_quote(sl_buf *out, const char *text)
{
    static const char special[] = "\a\b\f\n\r\t\v\\\"", letters[] = "abfnrtv\\\"";
    sl_buf_putc(out, '"');
    while (*text) {
        const char *start = text, *escaped = strchr(special, *text);
        uint32_t rune = sl_rune_next(&text);
        if (escaped)
            sl_buf_printf(out, "\\%c", letters[escaped - special]);
        else if (text == start + 1 && (rune < ' ' || rune > '~'))
            sl_buf_printf(out, "\\x%02x", (unsigned char)*start);
        else if (rune >= 0x80 && rune <= 0xa0)
            sl_buf_printf(out, "\\u%04x", rune);
        else
            sl_buf_append(out, start, (size_t)(text - start));
    }
    sl_buf_putc(out, '"');
}

/* Zeros go between the sign and the digits. */
static void put_padded(sl_buf *out, const directive *d, const char *sign, const char *text)
{
    int gap = SL_MAX(d->width - (int)(strlen(sign) + sl_rune_count(text)), 0);
    if (d->left)
        sl_buf_printf(out, "%s%s%*s", sign, text, gap, "");
    else if (d->zeros)
        sl_buf_printf(out, "%s%.*d%s", sign, gap, 0, text);
    else
        sl_buf_printf(out, "%*s%s%s", gap, "", sign, text);
}

static const char *sign_of(const directive *d, bool negative)
{
    return negative ? "-" : d->plus ? "+" : d->space ? " " : "";
}

static void format_integer(sl_work *work, sl_buf *out, directive d, int64_t number)
{
    SL_AUTO_BUF text = {0};
    if (d.verb == 'c') {
        if (!number)
            sl_work_set_error(work, "text cannot hold a NUL");
        sl_rune_put(&text, (uint32_t)SL_MIN((uint64_t)number, UINT32_MAX));
        put_padded(out, &d, "", sl_buf_text(&text));
        return;
    }

    const char *symbols = d.verb == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    unsigned base = d.verb == 'b' ? 2 : d.verb == 'o' ? 8 : tolower(d.verb) == 'x' ? 16 : 10;
    char digits[65] = {0}, *first = digits + sizeof digits - 1;
    for (uint64_t rest = number < 0 ? 0 - (uint64_t)number : (uint64_t)number; rest; rest /= base)
        *--first = symbols[rest % base];
    int least = d.precision < 0 ? 1 : d.precision;
    sl_buf_printf(&text, "%.*d%s", SL_MAX(least - (int)strlen(first), 0), 0, first);
    d.zeros &= d.precision < 0;
    put_padded(out, &d, text.length ? sign_of(&d, number < 0) : "", sl_buf_text(&text));
}

static void format_float(sl_buf *out, directive d, double number)
{
    SL_AUTO_BUF text = {0};
    int precision = d.precision < 0 ? DEFAULT_PRECISION : d.precision;
    bool general = d.verb == 'v' || d.verb == 'g';
    if (!isfinite(number) || (general && d.precision < 0))
        sl_print_float(&text, isinf(number) ? number : fabs(number), SL_FLOAT_GO);
    else
        sl_buf_printf(&text,
                      general         ? "%.*g"
                      : d.verb == 'e' ? "%.*e"
                                      : "%.*f",
                      precision, fabs(number));
    d.zeros &= isfinite(number) != 0;
    put_padded(out, &d, isinf(number) ? "" : sign_of(&d, !isnan(number) && signbit(number)),
               sl_buf_text(&text));
}

static void format_string(sl_buf *out, const directive *d, const char *string)
{
    bool hex = tolower(d->verb) == 'x';
    const char *end = string;
    for (int i = 0; *end && i != d->precision; i++) {
        if (hex)
            end++;
        else
            sl_rune_next(&end);
    }

    SL_AUTO_BUF cut = {0};
    SL_AUTO_BUF text = {0};
    sl_buf_append(&cut, string, (size_t)(end - string));
    if (d->verb == 'q')
        sl_template_quote(&text, sl_buf_text(&cut));
    for (size_t i = 0; hex && i < cut.length; i++)
        sl_buf_printf(&text, d->verb == 'x' ? "%s%02x" : "%s%02X", i && d->space ? " " : "",
                      (unsigned char)cut.data[i]);
    put_padded(out, d, "", sl_buf_text(hex || d->verb == 'q' ? &text : &cut));
}

static const char *go_type(sl_value value)
{
    static const char *const names[] = {
        "", "bool", "int", "float64", "string", "[]interface {}", "map[string]interface {}"};
    return names[value.type];
}

static void format(sl_work *work, sl_buf *out, const directive *d, sl_value value);

/* The directive applies to each key and item, except those that are nil. */
static void format_container(sl_work *work, sl_buf *out, const directive *d, sl_value value)
{
    bool is_map = value.type == SL_TYPE_MAP;
    sl_buf_puts(out, is_map ? "map[" : "[");
    for (size_t i = 0; i < (is_map ? value.map->count : value.list->count) && !work->code; i++) {
        sl_buf_puts(out, i ? " " : "");
        if (is_map) {
            format(work, out, d, SL_STRING(value.map->items[i].key));
            sl_buf_putc(out, ':');
        }
        sl_value item = is_map ? value.map->items[i].value : value.list->items[i];
        format(work, out, item.type == SL_TYPE_NIL ? &(directive){.verb = 'v'} : d, item);
    }
    sl_buf_putc(out, ']');
}

static void format(sl_work *work, sl_buf *out, const directive *d, sl_value value)
{
    static const char *const verbs[] = {"v", "vt", "vdboxXc", "vefg", "vsqxX"};
    static const char *const only_in_go[] = {"", "", "q", "bxX", ""};
    if (!sl_descend(work))
        return;
    if (value.type >= SL_TYPE_LIST) {
        format_container(work, out, d, value);
    } else if (strchr(only_in_go[value.type], d->verb)) {
        sl_work_set_error(work, "%%%c of %s is not supported", d->verb, go_type(value));
    } else if (!strchr(verbs[value.type], d->verb)) {
        directive plain = *d;
        plain.verb = 'v';
        sl_buf_printf(out, "%%!%c(%s%s", d->verb, go_type(value), *go_type(value) ? "=" : "");
        format(work, out, *go_type(value) ? &plain : &(directive){.verb = 'v'}, value);
        sl_buf_putc(out, ')');
    } else if (value.type == SL_TYPE_INT) {
        format_integer(work, out, *d, value.integer);
    } else if (value.type == SL_TYPE_FLOAT) {
        format_float(out, *d, value.real);
    } else if (value.type == SL_TYPE_STRING) {
        format_string(out, d, value.text);
    } else {
        put_padded(out, d, "", sl_value_text(work, value));
    }
    sl_work_fits(work, out->length);
    sl_ascend(work);
}

static int read_number(sl_work *work, const char **cursor, int fallback)
{
    if (!isdigit((unsigned char)**cursor))
        return fallback;
    char *end = NULL;
    long number = strtol(*cursor, &end, 10);
    *cursor = end;
    if (number > MAX_WIDTH)
        sl_work_set_error(work, "a number in the format is above %d", MAX_WIDTH);
    return (int)SL_MIN(number, MAX_WIDTH);
}

/* The cursor is just past the %. *index gets the n of a [n], if there is one. */
static directive read_directive(sl_work *work, const char **cursor, int *index)
{
    size_t flags = strspn(*cursor, "-+ 0");
    directive d = {memchr(*cursor, '-', flags), memchr(*cursor, '+', flags),
                   memchr(*cursor, ' ', flags), memchr(*cursor, '0', flags), .precision = -1};
    *cursor += flags;
    d.width = read_number(work, cursor, -1);
    if (**cursor == '.') {
        (*cursor)++;
        d.precision = read_number(work, cursor, 0);
    }
    if (**cursor == '[') {
        (*cursor)++;
        *index = read_number(work, cursor, 0);
        if (!*index || **cursor != ']')
            sl_work_set_error(work, "an argument's index is written as [1]");
        *cursor += **cursor == ']';
    }

    d.verb = **cursor;
    d.plus &= d.verb != 'v';
    if (!d.verb || !strchr("%vtdboxXcefgsq", d.verb))
        sl_work_set_error(
            work, "the format has a verb that is not one of %%v %%t %%d %%b %%o %%x %%X %%c "
                  "%%e %%f %%g %%s %%q %%%%");
    else
        (*cursor)++;
    return d;
}

static void note_extra(sl_work *work, sl_buf *out, const sl_value *args, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sl_buf_printf(out, "%s%s%s", i ? ", " : "%!(EXTRA ", go_type(args[i]),
                      *go_type(args[i]) ? "=" : "");
        sl_print(work, out, args[i]);
    }
    sl_buf_puts(out, count ? ")" : "");
}

SL_BUILTIN(sl_template_printf)
{
    sl_buf out = {0};
    size_t next = 1;
    bool reordered = false;
    for (const char *c = args[0].text; *c && !work->code;) {
        if (*c++ != '%') {
            sl_buf_putc(&out, c[-1]);
            continue;
        }
        int index = 0;
        directive d = read_directive(work, &c, &index);
        reordered |= index > 0;
        if (d.verb == '%')
            sl_buf_putc(&out, '%');
        else if ((size_t)index >= count || (!index && next >= count))
            sl_buf_printf(&out, "%%!%c(%s)", d.verb, index ? "BADINDEX" : "MISSING");
        else {
            next = index ? (size_t)index : next;
            format(work, &out, &d, args[next++]);
        }
    }
    if (!reordered)
        note_extra(work, &out, args + next, count - next);
    return sl_string_take(work, &out);
}
