#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/encode.h"
#include "base/text.h"
#include "support/check.h"

static char *clip(const char *text)
{
    return sl_clip(text, 6);
}

static char *split(const char *text)
{
    SL_AUTO_ARENA arena = {0};
    return sl_strdup(sl_join(&arena, sl_split(&arena, text, ','), "|"));
}

static char *double_a(const char *text)
{
    return sl_replace_all(text, "a", "aa");
}

static char *integer(const char *text)
{
    int64_t number = 0;
    return sl_parse_int(text, &number) ? sl_format("%" PRId64, number) : NULL;
}

static char *repair(const char *text)
{
    char *copy = sl_strdup(text);
    sl_utf8_repair(copy);
    assert_int_equal(sl_utf8_valid(text, strlen(text)), sl_equal(copy, text));
    return copy;
}

static char *encode(const char *text)
{
    return sl_base64_encode(text, strlen(text));
}

static char *decode(const char *text)
{
    size_t length = 0;
    char *bytes = sl_base64_decode(text, &length);
    assert_int_equal(length, strlen(sl_or(bytes, "")));
    return bytes;
}

static char *sha256(const char *text)
{
    return sl_strdup(sl_sha256(text, strlen(text)).hex);
}

static char *name_two(const char *text)
{
    SL_AUTO_ARENA arena = {0};
    return sl_strdup(sl_join_some(&arena, sl_split(&arena, text, ' '), 2));
}

static char *unescape(const char *text)
{
    return sl_url_unescape(text, strlen(text));
}

static const struct row {
    const char *name;
    char *(*function)(const char *text);
    const char *text;
    const char *want; /* NULL if it is refused */
} rows[] = {
    {"clip: what fits stays", clip, "abcdef", "abcdef"},
    {"clip: the dots count", clip, "abcdefg", "abc..."},
    {"clip: between characters", clip, "ééééé", "é..."},
    {"clip: NULL", clip, NULL, ""},
    {"split: trims, and drops empty pieces", split, " a, ,b c,,", "a|b c"},
    {"split: NULL", split, NULL, ""},
    {"join some: all that fit", name_two, "a b", "a, b"},
    {"join some: counts the rest", name_two, "a b c d", "a, b and 2 more"},
    {"replace: not in what it put there", double_a, "aba", "aabaa"},
    {"integer: the least", integer, "-9223372036854775808", "-9223372036854775808"},
    {"integer: too large", integer, "9223372036854775808"},
    {"integer: always decimal", integer, "010", "10"},
    {"integer: with a unit", integer, "10s"},
    {"integer: after a space", integer, " 1"},
    {"integer: empty", integer, ""},
    {"UTF-8: every width", repair, "aé€😀", "aé€😀"},
    {"UTF-8: cut short", repair, "a\xe2\x82", "a??"},
    {"UTF-8: overlong", repair, "\xc0\xaf", "??"},
    {"UTF-8: a surrogate", repair, "\xed\xa0\x80", "???"},
    {"UTF-8: beyond Unicode", repair, "\xf4\x90\x80\x80", "????"},
    {"base64: encodes with padding", encode, "cart", "Y2FydA=="},
    {"base64: decodes", decode, "Y2FydHM=", "carts"},
    {"base64: across lines", decode, "Y2Fy\r\ndA==\n", "cart"},
    {"base64: empty", decode, "", ""},
    {"base64: without its padding", decode, "Y2FydA"},
    {"base64: padding inside", decode, "YQ==YQ=="},
    {"base64: another alphabet", decode, "a_b!"},
    {"URL: all but the unreserved", sl_url_escape, "a-._~/ +&%é", "a-._~%2F%20%2B%26%25%C3%A9"},
    {"URL: a stray % stays", unescape, "a%2fb%%zz%4", "a/b%%zz%4"},
    {"SHA-256", sha256, "abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_FREE char *got = row->function(row->text);
    assert_string_equal(got ? got : "(refused)", row->want ? row->want : "(refused)");
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
