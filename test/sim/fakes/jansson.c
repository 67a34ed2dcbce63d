/* Quicker versions of two of jansson's functions, with the same results. Its own look for cycles by
 * printing the address of every object and array, and would take a third of a run's time. */
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/json.h"

/* Nothing changes a string or a number in place, so a copy shares them. */
json_t *json_deep_copy(const json_t *value)
{
    if (!json_is_object(value) && !json_is_array(value))
        return json_incref((json_t *)value);
    json_t *copy = json_is_object(value) ? json_object() : json_array(), *member;
    const char *key;
    size_t length;
    json_object_keylen_foreach((json_t *)value, key, length, member)
        json_object_setn_new_nocheck(copy, key, length, json_deep_copy(member));
    SL_JSON_EACH (element, value)
        json_array_append_new(copy, json_deep_copy(element));
    return copy;
}

static int append(const char *bytes, size_t length, void *out)
{
    sl_buf_append(out, bytes, length);
    return 0;
}

static void dump_by_jansson(sl_buf *out, const json_t *value, size_t flags)
{
    json_dump_callback(value, append, out, flags | JSON_ENCODE_ANY);
}

static void dump_text(sl_buf *out, const char *text, size_t length, size_t flags)
{
    for (size_t i = 0; i < length; i++) {
        if ((signed char)text[i] < ' ' || text[i] == '"' || text[i] == '\\') {
            json_auto_t *escaped = json_stringn_nocheck(text, length);
            dump_by_jansson(out, escaped, flags);
            return;
        }
    }
    sl_buf_putc(out, '"');
    sl_buf_append(out, text, length);
    sl_buf_putc(out, '"');
}

static int compare_members(const void *left, const void *right)
{
    return strcmp(json_object_iter_key(*(void *const *)left),
                  json_object_iter_key(*(void *const *)right));
}

static void dump(sl_buf *out, json_t *value, size_t flags);

static void dump_members(sl_buf *out, json_t *object, size_t flags)
{
    size_t count = 0;
    void **members = malloc(sizeof *members * (json_object_size(object) + 1));
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        members[count++] = at;
    if (flags & JSON_SORT_KEYS)
        qsort((void *)members, count, sizeof *members, compare_members);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            sl_buf_putc(out, ',');
        dump_text(out, json_object_iter_key(members[i]), json_object_iter_key_len(members[i]),
                  flags);
        sl_buf_putc(out, ':');
        dump(out, json_object_iter_value(members[i]), flags);
    }
    free((void *)members);
}

static void dump(sl_buf *out, json_t *value, size_t flags)
{
    if (json_is_string(value)) {
        dump_text(out, json_string_value(value), json_string_length(value), flags);
    } else if (json_is_object(value)) {
        sl_buf_putc(out, '{');
        dump_members(out, value, flags);
        sl_buf_putc(out, '}');
    } else if (json_is_array(value)) {
        sl_buf_putc(out, '[');
        SL_JSON_EACH (element, value) {
            if (element_index > 0)
                sl_buf_putc(out, ',');
            dump(out, element, flags);
        }
        sl_buf_putc(out, ']');
    } else {
        dump_by_jansson(out, value, flags);
    }
}

char *json_dumps(const json_t *json, size_t flags)
{
    sl_buf out = {0};
    if (!json)
        return NULL;
    if ((flags & ~(size_t)JSON_SORT_KEYS) == (JSON_COMPACT | JSON_ENCODE_ANY))
        dump(&out, (json_t *)json, flags);
    else
        dump_by_jansson(&out, json, flags);
    return sl_buf_take(&out);
}
