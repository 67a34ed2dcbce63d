/* An Application joins a group if its change is the same as the group's, except where a string has
 * each one's own name, its own namespace, or a checksum. */
#include "plan/diff/result.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/json.h"
#include "base/text.h"

/* The result must fit in a status. Past the first limit objects lose their fields, and past the
 * second they are only counted. */
#define MAX_BYTES_WITH_FIELDS (400 * SL_KIB)
#define MAX_BYTES (600 * SL_KIB)
#define MAX_WHOLE_NOTES 100
#define NOTE_BYTES 1024
#define SHORT_NOTE_BYTES 80
#define CHECKSUM_LENGTH 64
#define CHECKSUM "<checksum>"

json_t *diff_draft_new(void)
{
    return json_pack("{s:[], s:[], s:[]}", "groups", "errors", "skipped");
}

/* ---- Joining. */

/* Something that may differ among the Applications of a group. */
typedef struct variable {
    const char *placeholder;
    const char *ours;   /* the group's, if all its Applications have the same; else NULL */
    const char *theirs; /* the newcomer's */
} variable;

/* The two variables, the longer first, since one may begin with the other. */
typedef struct joining {
    sl_arena *arena;
    variable variables[2];
} joining;

/* Moves both texts past the variable, if both begin with it. */
static bool take_variable(variable v, const char **ours, const char **theirs, sl_buf *joined)
{
    const char *their_rest = sl_empty(v.theirs) ? NULL : sl_skip_prefix(*theirs, v.theirs);
    const char *our_rest = sl_skip_prefix(*ours, v.placeholder);
    if (!our_rest && !sl_empty(v.ours) && !sl_equal(v.ours, v.theirs))
        our_rest = sl_skip_prefix(*ours, v.ours);
    if (!our_rest || !their_rest)
        return false;
    sl_buf_puts(joined, v.placeholder);
    *ours = our_rest;
    *theirs = their_rest;
    return true;
}

/* Charts annotate pods with the checksum of a ConfigMap, which has the Application's name in it. */
static bool is_checksum(const char *text)
{
    return (sl_hex_length(text) == CHECKSUM_LENGTH && !text[CHECKSUM_LENGTH]) ||
           sl_equal(text, CHECKSUM);
}

/* NULL if the texts differ in more than their variables. */
static const char *join_texts(const joining *j, const char *ours, const char *theirs)
{
    if (sl_equal(ours, theirs))
        return ours;
    if (is_checksum(ours) && is_checksum(theirs))
        return CHECKSUM;
    SL_AUTO_BUF joined = {0};
    while (*ours) {
        if (take_variable(j->variables[0], &ours, &theirs, &joined) ||
            take_variable(j->variables[1], &ours, &theirs, &joined))
            continue;
        if (*ours != *theirs++)
            return NULL;
        sl_buf_putc(&joined, *ours++);
    }
    return *theirs ? NULL : sl_arena_strdup(j->arena, sl_buf_text(&joined));
}

static json_t *join_values(const joining *j, json_t *ours, json_t *theirs, bool in_field);

/* Outside a field's value, the keys and the words of the result's own format must be equal. */
static json_t *join_mappings(const joining *j, json_t *ours, json_t *theirs, bool in_field)
{
    json_t *joined = sl_arena_pack(j->arena, "{}"), *member;
    void *at = json_object_iter(theirs);
    const char *key;
    json_object_foreach (ours, key, member) {
        const char *joined_key = join_texts(j, key, json_object_iter_key(at));
        json_t *other = json_object_iter_value(at);
        bool is_fixed = !in_field && sl_one_of(key, SL_STRINGS("change", "kind", "phase"));
        if (!joined_key || (!in_field && joined_key != key) ||
            (is_fixed && !json_equal(member, other)))
            return NULL;
        json_t *value =
            join_values(j, member, other, in_field || sl_one_of(key, SL_STRINGS("from", "to")));
        if (!value)
            return NULL;
        json_object_set(joined, joined_key, value);
        at = json_object_iter_next(theirs, at);
    }
    return joined;
}

/* NULL if the values differ in more than their variables. */
static json_t *join_values(const joining *j, json_t *ours, json_t *theirs, bool in_field)
{
    if (json_equal(ours, theirs))
        return ours;
    if (json_typeof(ours) != json_typeof(theirs) ||
        json_object_size(ours) != json_object_size(theirs) ||
        json_array_size(ours) != json_array_size(theirs))
        return NULL;
    if (json_is_object(ours))
        return join_mappings(j, ours, theirs, in_field);
    if (json_is_string(ours)) {
        const char *text = join_texts(j, json_string_value(ours), json_string_value(theirs));
        return text ? sl_arena_json(j->arena, json_string(text)) : NULL;
    }
    json_t *joined = json_is_array(ours) ? sl_arena_pack(j->arena, "[]") : NULL;
    SL_JSON_EACH (element, ours) {
        json_t *value = join_values(j, element, json_array_get(theirs, element_index), in_field);
        if (!value)
            return NULL;
        json_array_append(joined, value);
    }
    return joined;
}

static size_t bytes_of(const json_t *value)
{
    SL_AUTO_FREE char *text = sl_json_dump(value);
    return strlen(text);
}

static bool join(json_t *group, const char *application, const char *namespace,
                 const json_t *change)
{
    SL_AUTO_ARENA arena = {0};
    json_t *members = sl_json_at(group, "applications");
    variable name = {"<application>",
                     json_array_size(members) == 1 ? json_string_value(json_array_get(members, 0))
                                                   : NULL,
                     application};
    variable place = {"<namespace>", sl_json_str(group, "namespace"), namespace};
    bool name_first = strlen(application) > strlen(sl_or(namespace, ""));
    joining j = {&arena, {name_first ? name : place, name_first ? place : name}};
    json_t *joined = join_values(&j, json_object_get(group, "change"), (json_t *)change, false);
    if (!joined)
        return false;
    sl_json_set_int(group, "bytes", (int64_t)bytes_of(joined));
    json_object_set(group, "change", joined);
    json_array_append_new(members, json_string(application));
    if (!sl_equal(place.ours, namespace))
        json_object_del(group, "namespace");
    return true;
}

/* Returns false if the change is new, and would bring the draft over `limit` bytes. */
static bool add_within(json_t *draft, const char *application, const char *namespace,
                       const json_t *change, size_t limit)
{
    size_t bytes = bytes_of(change), total = bytes;
    SL_JSON_EACH (group, sl_json_at(draft, "groups")) {
        if (join(group, application, namespace, change))
            return true;
        total += (size_t)sl_json_int(group, "bytes");
    }
    if (total <= limit)
        json_array_append_new(sl_json_at(draft, "groups"),
                              json_pack("{s:[s], s:s*, s:o, s:I}", "applications", application,
                                        "namespace", namespace, "change", json_deep_copy(change),
                                        "bytes", (json_int_t)bytes));
    return total <= limit;
}

/* Empties the fields of each object that has more than that many bytes of them. */
static void drop_fields(json_t *change, size_t most_bytes)
{
    SL_JSON_EACH (object, sl_json_at(change, "objects")) {
        json_t *fields = sl_json_at(object, "fields");
        if (bytes_of(fields) <= most_bytes)
            continue;
        sl_json_set_int(object, "omittedFields",
                        sl_json_int(object, "omittedFields") + (int64_t)json_array_size(fields));
        json_array_clear(fields);
    }
}

void diff_draft_add(sl_arena *arena, json_t *draft, const char *application, const char *namespace,
                    const json_t *change)
{
    if (add_within(draft, application, namespace, change, MAX_BYTES_WITH_FIELDS))
        return;
    json_t *cut = sl_arena_json(arena, json_deep_copy(change));
    drop_fields(cut, 4 * SL_KIB);
    if (add_within(draft, application, namespace, cut, MAX_BYTES_WITH_FIELDS))
        return;
    drop_fields(cut, 0);
    if (add_within(draft, application, namespace, cut, MAX_BYTES))
        return;
    size_t count = 0;
    for (const char *const *list = SL_STRINGS("objects", "hooks", "kept"); *list; list++)
        count += json_array_size(sl_json_at(change, *list));
    cut = sl_arena_pack(arena, "{s:[], s:I}", "objects", "omittedObjects", (json_int_t)count);
    add_within(draft, application, namespace, cut, SIZE_MAX);
}

void diff_draft_note(sl_arena *arena, json_t *draft, const char *list, const char *application,
                     const char *message)
{
    json_t *notes = sl_json_at(draft, list);
    size_t limit = json_array_size(notes) < MAX_WHOLE_NOTES ? NOTE_BYTES : SHORT_NOTE_BYTES;
    json_array_append_new(notes,
                          json_pack("{s:s, s:o}", "application", application, "message",
                                    sl_json_text(sl_arena_own(arena, sl_abridge(message, limit)))));
}

/* ---- Finishing. Applications are done in no fixed order, so all is sorted. */

/* Of a name, a note or a group. */
static const char *first_name(const json_t *value)
{
    const json_t *names = sl_json_at(value, "applications");
    if (names)
        value = json_array_get(names, 0);
    return sl_or(json_string_value(value), sl_json_str(value, "application"));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(first_name(*(json_t *const *)a), first_name(*(json_t *const *)b));
}

static json_t *sorted(sl_arena *arena, const json_t *list)
{
    size_t count = json_array_size(list);
    json_t **items = SL_NEW(arena, json_t *, count + 1), *copy = sl_arena_pack(arena, "[]");
    SL_JSON_EACH (item, list)
        items[item_index] = item;
    qsort((void *)items, count, sizeof(json_t *), by_name);
    for (size_t i = 0; i < count; i++)
        json_array_append(copy, items[i]);
    return copy;
}

static bool is_cut(const json_t *group)
{
    bool cut = sl_json_at(group, "omittedObjects");
    SL_JSON_EACH (object, sl_json_at(group, "objects")) {
        cut |= sl_json_int(object, "omittedFields") > 0;
        SL_JSON_EACH (field, sl_json_at(object, "fields"))
            cut |= sl_json_bool(field, "truncated");
    }
    return cut;
}

json_t *diff_draft_finish(sl_arena *arena, const json_t *draft)
{
    json_t *groups = sl_arena_pack(arena, "[]");
    bool cut = false;
    SL_JSON_EACH (each, sl_json_at(draft, "groups")) {
        json_t *group = sl_arena_pack(arena, "{s:O}", "applications",
                                      sorted(arena, sl_json_at(each, "applications")));
        json_object_update(group, sl_json_at(each, "change"));
        json_array_append(groups, group);
        cut |= is_cut(group);
    }
    json_t *result = sl_arena_pack(arena, "{s:O, s:O}", "groups", sorted(arena, groups), "errors",
                                   sorted(arena, sl_json_at(draft, "errors")));
    sl_json_set(result, "skipped", sorted(arena, sl_json_at(draft, "skipped")));
    sl_json_set_bool(result, "truncated", cut);
    return result;
}
