#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/json.h"
#include "base/text.h"
#include "lang/jsonpath/tree.h"

#define SPACE " \t\r\n"

typedef struct parser {
    sl_arena *arena;
    const char *text, *at;
    int depth;
    sl_error *err;
} parser;

static int expected(const parser *p, const char *what)
{
    return sl_error_set(p->err, -EINVAL, "expected %s at character %td of %s", what,
                        p->at - p->text + 1, p->text);
}

static bool take(parser *p, const char *token)
{
    const char *rest = sl_skip_prefix(p->at + strspn(p->at, SPACE), token);
    if (rest)
        p->at = rest;
    return rest != NULL;
}

/* Reads up to one of `stops`. A backslash makes the next character an ordinary one. */
static const char *read_until(parser *p, const char *stops)
{
    SL_AUTO_BUF text = {0};
    for (; !strchr(stops, *p->at); p->at++) {
        if (p->at[0] == '\\' && p->at[1])
            p->at++;
        sl_buf_putc(&text, *p->at);
    }
    return sl_arena_strdup(p->arena, sl_buf_text(&text));
}

/* Returns 1 for a string in either kind of quotes, and 0 if something else comes next. */
static int read_quoted(parser *p, const char **ret)
{
    const char *quote = take(p, "'") ? "'" : "\"";
    if (*quote == '"' && !take(p, quote))
        return 0;
    *ret = read_until(p, quote);
    return take(p, quote) ? 1 : expected(p, "a closing quote");
}

static bool read_integer(parser *p, int64_t *ret)
{
    char *end = NULL;
    long long value = strtoll(p->at, &end, 10);
    if (end == p->at)
        return false;
    p->at = end;
    *ret = sl_clamp(value, -INT32_MAX, INT32_MAX); /* longer than any array */
    return true;
}

static int parse_slice(parser *p, sl_jsonpath_selector *slice)
{
    *slice = (sl_jsonpath_selector){.kind = SL_JSONPATH_SLICE, .to = INT32_MAX, .step = 1};
    bool has_from = read_integer(p, &slice->from);
    if (!take(p, ":")) {
        if (slice->from != -1)
            slice->to = slice->from + 1;
        return has_from ? 0 : expected(p, "an index, a quoted name, * or a filter");
    }
    read_integer(p, &slice->to);
    if (take(p, ":"))
        read_integer(p, &slice->step);
    return slice->step > 0 ? 0 : expected(p, "a step above 0");
}

static int parse_path(parser *p, const sl_jsonpath **ret);

static json_t *read_bare_literal(parser *p)
{
    if (take(p, "true"))
        return json_true();
    if (take(p, "false"))
        return json_false();
    if (take(p, "null"))
        return json_null();

    char *end = NULL;
    double number = strtod(p->at, &end);
    if (end == p->at || !isfinite(number))
        return NULL;
    p->at = end;
    return json_real(number);
}

static int parse_operand(parser *p, sl_jsonpath_operand *operand)
{
    /* As in kubectl, $ in a filter is the element too. */
    if (take(p, "@") || take(p, "$") || p->at[strspn(p->at, SPACE)] == '.')
        return parse_path(p, &operand->path);

    const char *text = NULL;
    int r = read_quoted(p, &text);
    if (r < 0)
        return r;
    operand->literal = sl_arena_json(p->arena, r ? sl_json_text(text) : read_bare_literal(p));
    return operand->literal ? 0 : expected(p, "@, a string, a number, true, false or null");
}

static unsigned read_comparison(parser *p)
{
    static const struct {
        const char *token;
        unsigned outcomes;
    } comparisons[] = {
        {"==", SL_JSONPATH_EQUAL},
        {"!=", SL_JSONPATH_LESS | SL_JSONPATH_GREATER | SL_JSONPATH_UNLIKE},
        {"<=", SL_JSONPATH_LESS | SL_JSONPATH_EQUAL},
        {">=", SL_JSONPATH_GREATER | SL_JSONPATH_EQUAL},
        {"<", SL_JSONPATH_LESS},
        {">", SL_JSONPATH_GREATER},
    };
    for (size_t i = 0; i < SL_COUNT(comparisons); i++)
        if (take(p, comparisons[i].token))
            return comparisons[i].outcomes;
    return 0;
}

static int parse_filter(parser *p, sl_jsonpath_selector *filter)
{
    if (++p->depth > SL_JSONPATH_MAX_DEPTH)
        return sl_error_set(p->err, -E2BIG, "filters nest more than %d deep",
                            SL_JSONPATH_MAX_DEPTH);

    *filter = (sl_jsonpath_selector){.kind = SL_JSONPATH_FILTER};
    int r = parse_operand(p, &filter->left);
    if (r < 0)
        return r;
    filter->comparison = read_comparison(p);
    if (filter->comparison)
        r = parse_operand(p, &filter->right);
    if (r < 0)
        return r;
    p->depth--;
    return take(p, ")") ? 0 : expected(p, filter->comparison ? ")" : "a comparison or )");
}

static int parse_selector(parser *p, sl_jsonpath_selector *selector)
{
    if (take(p, "?("))
        return parse_filter(p, selector);
    *selector = (sl_jsonpath_selector){.kind = SL_JSONPATH_CHILDREN};
    if (take(p, "*"))
        return 0;
    selector->kind = SL_JSONPATH_MEMBER;
    int r = read_quoted(p, &selector->name);
    return r == 0 ? parse_slice(p, selector) : r;
}

static void add_segment(parser *p, sl_jsonpath *path, sl_jsonpath_segment segment)
{
    segment.end = (int)(p->at - p->text);
    *SL_PUSH(p->arena, path->segments) = segment;
}

static void add_single(parser *p, sl_jsonpath *path, sl_jsonpath_kind kind, const char *name)
{
    sl_jsonpath_segment segment = {0};
    *SL_PUSH(p->arena, segment.selectors) = (sl_jsonpath_selector){.kind = kind, .name = name};
    add_segment(p, path, segment);
}

static int parse_brackets(parser *p, sl_jsonpath *path)
{
    sl_jsonpath_segment segment = {0};
    do {
        int r = parse_selector(p, SL_PUSH(p->arena, segment.selectors));
        if (r < 0)
            return r;
    } while (take(p, ","));
    if (!take(p, "]"))
        return expected(p, "]");
    add_segment(p, path, segment);
    return 0;
}

/* What follows a dot. It may be nothing, as in {.} and {..[0]}. */
static void parse_name(parser *p, sl_jsonpath *path)
{
    if (*p->at == '*') {
        p->at++;
        add_single(p, path, SL_JSONPATH_CHILDREN, NULL);
        return;
    }
    const char *name = read_until(p, p->depth > 0 ? SPACE ".,[]{}$@)!<>=" : SPACE ".,[]{}$@");
    if (*name)
        add_single(p, path, SL_JSONPATH_MEMBER, name);
}

/* Stops at the first thing that cannot continue a path. */
static int parse_path(parser *p, const sl_jsonpath **ret)
{
    sl_jsonpath *path = SL_NEW(p->arena, sl_jsonpath, 1);
    path->text = p->text;
    for (;;) {
        if (take(p, "..")) {
            add_single(p, path, SL_JSONPATH_DESCENT, NULL);
            parse_name(p, path);
        } else if (take(p, ".")) {
            parse_name(p, path);
        } else if (take(p, "[")) {
            int r = parse_brackets(p, path);
            if (r < 0)
                return r;
        } else {
            *ret = path;
            return 0;
        }
    }
}

int sl_jsonpath_parse(sl_arena *arena, const char *text, const sl_jsonpath **ret, sl_error *err)
{
    if (strlen(text) > SL_JSONPATH_MAX_LENGTH)
        return sl_error_set(err, -E2BIG, "the path is longer than %d bytes",
                            SL_JSONPATH_MAX_LENGTH);

    text = sl_arena_strdup(arena, text);
    parser p = {.arena = arena, .text = text, .at = text, .err = err};
    if (!take(&p, "{"))
        return expected(&p, "{");
    if (!take(&p, "$"))
        take(&p, "@");

    const sl_jsonpath *path = NULL;
    int r = parse_path(&p, &path);
    if (r < 0)
        return r;
    if (!take(&p, "}"))
        return expected(&p, "., [ or }");
    if (!sl_has_only(p.at, SPACE))
        return expected(&p, "nothing more");
    *ret = path;
    return 0;
}
