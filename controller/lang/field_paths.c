#include "lang/field_paths.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

#define MAX_BYTES 1024
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

typedef struct filter {
    sl_strings keys; /* ends with NULL */
    json_t *value;
    bool equal;
} filter;

/* A list of steps. */
struct sl_field_paths {
    const char *key; /* of a member, or a position in digits; NULL for all */
    SL_LIST(filter) filters;
    sl_field_paths *next;
};

typedef struct parser {
    sl_arena *arena;
    const char *at;
    sl_field_paths *first, *last;
} parser;

static void add_step(parser *p, const char *key)
{
    sl_field_paths *step = SL_NEW(p->arena, sl_field_paths, 1);
    step->key = key;
    *(p->last ? &p->last->next : &p->first) = step;
    p->last = step;
}

int sl_field_paths_from_pointer(sl_arena *arena, const char *text, const sl_field_paths **ret,
                                sl_error *err)
{
    if (text[0] != '/' || strlen(text) > MAX_BYTES)
        return sl_error_set(err, -EINVAL, "\"%.64s\" is not a JSON pointer such as /spec/replicas",
                            text);
    parser p = {arena};
    char *rest = sl_arena_strdup(arena, text + 1);
    for (const char *token; (token = strsep(&rest, "/"));) {
        const char *slashed = sl_arena_own(arena, sl_replace_all(token, "~1", "/"));
        add_step(&p, sl_arena_own(arena, sl_replace_all(slashed, "~0", "~")));
    }
    *ret = p.first;
    return 0;
}

static bool accept(parser *p, const char *token)
{
    p->at += strspn(p->at, " \t\r\n");
    const char *after = sl_skip_prefix(p->at, token);
    if (after)
        p->at = after;
    return after;
}

static const char *read_word(parser *p, const char *letters)
{
    size_t length = strspn(p->at, letters);
    p->at += length;
    return length ? sl_arena_strndup(p->arena, p->at - length, length) : NULL;
}

static json_t *read_literal(parser *p)
{
    accept(p, "");
    const char *start = p->at;
    if (*p->at == '"') {
        for (p->at++; *p->at && *p->at != '"'; p->at++)
            p->at += p->at[0] == '\\' && p->at[1];
        p->at += *p->at == '"';
    } else {
        read_word(p, WORD "-.");
    }
    const char *text = sl_arena_strndup(p->arena, start, (size_t)(p->at - start));
    return sl_arena_json(p->arena, sl_json_load(text));
}

static const char *read_key(parser *p, const char *letters)
{
    return *p->at == '"' ? json_string_value(read_literal(p)) : read_word(p, letters);
}

/* One or more of .a and [...], as steps. */
static bool read_steps(parser *p)
{
    if (!accept(p, "."))
        return false;
    for (;;) {
        const char *key = read_key(p, WORD);
        if (key)
            add_step(p, key);
        accept(p, "?");
        while (accept(p, "[")) {
            accept(p, "");
            add_step(p, read_key(p, SL_DIGITS));
            if (!accept(p, "]"))
                return false;
            accept(p, "?");
        }
        if (!accept(p, "."))
            return true;
        if (*p->at == '.')
            return false;
    }
}

static bool read_select(parser *p)
{
    parser inner = {p->arena, p->at};
    if (!p->last || !read_steps(&inner))
        return false;
    p->at = inner.at;

    filter test = {.equal = accept(p, "==")};
    for (const sl_field_paths *step = inner.first; step; step = step->next) {
        if (!step->key)
            return false;
        *SL_PUSH(p->arena, test.keys) = step->key;
    }
    *SL_PUSH(p->arena, test.keys) = NULL;
    if (!test.equal && !accept(p, "!="))
        return false;
    test.value = read_literal(p);
    *SL_PUSH(p->arena, p->last->filters) = test;
    if (!test.value || !accept(p, ")"))
        return false;
    return !(accept(p, "") && *p->at == '.') || read_steps(p);
}

int sl_field_paths_from_jq(sl_arena *arena, const char *text, const sl_field_paths **ret,
                           sl_error *err)
{
    parser p = {arena, text};
    bool understood = strlen(text) <= MAX_BYTES;
    do
        understood = understood && (accept(&p, "select(") ? read_select(&p) : read_steps(&p));
    while (understood && accept(&p, "|"));
    if (!understood || *p.at || !p.first)
        return sl_error_set(err, -EINVAL,
                            "\"%.128s\" is not supported: use only .key, [\"key\"], [0], [], | and "
                            "select(.key == VALUE)",
                            text);
    *ret = p.first;
    return 0;
}

static bool passes(const sl_field_paths *step, const json_t *value)
{
    SL_EACH (test, step->filters)
        if (sl_json_equal(sl_json_walk(value, test->keys.items), test->value) != test->equal)
            return false;
    return true;
}

static bool takes_member(const sl_field_paths *step, const char *key, const json_t *member)
{
    return (!step->key || sl_equal(step->key, key)) && passes(step, member);
}

static bool takes_element(const sl_field_paths *step, size_t index, const json_t *element)
{
    int64_t wanted = 0;
    return (!step->key || (sl_parse_int(step->key, &wanted) && wanted == (int64_t)index)) &&
           passes(step, element);
}

void sl_field_paths_remove(const sl_field_paths *path, json_t *value)
{
    for (size_t i = json_array_size(value); i-- > 0;) {
        if (!takes_element(path, i, json_array_get(value, i)))
            continue;
        if (path->next)
            sl_field_paths_remove(path->next, json_array_get(value, i));
        else
            json_array_remove(value, i);
    }

    const char *key;
    json_t *member;
    void *next;
    json_object_foreach_safe (value, next, key, member) {
        if (!takes_member(path, key, member))
            continue;
        if (path->next)
            sl_field_paths_remove(path->next, member);
        else
            json_object_del(value, key);
    }
}

/* The position in `list` of the counterpart of `element`, which may be past its end. */
static size_t counterpart(const json_t *list, const json_t *element, size_t position)
{
    const char *name = sl_json_str(element, "name");
    if (!name)
        return position;
    size_t i = 0;
    while (i < json_array_size(list) &&
           !sl_equal(sl_json_str(json_array_get(list, i), "name"), name))
        i++;
    return i;
}

static void copy_member(const sl_field_paths *path, const char *key, json_t *member, json_t *to)
{
    if (!path->next) {
        json_object_set_new(to, key, json_deep_copy(member));
    } else if (sl_json_at(to, key)) {
        sl_field_paths_copy(path->next, member, sl_json_at(to, key));
    } else {
        json_auto_t *made = json_object();
        sl_field_paths_copy(path->next, member, made);
        sl_json_set(to, key, made);
    }
}

void sl_field_paths_copy(const sl_field_paths *path, const json_t *from, json_t *to)
{
    for (size_t i = 0; i < json_array_size(from); i++) {
        const json_t *element = json_array_get(from, i);
        size_t at = counterpart(to, element, i);
        if (at >= json_array_size(to) || !takes_element(path, i, element))
            continue;
        if (path->next)
            sl_field_paths_copy(path->next, element, json_array_get(to, at));
        else
            json_array_set_new(to, at, json_deep_copy(element));
    }

    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)from, key, member)
        if (json_is_object(to) && takes_member(path, key, member))
            copy_member(path, key, member, to);
}
