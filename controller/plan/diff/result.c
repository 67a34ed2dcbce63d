/* A group keeps its change as JSON text. Another Application joins it if its own text is the same,
 * except where each has its own name, its own namespace, or a checksum. */
#include "plan/diff/result.h"

#include <stdlib.h>
#include <string.h>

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

typedef struct joining {
    const char *ours, *theirs; /* what is left of the two texts */
    sl_buf joined;
} joining;

static bool take_variable(joining *j, variable v)
{
    const char *theirs = sl_empty(v.theirs) ? NULL : sl_skip_prefix(j->theirs, v.theirs);
    const char *ours = sl_skip_prefix(j->ours, v.placeholder);
    if (!ours && !sl_empty(v.ours) && !sl_equal(v.ours, v.theirs))
        ours = sl_skip_prefix(j->ours, v.ours);
    if (!ours || !theirs)
        return false;
    sl_buf_puts(&j->joined, v.placeholder);
    j->ours = ours;
    j->theirs = theirs;
    return true;
}

/* What follows a JSON string that is a checksum and nothing else, or NULL. */
static const char *after_checksum(const char *text)
{
    bool is_one = *text == '"' && sl_hex_length(text + 1) == CHECKSUM_LENGTH &&
                  text[CHECKSUM_LENGTH + 1] == '"';
    return is_one ? text + CHECKSUM_LENGTH + 2 : sl_skip_prefix(text, "\"" CHECKSUM "\"");
}

/* Charts annotate pods with the checksum of a ConfigMap, which has the Application's name in it. */
static bool take_checksum(joining *j)
{
    const char *ours = after_checksum(j->ours), *theirs = ours ? after_checksum(j->theirs) : NULL;
    if (!theirs || strncmp(j->ours, j->theirs, (size_t)(ours - j->ours)) == 0)
        return false;
    sl_buf_puts(&j->joined, "\"" CHECKSUM "\"");
    j->ours = ours;
    j->theirs = theirs;
    return true;
}

static bool join(json_t *group, const char *application, const char *namespace, const char *text)
{
    json_t *members = sl_json_at(group, "applications");
    variable name = {"<application>",
                     json_array_size(members) == 1 ? json_string_value(json_array_get(members, 0))
                                                   : NULL,
                     application};
    variable place = {"<namespace>", sl_json_str(group, "namespace"), namespace};
    /* One may begin with the other. */
    bool name_first = strlen(application) > strlen(sl_or(namespace, ""));
    joining j = {sl_json_str(group, "text"), text};
    while (*j.ours) {
        if (take_variable(&j, name_first ? name : place) ||
            take_variable(&j, name_first ? place : name) || take_checksum(&j))
            continue;
        if (*j.ours != *j.theirs)
            break;
        sl_buf_putc(&j.joined, *j.ours++);
        j.theirs++;
    }
    bool same = !*j.ours && !*j.theirs;
    if (same) {
        sl_json_set_str(group, "text", sl_buf_text(&j.joined));
        json_array_append_new(members, json_string(application));
        if (!sl_equal(place.ours, namespace))
            json_object_del(group, "namespace");
    }
    sl_buf_done(&j.joined);
    return same;
}

/* Returns false if the change is new, and would bring the draft over `limit` bytes. */
static bool add_within(json_t *draft, const char *application, const char *namespace,
                       const char *text, size_t limit)
{
    size_t size = strlen(text);
    SL_JSON_EACH (group, sl_json_at(draft, "groups")) {
        if (join(group, application, namespace, text))
            return true;
        size += json_string_length(sl_json_at(group, "text"));
    }
    if (size <= limit)
        json_array_append_new(sl_json_at(draft, "groups"),
                              json_pack("{s:[s], s:s*, s:s}", "applications", application,
                                        "namespace", namespace, "text", text));
    return size <= limit;
}

static const char *dump(sl_arena *arena, const json_t *value)
{
    return sl_arena_own(arena, sl_json_dump(value));
}

/* Empties the fields of each object that has more than that many bytes of them. */
static void drop_fields(sl_arena *arena, json_t *change, size_t most_bytes)
{
    SL_JSON_EACH (object, sl_json_at(change, "objects")) {
        json_t *fields = sl_json_at(object, "fields");
        if (strlen(dump(arena, fields)) <= most_bytes)
            continue;
        sl_json_set_int(object, "omittedFields",
                        sl_json_int(object, "omittedFields") + (int64_t)json_array_size(fields));
        json_array_clear(fields);
    }
}

void diff_draft_add(sl_arena *arena, json_t *draft, const char *application, const char *namespace,
                    const json_t *change)
{
    if (add_within(draft, application, namespace, dump(arena, change), MAX_BYTES_WITH_FIELDS))
        return;
    json_t *cut = sl_arena_json(arena, json_deep_copy(change));
    drop_fields(arena, cut, 4 * SL_KIB);
    if (add_within(draft, application, namespace, dump(arena, cut), MAX_BYTES_WITH_FIELDS))
        return;
    drop_fields(arena, cut, 0);
    if (add_within(draft, application, namespace, dump(arena, cut), MAX_BYTES))
        return;
    size_t count = 0;
    for (const char *const *list = SL_STRINGS("objects", "hooks", "kept"); *list; list++)
        count += json_array_size(sl_json_at(change, *list));
    cut = sl_arena_pack(arena, "{s:[], s:I}", "objects", "omittedObjects", (json_int_t)count);
    add_within(draft, application, namespace, dump(arena, cut), SIZE_MAX);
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
        json_object_update_new(group, sl_json_load_stored(sl_json_str(each, "text")));
        json_array_append(groups, group);
        cut |= is_cut(group);
    }
    json_t *result = sl_arena_pack(arena, "{s:O, s:O}", "groups", sorted(arena, groups), "errors",
                                   sorted(arena, sl_json_at(draft, "errors")));
    sl_json_set(result, "skipped", sorted(arena, sl_json_at(draft, "skipped")));
    sl_json_set_bool(result, "truncated", cut);
    return result;
}
