#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"

bool sl_equal(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

bool sl_one_of(const char *text, const char *const *choices)
{
    for (; *choices; choices++)
        if (sl_equal(text, *choices))
            return true;
    return false;
}

int sl_index_or_first(const char *text, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (sl_equal(text, choices[i]))
            return i;
    return 0;
}

const char *sl_skip_prefix(const char *text, const char *prefix)
{
    text = sl_or(text, "");
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *sl_after(const char *text, const char *mark)
{
    const char *found = strstr(sl_or(text, ""), mark);
    return found ? found + strlen(mark) : NULL;
}

const char *sl_skip_byte_order_mark(const char *text)
{
    const char *rest = sl_skip_prefix(text, SL_BYTE_ORDER_MARK);
    return rest ? rest : text;
}

bool sl_has_only(const char *text, const char *characters)
{
    return !text || !text[strspn(text, characters)];
}

bool sl_ends_with(const char *text, const char *suffix)
{
    text = sl_or(text, "");
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

size_t sl_hex_length(const char *text)
{
    return strspn(sl_or(text, ""), "0123456789abcdef");
}

char *sl_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t n = strlen(text); n > 0 && isspace((unsigned char)text[n - 1]); n--)
        text[n - 1] = '\0';
    return text;
}

char *sl_lower(char *text)
{
    for (char *c = text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return text;
}

bool sl_path_is_within(const char *path, const char *folder)
{
    const char *rest = sl_skip_prefix(path, folder);
    return rest && (!*rest || *rest == '/');
}

sl_strings sl_split(sl_arena *arena, const char *text, char separator)
{
    sl_strings pieces = {0};
    char *rest = sl_arena_strdup(arena, text);
    while (rest) {
        const char *piece = sl_trim(strsep(&rest, (char[]){separator, '\0'}));
        if (*piece)
            *SL_PUSH(arena, pieces) = piece;
    }
    return pieces;
}

const char *sl_join(sl_arena *arena, sl_strings pieces, const char *separator)
{
    sl_buf joined = {0};
    for (size_t i = 0; i < pieces.count; i++)
        sl_buf_printf(&joined, "%s%s", i ? separator : "", sl_or(pieces.items[i], ""));
    return sl_arena_own(arena, sl_buf_take(&joined));
}

const char *sl_join_some(sl_arena *arena, sl_strings pieces, size_t most)
{
    const char *some = sl_join(arena, (sl_strings){pieces.items, SL_MIN(pieces.count, most)}, ", ");
    return pieces.count > most
               ? sl_arena_format(arena, "%s and %zu more", some, pieces.count - most)
               : some;
}

void sl_push_all(sl_arena *arena, sl_strings *list, const char *const *strings)
{
    for (; *strings; strings++)
        *SL_PUSH(arena, *list) = *strings;
}

bool sl_contains(sl_strings strings, const char *text)
{
    SL_EACH (each, strings)
        if (sl_equal(*each, text))
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void sl_sort(sl_strings strings)
{
    if (strings.count > 1)
        qsort(strings.items, strings.count, sizeof *strings.items, compare_strings);
}

sl_strings sl_strings_copy(sl_arena *arena, sl_strings strings)
{
    sl_strings copy = {0};
    SL_EACH (text, strings)
        *SL_PUSH(arena, copy) = sl_arena_strdup(arena, *text);
    return copy;
}

char *sl_replace_all(const char *text, const char *from, const char *to)
{
    sl_buf out = {0};
    text = sl_or(text, "");
    for (const char *hit; !sl_empty(from) && (hit = strstr(text, from));) {
        sl_buf_append(&out, text, (size_t)(hit - text));
        sl_buf_puts(&out, sl_or(to, ""));
        text = hit + strlen(from);
    }
    sl_buf_puts(&out, text);
    return sl_buf_take(&out);
}

bool sl_parse_int(const char *text, int64_t *ret)
{
    if (sl_empty(text) || isspace((unsigned char)*text))
        return false;
    char *end = NULL;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno || *end)
        return false;
    *ret = value;
    return true;
}

size_t sl_utf8_decode(const char *bytes, size_t available, uint32_t *ret)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

    const unsigned char *s = (const unsigned char *)bytes;
    *ret = s[0];
    if (s[0] < 0x80)
        return 1;
    size_t width = s[0] >= 0xf8 ? 0 : s[0] >= 0xf0 ? 4 : s[0] >= 0xe0 ? 3 : s[0] >= 0xc0 ? 2 : 0;
    if (width == 0 || width > available)
        return 0;
    uint32_t point = s[0] & (0x7fU >> width);
    for (size_t i = 1; i < width; i++) {
        if ((s[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (s[i] & 0x3f);
    }
    *ret = point;
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[width] || point > 0x10ffff || surrogate ? 0 : width;
}

bool sl_utf8_valid(const char *bytes, size_t length)
{
    for (size_t i = 0, width; i < length; i += width) {
        width = sl_utf8_decode(bytes + i, length - i, &(uint32_t){0});
        if (width == 0)
            return false;
    }
    return true;
}

void sl_utf8_repair(char *text)
{
    for (size_t i = 0, length = strlen(text); i < length;) {
        size_t width = sl_utf8_decode(text + i, length - i, &(uint32_t){0});
        if (width == 0)
            text[i] = '?';
        i += SL_MAX(width, 1);
    }
}

char *sl_clip(const char *text, size_t limit)
{
    char *copy = sl_strndup(sl_or(text, ""), limit + 1);
    if (strlen(copy) > limit) {
        size_t end = limit - 3;
        while (end > 0 && ((unsigned char)copy[end] & 0xc0) == 0x80)
            end--;
        memcpy(copy + end, "...", 4);
    }
    sl_utf8_repair(copy);
    return copy;
}

char *sl_abridge(const char *text, size_t limit)
{
    size_t length = strlen(sl_or(text, ""));
    if (length <= limit)
        return sl_clip(text, limit);
    const char *end = text + length - limit / 3;
    while (((unsigned char)*end & 0xc0) == 0x80)
        end++;
    SL_AUTO_FREE char *start = sl_clip(text, limit - limit / 3);
    char *both = sl_format("%s%s", start, end);
    sl_utf8_repair(both);
    return both;
}

const char *sl_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
