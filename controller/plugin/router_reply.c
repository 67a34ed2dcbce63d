#include "plugin/router_reply.h"

#include <string.h>

#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/routed.h"

#define MAX_API_VERSIONS 8
#define MAX_SELECTOR_BYTES (4 * SL_KIB)
#define KIND_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ" SL_NAME_CHARACTERS

static bool is_name(const char *text, const char *letters)
{
    return !sl_empty(text) && text[0] != '.' && strlen(text) <= SL_MAX_NAME_LENGTH &&
           sl_has_only(text, letters);
}

static int check_api_versions(sl_arena *arena, const json_t *ref, sl_error *err)
{
    const json_t *versions = sl_json_at(ref, "api_versions");
    if (!json_array_size(versions) || json_array_size(versions) > MAX_API_VERSIONS)
        return sl_error_set(err, -EBADMSG, "api_versions: must have 1 to %d items",
                            MAX_API_VERSIONS);
    SL_JSON_EACH (item, versions) {
        const char *text = json_string_value(item), *slash = strchr(text, '/');
        const char *group = slash ? sl_arena_strndup(arena, text, (size_t)(slash - text)) : "";
        if (!sl_is_routing_kind(text, sl_json_str(ref, "kind")))
            return sl_error_set(err, -EBADMSG,
                                "a router may ask only for Ingresses and for custom resources "
                                "other than Argo's and Sluice's");
        if (!is_name(group, SL_NAME_CHARACTERS) || !is_name(slash + 1, SL_NAME_CHARACTERS))
            return sl_error_set(err, -EBADMSG, "api_versions[%zu]: must read GROUP/VERSION",
                                item_index);
    }
    return 0;
}

static int check_selector(const json_t *ref, sl_error *err)
{
    const char *text = sl_json_str(ref, "selector_json");
    if (sl_json_str(ref, "name") || sl_json_bool(ref, "created"))
        return sl_error_set(err, -EBADMSG, "selector_json: cannot go with name or created");
    json_auto_t *selector = strlen(text) <= MAX_SELECTOR_BYTES ? sl_json_load(text) : NULL;
    if (!json_is_object(selector))
        return sl_error_set(err, -EBADMSG,
                            "selector_json: must be a LabelSelector of at most %zu KiB",
                            MAX_SELECTOR_BYTES / SL_KIB);
    return 0;
}

static int check_ref(const json_t *ref, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    const char *namespace = sl_json_str(ref, "namespace");
    if (!is_name(sl_json_str(ref, "kind"), KIND_CHARACTERS))
        return sl_error_set(err, -EBADMSG, "kind: must be a kind, such as HTTPRoute");
    if (check_api_versions(&arena, ref, err) < 0)
        return -EBADMSG;
    if (namespace && !is_name(namespace, SL_NAME_CHARACTERS))
        return sl_error_set(err, -EBADMSG, "namespace: must be a namespace's name, or empty");
    if (sl_json_str(ref, "selector_json"))
        return check_selector(ref, err);
    if (!is_name(sl_json_str(ref, "name"), SL_NAME_CHARACTERS))
        return sl_error_set(err, -EBADMSG,
                            "name: must be an object's name, in lower-case letters, digits, \"-\" "
                            "and \".\"; check the router's config");
    return 0;
}

static int check_count(const json_t *reply, const char *field, sl_error *err)
{
    if (json_array_size(sl_json_at(reply, field)) <= SL_ROUTER_MAX_OBJECTS)
        return 0;
    return sl_error_set(err, -EBADMSG, "%s: more than the limit of %d", field,
                        SL_ROUTER_MAX_OBJECTS);
}

int sl_router_check_description(const json_t *reply, sl_error *err)
{
    if (sl_equal(sl_json_str(reply, "phase"), "PHASE_RUNNING"))
        return sl_error_set(err, -EBADMSG, "phase: RUNNING is for Route; answer ERROR for a retry");
    SL_JSON_EACH (ref, sl_json_at(reply, "objects"))
        if (check_ref(ref, err) < 0)
            return sl_error_wrap(err, -EBADMSG, "objects[%zu]", ref_index);
    return check_count(reply, "objects", err);
}

static int check_object(sl_arena *arena, const json_t *text, sl_strings *seen, sl_error *err)
{
    if (json_string_length(text) > SL_ROUTER_MAX_OBJECT_BYTES)
        return sl_error_set(err, -EBADMSG, "larger than the limit of %zu MiB",
                            SL_ROUTER_MAX_OBJECT_BYTES / SL_MIB);
    json_auto_t *object = sl_json_load(json_string_value(text));
    if (!json_is_object(object))
        return sl_error_set(err, -EBADMSG, "must be a JSON object");
    if (sl_json_is_deeper_than(object, SL_ROUTER_MAX_OBJECT_DEPTH))
        return sl_error_set(err, -EBADMSG, "nested more than %d deep", SL_ROUTER_MAX_OBJECT_DEPTH);

    const char *kind = sl_json_str(object, "kind"), *name = sl_json_str(object, "metadata", "name");
    if (sl_empty(kind) || sl_empty(name))
        return sl_error_set(err, -EBADMSG, "must be a whole object, with kind and metadata.name");
    const char *key = sl_arena_format(
        arena, "%s/%s/%s", kind, sl_or(sl_json_str(object, "metadata", "namespace"), ""), name);
    if (sl_contains(*seen, key))
        return sl_error_set(err, -EBADMSG, "an earlier item is the same object");
    *SL_PUSH(arena, *seen) = key;
    return 0;
}

int sl_router_check_objects(const json_t *reply, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_strings seen = {0};
    if (check_count(reply, "objects_json", err) < 0)
        return -EBADMSG;
    SL_JSON_EACH (text, sl_json_at(reply, "objects_json"))
        if (check_object(&arena, text, &seen, err) < 0)
            return sl_error_wrap(err, -EBADMSG, "objects_json[%zu]", text_index);
    return 0;
}
