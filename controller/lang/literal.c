#include "lang/literal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lang/rune.h"

/* The base that a prefix such as 0x gives, or 0. */
static int prefixed_base(const char *text)
{
    int letter = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;
}

/* Copies the number's characters, less underscores. Letters are taken too, to refuse 1x whole. */
static const char *gather_number(const char *text, sl_buf *digits)
{
    bool decimal = !prefixed_base(text);
    for (const char *c = text;; c++) {
        bool point = *c == '.' && c[1] != '.' && !strchr(sl_buf_text(digits), '.');
        bool sign = (*c == '+' || *c == '-') && c > text && (c[-1] == 'e' || c[-1] == 'E');
        if (isalnum((unsigned char)*c) || (decimal && (point || sign)))
            sl_buf_putc(digits, *c);
        else if (*c != '_')
            return c;
    }
}

sl_value sl_scan_number(sl_work *work, const char **cursor, bool octal)
{
    SL_AUTO_BUF digits = {0};
    *cursor = gather_number(*cursor, &digits);
    const char *text = sl_buf_text(&digits);
    int base = prefixed_base(text);

    double real = 0;
    if (!base && strpbrk(text, ".eE") && sl_parse_float(text, &real))
        return SL_FLOAT(real);

    const char *start = base ? text + 2 : text;
    char *end = NULL;
    errno = 0;
    long long integer = strtoll(start, &end, base ? base : octal && *text == '0' ? 8 : 10);
    if (errno || *end || end == start)
        return sl_work_set_error(work, "%.40s is not a number that fits 64 bits", text);
    return SL_INT(integer);
}

bool sl_parse_float(const char *text, double *ret)
{
    char *end = NULL;
    errno = 0;
    double real = strtod(text, &end);
    bool only_in_c =
        isspace((unsigned char)*text) || (strpbrk(text, "xX(") && !strpbrk(text, "pP"));
    if (end == text || *end || only_in_c || (errno == ERANGE && isinf(real)))
        return false;
    *ret = real;
    return true;
}

/* Reads exactly `count` digits. 0 if they are not there: a string cannot hold NUL anyway. */
static uint32_t scan_digits(const char **cursor, size_t count, int base)
{
    char digits[9] = {0};
    if (strspn(*cursor, base == 8 ? "01234567" : "0123456789abcdefABCDEF") < count)
        return 0;
    memcpy(digits, *cursor, count);
    *cursor += count;
    return (uint32_t)strtoul(digits, NULL, base);
}

/* The cursor is just past the backslash. */
static bool scan_escape(const char **cursor, sl_buf *out)
{
    static const char letters[] = "abfnrtv\\'\"", meanings[] = "\a\b\f\n\r\t\v\\'\"";
    char letter = **cursor;
    if (!letter)
        return false;
    if (!isdigit((unsigned char)letter))
        (*cursor)++;

    const char *simple = strchr(letters, letter);
    if (simple) {
        sl_buf_putc(out, meanings[simple - letters]);
        return true;
    }
    if (letter == 'u' || letter == 'U') {
        uint32_t rune = scan_digits(cursor, letter == 'u' ? 4 : 8, 16);
        sl_rune_put(out, rune);
        return rune && rune <= 0x10ffff;
    }
    if (letter != 'x' && !isdigit((unsigned char)letter))
        return false;
    uint32_t byte = letter == 'x' ? scan_digits(cursor, 2, 16) : scan_digits(cursor, 3, 8);
    sl_buf_putc(out, (char)byte);
    return byte && byte <= 0xff;
}

sl_value sl_scan_string(sl_work *work, const char **cursor)
{
    SL_AUTO_BUF text = {0};
    char quote = *(*cursor)++;
    bool raw = quote == '`';
    while (**cursor != quote) {
        if (!**cursor || (**cursor == '\n' && !raw))
            return sl_work_set_error(work, "the string has no closing %c", quote);
        char c = *(*cursor)++;
        if (c == '\\' && !raw) {
            if (!scan_escape(cursor, &text))
                return sl_work_set_error(work,
                                         "the string has a bad escape; write a backslash as \\\\");
        } else if (c != '\r' || !raw) {
            sl_buf_putc(&text, c);
        }
    }
    (*cursor)++;
    return sl_string_take(work, &text);
}
