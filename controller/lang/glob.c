#include "lang/glob.h"

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/regex.h"
#include "base/text.h"

static void put_literal(sl_buf *regex, char c)
{
    if (ispunct((unsigned char)c))
        sl_buf_putc(regex, '\\');
    sl_buf_putc(regex, c);
}

/* `at` is on the opening bracket; returns the place of the last character that was used. */
static const char *put_class(sl_buf *regex, const char *at)
{
    bool negated = at[1] == '!' || at[1] == '^';
    sl_buf_puts(regex, negated ? "[^" : "[");
    for (at += negated; at[1] && *at != ']'; at++) {
        if (at[1] == '-' || at[1] == ']')
            sl_buf_putc(regex, at[1]);
        else
            put_literal(regex, at[1]);
    }
    return at;
}

/* 1, 0, or -EINVAL for a malformed pattern. */
static int match(const char *pattern, const char *text, const char *any)
{
    if (!strpbrk(pattern, "*?[{\\"))
        return sl_equal(pattern, text);

    SL_AUTO_BUF regex = {0};
    int braces = 0;
    sl_buf_puts(&regex, "(?s)\\A(?:");
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '*' && at[1] == '*') {
            sl_buf_puts(&regex, ".*");
            at++;
        } else if (*at == '*' || *at == '?') {
            sl_buf_printf(&regex, "%s%s", any, *at == '*' ? "*" : "");
        } else if (*at == '[') {
            /* PCRE2 would take the bracket that ends an empty class as a member of it. */
            if (at[1 + (at[1] == '!' || at[1] == '^')] == ']')
                return -EINVAL;
            at = put_class(&regex, at);
        } else if (*at == '{') {
            sl_buf_puts(&regex, "(?:");
            braces++;
        } else if (braces > 0 && (*at == ',' || *at == '}')) {
            sl_buf_putc(&regex, *at == ',' ? '|' : ')');
            braces -= *at == '}';
        } else {
            at += at[0] == '\\' && at[1];
            put_literal(&regex, *at);
        }
    }
    sl_buf_puts(&regex, ")\\z");
    return sl_regex_test(sl_buf_text(&regex), sl_or(text, ""), NULL);
}

bool sl_glob_valid(const char *pattern)
{
    return match(sl_or(pattern, ""), "", ".") >= 0;
}

bool sl_glob_match(const char *pattern, const char *text)
{
    return sl_equal(pattern, "*") || match(sl_or(pattern, ""), text, ".") > 0;
}

bool sl_glob_match_path(const char *pattern, const char *path)
{
    return match(sl_or(pattern, ""), path, "[^/]") > 0;
}
