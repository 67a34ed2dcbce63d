#include "lang/script/pattern.h"

#include <ctype.h>
#include <string.h>

/* The matcher calls itself once for each item that has a choice. */
#define MAX_CHOICES 200
#define BYTES_PER_STEP 16

typedef struct pattern_item {
    enum {
        ITEM_CHARACTER, /* one of a class, perhaps repeated */
        ITEM_FRONTIER,
        ITEM_BALANCED,
        ITEM_OPEN,
        ITEM_CLOSE,
        ITEM_POSITION,
        ITEM_SAME_AS, /* %1 */
        ITEM_END,
    } type;
    char repeat; /* one of ?*+- or 0 */
    unsigned char capture;
    const char *text, *text_end; /* the class, or the two characters of %b */
} pattern_item;

struct script_pattern {
    bool anchored;
    int capture_count;
    size_t count;
    pattern_item items[];
};

/* ---- Compiling. */

typedef struct pattern_reader {
    lua_State *lua;
    const char *at, *end;
    script_pattern *pattern;
    bool is_open[SCRIPT_MAX_CAPTURES];
    int choices;
} pattern_reader;

static char take(pattern_reader *in, const char *missing)
{
    if (in->at == in->end)
        luaL_error(in->lua, "malformed pattern (missing %s)", missing);
    return *in->at++;
}

static bool skip(pattern_reader *in, const char *text)
{
    size_t length = strlen(text);
    bool found = (size_t)(in->end - in->at) >= length && memcmp(in->at, text, length) == 0;
    in->at += found ? length : 0;
    return found;
}

/* A character, %x or [...]. A ] that comes first in a set is one of its members. */
static pattern_item read_class(pattern_reader *in)
{
    pattern_item item = {ITEM_CHARACTER, .text = in->at};
    bool is_set = skip(in, "[");
    if (is_set)
        skip(in, "^");
    do {
        if (take(in, "']'") == '%')
            take(in, "a character after '%'");
    } while (is_set && !skip(in, "]"));
    item.text_end = in->at;
    return item;
}

static pattern_item open_capture(pattern_reader *in)
{
    int capture = in->pattern->capture_count++;
    if (capture == SCRIPT_MAX_CAPTURES)
        luaL_error(in->lua, "too many captures");
    bool is_position = skip(in, ")");
    in->is_open[capture] = !is_position;
    return (pattern_item){is_position ? ITEM_POSITION : ITEM_OPEN,
                          .capture = (unsigned char)capture};
}

static pattern_item close_capture(pattern_reader *in)
{
    for (int capture = in->pattern->capture_count - 1; capture >= 0; capture--)
        if (in->is_open[capture]) {
            in->is_open[capture] = false;
            return (pattern_item){ITEM_CLOSE, .capture = (unsigned char)capture};
        }
    luaL_error(in->lua, "invalid pattern capture");
    return (pattern_item){0};
}

static pattern_item read_item(pattern_reader *in)
{
    if (skip(in, "("))
        return open_capture(in);
    if (skip(in, ")"))
        return close_capture(in);
    if (in->at + 1 == in->end && skip(in, "$"))
        return (pattern_item){ITEM_END};
    if (skip(in, "%b")) {
        take(in, "arguments to '%b'");
        take(in, "arguments to '%b'");
        return (pattern_item){ITEM_BALANCED, .text = in->at - 2, .text_end = in->at};
    }

    bool is_frontier = skip(in, "%f");
    pattern_item item = read_class(in);
    if (is_frontier) {
        if (item.text[0] != '[')
            luaL_error(in->lua, "malformed pattern (missing '[' after '%%f')");
        item.type = ITEM_FRONTIER;
    } else if (item.text[0] == '%' && isdigit((unsigned char)item.text[1])) {
        int capture = item.text[1] - '1';
        if (capture < 0 || capture >= in->pattern->capture_count || in->is_open[capture])
            luaL_error(in->lua, "invalid capture index %%%d", capture + 1);
        item = (pattern_item){ITEM_SAME_AS, .capture = (unsigned char)capture};
    } else if (in->at < in->end && *in->at && strchr("?*+-", *in->at)) {
        item.repeat = *in->at++;
        if (++in->choices > MAX_CHOICES)
            luaL_error(in->lua, "pattern too complex");
    }
    return item;
}

const script_pattern *script_pattern_compile(lua_State *lua, int index, bool may_anchor)
{
    size_t length = 0;
    const char *text = luaL_checklstring(lua, index, &length);
    script_spend(lua, (int64_t)length);
    script_pattern *pattern = lua_newuserdata(lua, sizeof *pattern + length * sizeof(pattern_item));
    pattern_reader in = {lua, text, text + length, pattern};
    *pattern = (script_pattern){.anchored = may_anchor && skip(&in, "^")};
    while (in.at < in.end) {
        pattern_item item = read_item(&in);
        pattern->items[pattern->count++] = item;
    }
    for (int capture = 0; capture < pattern->capture_count; capture++)
        if (in.is_open[capture])
            luaL_error(lua, "unfinished capture");
    return pattern;
}

bool script_pattern_is_anchored(const script_pattern *pattern)
{
    return pattern->anchored;
}

/* ---- Matching. */

static int is_nul(int c)
{
    return c == 0;
}

/* Whether c is in the class %letter. An upper-case letter is the complement, and any other
 * character stands for itself. */
static bool in_escape(unsigned char letter, unsigned char c)
{
    static int (*const tests[128])(int) = {
        ['a'] = isalpha, ['c'] = iscntrl, ['d'] = isdigit,  ['g'] = isgraph,
        ['l'] = islower, ['p'] = ispunct, ['s'] = isspace,  ['u'] = isupper,
        ['w'] = isalnum, ['z'] = is_nul,  ['x'] = isxdigit,
    };
    int (*test)(int) = letter < SL_COUNT(tests) ? tests[tolower(letter)] : NULL;
    if (!test)
        return letter == c;
    return islower(letter) ? test(c) : !test(c);
}

static bool in_class(const pattern_item *item, unsigned char c)
{
    const unsigned char *at = (const unsigned char *)item->text;
    const unsigned char *last = (const unsigned char *)item->text_end - 1;
    if (*at != '[')
        return *at == '%' ? in_escape(at[1], c) : *at == '.' || *at == c;

    bool negated = at[1] == '^', found = false;
    for (at += negated ? 2 : 1; at < last && !found;) {
        size_t width = *at == '%' ? 2 : at[1] == '-' && at + 2 < last ? 3 : 1;
        found = width == 2 ? in_escape(at[1], c) : *at <= c && c <= at[width - 1];
        at += width;
    }
    return found != negated;
}

typedef struct pattern_matcher {
    lua_State *lua;
    const script_pattern *pattern;
    const char *text;
    size_t length;
    script_match *match;
} pattern_matcher;

static bool holds(const pattern_matcher *m, const pattern_item *item, char c)
{
    script_spend(m->lua, 1 + (item->text_end - item->text) / BYTES_PER_STEP);
    return in_class(item, (unsigned char)c);
}

static bool holds_at(const pattern_matcher *m, const pattern_item *item, size_t at)
{
    return at < m->length && holds(m, item, m->text[at]);
}

static bool pass_balanced(const pattern_matcher *m, const pattern_item *item, size_t *at)
{
    if (*at == m->length || m->text[*at] != item->text[0])
        return false;
    size_t depth = 1, end = *at + 1;
    for (; end < m->length && depth > 0; end++)
        if (m->text[end] == item->text[1])
            depth--;
        else if (m->text[end] == item->text[0])
            depth++;
    script_spend(m->lua, (int64_t)((end - *at) / BYTES_PER_STEP));
    *at = end;
    return depth == 0;
}

static bool pass_same(const pattern_matcher *m, script_span earlier, size_t *at)
{
    size_t length = earlier.end - earlier.begin, begin = *at;
    script_spend(m->lua, (int64_t)(length / BYTES_PER_STEP));
    *at += length;
    return !earlier.is_position && *at <= m->length &&
           memcmp(m->text + earlier.begin, m->text + begin, length) == 0;
}

/* Moves *at past an item that leaves no choice. Captures need no undoing, since a pattern has no
 * alternatives: whatever matches in the end has passed every item again. */
static bool pass_item(const pattern_matcher *m, const pattern_item *item, size_t *at)
{
    script_span *capture = &m->match->captures[item->capture];
    if (item->type != ITEM_CHARACTER)
        script_spend(m->lua, 1);
    switch (item->type) {
    case ITEM_CHARACTER:
        return holds_at(m, item, (*at)++);
    case ITEM_FRONTIER:
        /* A Lua string has a NUL after its end, and counts as having one before it. */
        return !holds(m, item, (char)(*at ? m->text[*at - 1] : 0)) && holds(m, item, m->text[*at]);
    case ITEM_BALANCED:
        return pass_balanced(m, item, at);
    case ITEM_OPEN:
    case ITEM_POSITION:
        *capture = (script_span){*at, *at, item->type == ITEM_POSITION};
        return true;
    case ITEM_CLOSE:
        capture->end = *at;
        return true;
    case ITEM_SAME_AS:
        return pass_same(m, *capture, at);
    case ITEM_END:
        break;
    }
    return *at == m->length;
}

static bool match_from(const pattern_matcher *m, size_t index, size_t at)
{
    const pattern_item *items = m->pattern->items;
    script_spend(m->lua, 1);
    for (; index < m->pattern->count && !items[index].repeat; index++)
        if (!pass_item(m, &items[index], &at))
            return false;
    if (index == m->pattern->count) {
        m->match->whole.end = at;
        return true;
    }

    const pattern_item *item = &items[index];
    if (item->repeat == '-') {
        while (!match_from(m, index + 1, at))
            if (!holds_at(m, item, at++))
                return false;
        return true;
    }
    size_t least = item->repeat == '+', most = item->repeat == '?' ? 1 : SIZE_MAX, count = 0;
    while (count < most && holds_at(m, item, at + count))
        count++;
    for (size_t tries = count + 1; tries > least; tries--)
        if (match_from(m, index + 1, at + tries - 1))
            return true;
    return false;
}

bool script_pattern_search(lua_State *lua, const script_pattern *pattern, const char *text,
                           size_t length, size_t from, script_match *ret)
{
    pattern_matcher m = {lua, pattern, text, length, ret};
    ret->capture_count = pattern->capture_count;
    for (size_t at = from; at <= (pattern->anchored ? SL_MIN(from, length) : length); at++) {
        ret->whole = (script_span){at, at};
        if (match_from(&m, 0, at))
            return true;
    }
    return false;
}
