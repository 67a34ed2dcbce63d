#include "plan/rollout/traffic/routing_objects.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/routed.h"

/* While a kind is missing, as until its CRD is installed. */
#define REDISCOVER_MS (10 * SL_SECOND)

static const sl_kind *kind_of(sl_pass *pass, const char *api_version, const char *name,
                              const char *plural)
{
    return sl_kind_copy(pass->arena, &(sl_kind){api_version, name, plural, .namespaced = true});
}

static int discover(sl_pass *pass, const char *path, int64_t max_age_ms, const json_t **ret,
                    sl_error *err)
{
    const sl_reply *reply = sl_lookup_cluster(pass, (sl_request){SL_GET, .path = path}, max_age_ms);
    if (reply && reply->last_good)
        reply = reply->last_good;
    if (reply && reply->code < 0)
        return sl_error_set(err, -EAGAIN, "cannot discover %s: %s", path, reply->error);
    *ret = reply ? reply->body : NULL;
    return reply ? 0 : -EINPROGRESS;
}

static bool is_served(const json_t *groups, const char *api_version)
{
    SL_JSON_EACH (group, sl_json_at(groups, "groups"))
        if (sl_json_find(sl_json_at(group, "versions"), "groupVersion", api_version))
            return true;
    return false;
}

/* Only versions that the server lists are looked up, so a plugin's text never gets into a path. */
static int find_kind(sl_pass *pass, const json_t *ref, int64_t max_age_ms, const sl_kind **ret,
                     sl_error *err)
{
    const char *name = sl_or(sl_json_str(ref, "kind"), "");
    const json_t *groups = NULL, *served = NULL;
    sl_strings versions = {0};
    int r = discover(pass, "/apis", max_age_ms, &groups, err);
    SL_JSON_EACH (each, r == 0 ? sl_json_at(ref, "api_versions") : NULL) {
        const char *version = sl_or(json_string_value(each), "");
        *SL_PUSH(pass->arena, versions) = version;
        if (!sl_is_routing_kind(version, name))
            return sl_error_set(err, -EPERM,
                                "it asks for %.64s %.64s, but a router may have only Ingresses and "
                                "custom resources",
                                version, name);
        if (!is_served(groups, version))
            continue;
        r = discover(pass, sl_sprintf(pass, "/apis/%s", version), max_age_ms, &served, err);
        if (r < 0)
            return r;
        SL_JSON_EACH (resource, sl_json_at(served, "resources")) {
            const char *plural = sl_or(sl_json_str(resource, "name"), "/");
            if (sl_equal(sl_json_str(resource, "kind"), name) && !strchr(plural, '/') &&
                sl_json_bool(resource, "namespaced")) {
                *ret = kind_of(pass, version, name, plural);
                return 0;
            }
        }
    }
    return r < 0 ? r
                 : sl_error_set(err, -ENOENT, "the cluster serves no %.64s in %s", name,
                                sl_join_some(pass->arena, versions, 3));
}

static int check_readable(sl_pass *pass, sl_ref ref, sl_error *err)
{
    const char *problem = sl_unwatchable(pass, ref);
    return problem ? sl_error_set(err, -EAGAIN, "cannot read %s: %s", ref.kind->plural, problem)
                   : 0;
}

static void add_once(sl_pass *pass, rollout_routing_objects *list, rollout_routing_object object)
{
    if (!rollout_routing_object_named(*list, object.ref.kind->name, object.ref.namespace,
                                      object.ref.name))
        *SL_PUSH(pass->arena, *list) = object;
}

static int add_selected(sl_pass *pass, sl_ref ref, const char *selector_json,
                        rollout_routing_objects *list, sl_error *err)
{
    const json_t *selector = sl_keep(pass, sl_json_load(selector_json));
    sl_objects all = json_is_object(selector) ? sl_list(pass, ref) : (sl_objects){0};
    bool any = false;
    SL_EACH (object, all)
        if (sl_selector_matches(selector, sl_json_at(object->json, "metadata", "labels"))) {
            add_once(pass, list, (rollout_routing_object){object->ref, object});
            any = true;
        }
    return any ? 0
               : sl_error_set(err, -ENOENT, "no %s in %s matches %.200s", ref.kind->name,
                              ref.namespace, selector_json);
}

static int add_named(sl_pass *pass, sl_ref ref, bool created, rollout_routing_objects *list,
                     sl_error *err)
{
    const sl_object *object = ref.name ? sl_get(pass, ref) : NULL;
    const char *text = sl_ref_text(pass->arena, ref);
    if (!ref.name || (!object && !created))
        return sl_error_set(err, -ENOENT, "%s not found", text);
    if (created && !sl_equal(ref.namespace, pass->self->ref.namespace))
        return sl_error_set(err, -EPERM, "it would create %s outside the Rollout's namespace",
                            text);
    if (created && object && !sl_is_controlled_by(object->json, pass->self->uid))
        return sl_error_set(err, -EEXIST, "%s exists, and does not belong to this Rollout", text);
    add_once(pass, list, (rollout_routing_object){ref, object, created});
    return 0;
}

static int add(sl_pass *pass, const json_t *named, rollout_routing_objects *list, sl_error *err)
{
    sl_ref ref = {NULL, NULL, sl_or(sl_json_str(named, "namespace"), pass->self->ref.namespace)};
    int r = find_kind(pass, named, 0, &ref.kind, err);
    if (r == -ENOENT)
        find_kind(pass, named, REDISCOVER_MS, &ref.kind, NULL);
    if (r == 0)
        r = check_readable(pass, ref, err);
    if (r < 0)
        return r;
    if (sl_json_str(named, "selector_json"))
        return add_selected(pass, ref, sl_json_str(named, "selector_json"), list, err);
    ref.name = sl_json_str(named, "name");
    return add_named(pass, ref, sl_json_bool(named, "created"), list, err);
}

int rollout_routing_objects_find(sl_pass *pass, const json_t *refs, rollout_routing_objects *ret,
                                 sl_error *err)
{
    rollout_routing_objects list = {0};
    SL_JSON_EACH (named, refs) {
        int r = add(pass, named, &list, err);
        if (r < 0)
            return r;
        if (list.count > ROLLOUT_MAX_ROUTING_OBJECTS)
            return sl_error_set(err, -E2BIG, "it asks for more than %d objects",
                                ROLLOUT_MAX_ROUTING_OBJECTS);
    }
    *ret = list;
    return 0;
}

json_t *rollout_routing_objects_store(sl_pass *pass, rollout_routing_objects objects)
{
    json_t *list = sl_pack(pass, "[]");
    SL_EACH (each, objects)
        json_array_append_new(
            list, json_pack("{s:s, s:s, s:s, s:s, s:s}", "apiVersion", each->ref.kind->api_version,
                            "kind", each->ref.kind->name, "resource", each->ref.kind->plural,
                            "namespace", each->ref.namespace, "name", each->ref.name));
    return list;
}

static bool is_path_safe(const char *text, const char *also)
{
    for (const char *c = sl_or(text, "?"); *c; c++)
        if (!(*c >= 'a' && *c <= 'z') && !(*c >= '0' && *c <= '9') && !strchr(also, *c))
            return false;
    return !strstr(text, "..") && strchr(text, '/') == strrchr(text, '/');
}

static bool is_uninstalled(sl_pass *pass, const sl_kind *kind)
{
    json_t *ref =
        sl_pack(pass, "{s:[s], s:s}", "api_versions", kind->api_version, "kind", kind->name);
    return find_kind(pass, ref, REDISCOVER_MS, &kind, NULL) == -ENOENT;
}

int rollout_routing_objects_load(sl_pass *pass, const json_t *stored, rollout_routing_objects *out,
                                 sl_error *err)
{
    int result = 0;
    *out = (rollout_routing_objects){0};
    SL_JSON_EACH (each, stored) {
        const char *version = sl_json_str(each, "apiVersion"), *kind = sl_json_str(each, "kind");
        const char *plural = sl_json_str(each, "resource");
        sl_ref ref = {NULL, NULL, sl_json_str(each, "namespace"), sl_json_str(each, "name")};
        /* Whoever may edit the Rollout may have written the list. */
        if (!sl_is_routing_kind(version, kind) || !is_path_safe(version, "./-") ||
            !is_path_safe(plural, "-") || sl_empty(kind) || sl_empty(ref.namespace) ||
            sl_empty(ref.name) || each_index >= 2 * (size_t)ROLLOUT_MAX_ROUTING_OBJECTS)
            continue;
        ref.kind = kind_of(pass, version, kind, plural);
        int r = check_readable(pass, ref, err);
        if (r < 0 && !is_uninstalled(pass, ref.kind))
            result = r;
        else if (r == 0)
            add_once(pass, out, (rollout_routing_object){ref, sl_get(pass, ref)});
    }
    return result;
}

const rollout_routing_object *rollout_routing_object_named(rollout_routing_objects objects,
                                                           const char *kind, const char *namespace,
                                                           const char *name)
{
    SL_EACH (each, objects)
        if (sl_equal(each->ref.kind->name, kind) && sl_equal(each->ref.namespace, namespace) &&
            sl_equal(each->ref.name, name))
            return each;
    return NULL;
}
