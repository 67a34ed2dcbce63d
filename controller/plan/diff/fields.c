#include "plan/diff/fields.h"

#include <string.h>

#include "base/json.h"

/* The members by which Kubernetes merges lists, the more specific first. */
static const char *const list_keys[] = {"mountPath", "devicePath", "containerPort", "port",
                                        "name",      "ip",         "topologyKey"};

typedef struct walk {
    sl_arena *arena;
    bool knows_stated, partial;
    diff_fields fields;
} walk;

static void compare(walk *w, const char *path, const json_t *from, const json_t *to,
                    const json_t *stated);

static const char *member_path(const walk *w, const char *path, const char *key)
{
    if (!*key || key[strcspn(key, ".[]\" ")])
        return sl_arena_format(w->arena, "%s[\"%s\"]", path, key);
    return sl_arena_format(w->arena, "%s%s%s", path, *path ? "." : "", key);
}

static void compare_mappings(walk *w, const char *path, const json_t *from, const json_t *to,
                             const json_t *stated)
{
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)to, key, member)
        if (!sl_json_equal(json_object_get(from, key), member))
            compare(w, member_path(w, path, key), sl_json_at(from, key), sl_json_at(to, key),
                    sl_json_at(stated, key));
    json_object_foreach ((json_t *)from, key, member)
        if (!w->partial && !json_object_get(to, key))
            compare(w, member_path(w, path, key), sl_json_at(from, key), NULL, NULL);
}

/* The list's elements by that member, in order. NULL unless each has its own value there. */
static json_t *index_by(const walk *w, const json_t *list, const char *key)
{
    json_t *index = sl_arena_pack(w->arena, "{}");
    SL_JSON_EACH (element, list) {
        const json_t *value = sl_json_at(element, key);
        if (json_is_string(value) || json_is_integer(value))
            json_object_set(index, sl_json_plain(w->arena, value), element);
    }
    return json_object_size(index) == json_array_size(list) ? index : NULL;
}

/* The keys that both have, in the order of the first. */
static json_t *shared_keys(const walk *w, json_t *index, const json_t *other)
{
    json_t *keys = sl_arena_pack(w->arena, "[]"), *element;
    const char *key;
    json_object_foreach (index, key, element)
        if (json_object_get(other, key))
            json_array_append_new(keys, json_string(key));
    return keys;
}

/* An element that only one list has stays whole. */
static void compare_elements(walk *w, const char *path, const json_t *from, const json_t *to,
                             const json_t *stated)
{
    if (from && to)
        compare(w, path, from, to, stated);
    else
        *SL_PUSH(w->arena, w->fields) = (diff_field){path, from, to && stated ? stated : to};
}

static bool compare_by_key(walk *w, const char *path, const char *key, diff_states lists)
{
    json_t *from = index_by(w, lists.before, key), *to = index_by(w, lists.after, key), *element;
    if (!from || !to)
        return false;
    const json_t *stated = index_by(w, lists.stated, key);
    const char *name;
    json_object_foreach (to, name, element)
        compare_elements(w, sl_arena_format(w->arena, "%s[%s=%s]", path, key, name),
                         json_object_get(from, name), element, json_object_get(stated, name));
    json_object_foreach (from, name, element)
        if (!json_object_get(to, name))
            compare_elements(w, sl_arena_format(w->arena, "%s[%s=%s]", path, key, name), element,
                             NULL, NULL);
    compare(w, sl_arena_format(w->arena, "%s (order)", path), shared_keys(w, from, to),
            shared_keys(w, to, from), NULL);
    return true;
}

/* Leaves out the equal elements at the end, so that one inserted before them is one change. */
static void compare_by_place(walk *w, const char *path, diff_states lists)
{
    size_t from = json_array_size(lists.before), to = json_array_size(lists.after);
    while (
        from && to &&
        sl_json_equal(json_array_get(lists.before, from - 1), json_array_get(lists.after, to - 1)))
        from--, to--;
    for (size_t i = 0; i < SL_MAX(from, to); i++)
        compare_elements(w, sl_arena_format(w->arena, "%s[%zu]", path, i),
                         i < from ? json_array_get(lists.before, i) : NULL,
                         i < to ? json_array_get(lists.after, i) : NULL,
                         json_array_get(lists.stated, i));
}

static void compare_lists(walk *w, const char *path, diff_states lists)
{
    for (size_t i = 0; i < SL_COUNT(list_keys); i++)
        if (compare_by_key(w, path, list_keys[i], lists))
            return;
    compare_by_place(w, path, lists);
}

bool diff_is_list_of_scalars(const json_t *value)
{
    SL_JSON_EACH (element, value)
        if (json_is_object(element) || json_is_array(element))
            return false;
    return json_is_array(value);
}

bool diff_is_empty(const json_t *value)
{
    return !json_is_true(value) && json_number_value(value) == 0 &&
           json_string_length(value) + json_array_size(value) + json_object_size(value) == 0;
}

/* Whether each that is present has that type. */
static bool are(json_type type, const json_t *from, const json_t *to)
{
    return (!from || json_typeof(from) == type) && (!to || json_typeof(to) == type);
}

static void compare(walk *w, const char *path, const json_t *from, const json_t *to,
                    const json_t *stated)
{
    if (sl_json_equal(from, to) || (!from && !stated && w->knows_stated))
        return;
    if (!from && w->partial && diff_is_empty(to))
        return;
    /* An empty mapping, such as an emptyDir, is a value. */
    if (are(JSON_OBJECT, from, to) && json_object_size(from) + json_object_size(to) > 0)
        compare_mappings(w, path, from, to, stated);
    else if (are(JSON_ARRAY, from, to) &&
             ((from && !diff_is_list_of_scalars(from)) || (to && !diff_is_list_of_scalars(to))))
        compare_lists(w, path, (diff_states){from, to, stated});
    else
        *SL_PUSH(w->arena, w->fields) = (diff_field){path, from, to};
}

diff_fields diff_fields_between(sl_arena *arena, const char *root, diff_states states)
{
    walk w = {arena, states.stated, states.partial};
    compare_mappings(&w, root, states.before, states.after, states.stated);
    return w.fields;
}
