#include "plan/application/render/values.h"

#include <string.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/text.h"

#define PEM_LINE_LENGTH 64

/* The element of `array` that goes with another list's element: by name, since the server and
 * webhooks add to some lists, and else by place. */
static json_t *element_for(const json_t *array, const json_t *element, size_t index)
{
    json_t *same_place = json_array_get(array, index);
    const char *name = sl_json_str(element, "name");
    return !name || sl_equal(name, sl_json_str(same_place, "name"))
               ? same_place
               : sl_json_find(array, "name", name);
}

/* Whether two mappings have the same keys, or two lists as many elements. If not, or if they are
 * neither, each is one value. */
static bool have_same_shape(const json_t *a, const json_t *b)
{
    if (json_is_array(a))
        return json_is_array(b) && json_array_size(a) == json_array_size(b);
    if (!json_is_object(a) || !json_is_object(b) || json_object_size(a) != json_object_size(b))
        return false;
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)a, key, member)
        if (!json_object_get(b, key))
            return false;
    return true;
}

/* A Secret's `data` has in base64 what other objects have as it is, so both forms are noted. */
static void note_change(json_t *changes, const char *from, const char *to)
{
    if (!changes || !from || !to)
        return;
    SL_AUTO_FREE char *encoded_from = sl_base64_encode(from, strlen(from));
    SL_AUTO_FREE char *encoded_to = sl_base64_encode(to, strlen(to));
    SL_AUTO_FREE char *decoded_from = sl_base64_decode(from, NULL);
    SL_AUTO_FREE char *decoded_to = sl_base64_decode(to, NULL);
    json_object_set_new(changes, from, json_string(to));
    json_object_set_new(changes, encoded_from, json_string(encoded_to));
    if (decoded_from && decoded_to)
        json_object_set_new(changes, decoded_from, json_string(decoded_to));
}

/* Returns a new reference to what takes the value's place. */
static json_t *carried(json_t *value, const json_t *twin, bool has_twin, const json_t *earlier,
                       json_t *changes)
{
    if (has_twin && sl_json_equal(value, twin))
        return json_incref(value);
    if (!have_same_shape(value, has_twin ? twin : value)) {
        note_change(changes, json_string_value(value), json_string_value(earlier));
        if (!earlier && json_is_string(value))
            earlier = json_object_get(changes, json_string_value(value));
        return earlier ? json_deep_copy(earlier) : json_incref(value);
    }

    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        json_object_set_new(value, key,
                            carried(member, json_object_get(twin, key), has_twin,
                                    json_object_get(earlier, key), changes));
    SL_JSON_EACH (element, value) {
        const json_t *other = json_array_get(twin, element_index);
        bool renamed =
            has_twin && !sl_equal(sl_json_str(element, "name"), sl_json_str(other, "name"));
        json_array_set_new(value, element_index,
                           carried(element, other, has_twin,
                                   element_for(earlier, renamed ? NULL : element, element_index),
                                   changes));
    }
    return json_incref(value);
}

void app_values_carry(json_t *manifest, const json_t *twin, const json_t *earlier)
{
    json_decref(carried(manifest, twin, twin != NULL, earlier, NULL));
}

void app_values_carry_all(json_t *manifests, const json_t *twins, const json_t *earlier)
{
    json_auto_t *changes = json_object();
    /* A random name is about to change, so the twins are found first. */
    json_auto_t *paired = json_array();
    SL_JSON_EACH (manifest, manifests) {
        json_t *twin =
            app_values_counterpart(twins, manifest, manifest_index, json_array_size(manifests));
        json_array_append(paired, twin ? twin : manifest);
    }
    for (int is_new = 0; is_new <= 1; is_new++) {
        SL_JSON_EACH (manifest, manifests) {
            const json_t *before = json_array_get(earlier, manifest_index);
            if (json_is_object(before) != is_new)
                json_decref(carried(manifest, json_array_get(paired, manifest_index), true,
                                    is_new ? NULL : before, changes));
        }
    }
}

/* The server writes quantities in its own way, and leaves out most of what is empty. */
static bool is_overlooked(const char *key, const json_t *value)
{
    return sl_one_of(key, SL_STRINGS("resources", "replicas", "status", "namespace")) ||
           json_is_null(value) || json_is_false(value) ||
           (json_is_string(value) && json_string_length(value) == 0) ||
           (json_is_number(value) && json_number_value(value) == 0);
}

/* The words of a text, or of the text in a Secret's base64. */
static sl_strings words_of(sl_arena *arena, const json_t *value)
{
    size_t length = 0;
    char *text = sl_arena_own(arena, sl_base64_decode(json_string_value(value), &length));
    if (!text || !sl_utf8_valid(text, length))
        text = sl_arena_strdup(arena, json_string_value(value));
    sl_strings words = {0};
    for (const char *word; (word = strsep(&text, " \t\r\n,;"));)
        if (*word)
            *SL_PUSH(arena, words) = word;
    return words;
}

/* Whether a live text has, in order, the words on which two renders agree. Lines of a certificate
 * may agree by chance, so long words do not count. */
static bool has_steady_words(const json_t *value, const json_t *twin, const json_t *live)
{
    SL_AUTO_ARENA arena = {0};
    sl_strings ours = words_of(&arena, value), twins = words_of(&arena, twin),
               lives = words_of(&arena, live);
    size_t at = 0;
    for (size_t i = 0; ours.count > 1 && ours.count == twins.count && i < ours.count; i++) {
        if (!sl_equal(ours.items[i], twins.items[i]) || strlen(ours.items[i]) >= PEM_LINE_LENGTH)
            continue;
        while (at < lives.count && !sl_equal(lives.items[at], ours.items[i]))
            at++;
        if (at++ >= lives.count)
            return false;
    }
    return true;
}

bool app_values_are_live(const json_t *manifest, const json_t *twin, const json_t *live)
{
    if (!have_same_shape(manifest, twin))
        return sl_json_equal(manifest, twin) ? sl_json_equal(manifest, live)
                                             : has_steady_words(manifest, twin, live);
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)manifest, key, member)
        if (!is_overlooked(key, member) &&
            !app_values_are_live(member, json_object_get(twin, key), json_object_get(live, key)))
            return false;
    SL_JSON_EACH (element, manifest) {
        const json_t *other = json_array_get(twin, element_index);
        if (sl_equal(sl_json_str(element, "name"), sl_json_str(other, "name")) &&
            !app_values_are_live(element, other, element_for(live, element, element_index)))
            return false;
    }
    return true;
}

bool app_values_were_changed(const json_t *manifest, const json_t *live)
{
    if (!live || json_is_null(manifest))
        return false;
    if (!json_is_object(manifest) && !json_is_array(manifest))
        return !sl_json_equal(manifest, live);
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)manifest, key, member)
        if (!sl_equal(key, "status") && app_values_were_changed(member, json_object_get(live, key)))
            return true;
    SL_JSON_EACH (element, manifest)
        if (app_values_were_changed(element, element_for(live, element, element_index)))
            return true;
    return false;
}

/* Returns a new reference to what takes the value's place. */
static json_t *followed(json_t *value, const json_t *rendered, const json_t *live)
{
    if (!rendered || !live)
        return json_incref(value);
    if (!have_same_shape(value, rendered) && sl_json_equal(rendered, live))
        return json_deep_copy(live);
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        json_object_set_new(
            value, key,
            followed(member, json_object_get(rendered, key), json_object_get(live, key)));
    SL_JSON_EACH (element, value)
        json_array_set_new(value, element_index,
                           followed(element, element_for(rendered, element, element_index),
                                    element_for(live, element, element_index)));
    return json_incref(value);
}

void app_values_follow(json_t *manifest, const json_t *rendered, const json_t *live)
{
    json_decref(followed(manifest, rendered, live));
}

static bool is_same_kind(const json_t *a, const json_t *b)
{
    return sl_equal(sl_json_str(a, "kind"), sl_json_str(b, "kind")) &&
           sl_equal(sl_namespace(a), sl_namespace(b));
}

static bool is_namesake(const json_t *a, const json_t *b)
{
    return sl_equal(sl_name(a), sl_name(b)) && is_same_kind(a, b) &&
           sl_equal(sl_json_str(a, "metadata", "generateName"),
                    sl_json_str(b, "metadata", "generateName"));
}

json_t *app_values_namesake(const json_t *manifests, const json_t *other, size_t index)
{
    size_t count = json_array_size(manifests);
    for (size_t i = 0; i < count; i++) {
        json_t *manifest = json_array_get(manifests, (index + i) % count);
        if (is_namesake(manifest, other))
            return manifest;
    }
    return NULL;
}

json_t *app_values_counterpart(const json_t *manifests, const json_t *other, size_t index,
                               size_t count)
{
    json_t *namesake = app_values_namesake(manifests, other, index),
           *same_place = json_array_get(manifests, index);
    return !namesake && json_array_size(manifests) == count && is_same_kind(same_place, other)
               ? same_place
               : namesake;
}
