#include "plan/application/resource.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "plan/application/discovery.h"

#define READ_AGAIN_MS (5 * SL_SECOND)

const char *sl_resource_key(sl_arena *arena, sl_identity id)
{
    return sl_arena_format(arena, "%s/%s:%s/%s", sl_group_of(arena, id.api_version), id.kind,
                           sl_or(id.namespace, ""), id.name);
}

const char *sl_resource_title(sl_arena *arena, sl_identity id)
{
    return sl_arena_format(arena, "%s %s%s%s", id.kind, sl_or(id.namespace, ""),
                           id.namespace ? "/" : "", id.name);
}

static bool is_in_reach(const sl_app *app, sl_ref ref)
{
    return ref.kind && (ref.kind->namespaced ? sl_cluster_has_namespace(app->cluster, ref.namespace)
                                             : app->cluster->cluster_resources);
}

static json_t *read_live(sl_app *app, sl_ref ref)
{
    const char *problem = sl_unwatchable(app->pass, ref);
    if (problem) {
        app->unreachable = app->unreachable ? app->unreachable : problem;
        sl_discover_again(app, ref.kind->api_version);
        return NULL;
    }
    const sl_object *object = sl_get(app->pass, ref);
    return object ? object->json : NULL;
}

sl_resource *sl_resource_find(sl_app *app, sl_identity id)
{
    sl_arena *arena = app->pass->arena;
    const char *key = sl_resource_key(arena, id);
    const char *versioned = sl_arena_format(arena, "%s %s", key, id.api_version);
    sl_resource *resource = sl_map_get(&app->resources, versioned);
    if (resource)
        return resource;

    resource = SL_NEW(arena, sl_resource, 1);
    *resource = (sl_resource){
        id,
        sl_group_of(arena, id.api_version),
        key,
        sl_resource_title(arena, id),
        {app->cluster->id, sl_discover_kind(app, id.api_version, id.kind), id.namespace, id.name}};
    if (is_in_reach(app, resource->ref))
        resource->live = read_live(app, resource->ref);
    sl_map_put(&app->resources, versioned, resource);
    return resource;
}

json_t *sl_resource_entry(sl_pass *pass, const sl_resource *resource)
{
    const char *slash = strchr(resource->id.api_version, '/');
    return sl_pack(pass, "{s:s*, s:s, s:s, s:s*, s:s}", "group", sl_or(resource->group, NULL),
                   "version", slash ? slash + 1 : resource->id.api_version, "kind",
                   resource->id.kind, "namespace", resource->id.namespace, "name",
                   resource->id.name);
}

static const char *copy_of(sl_arena *arena, const json_t *entry, const char *key)
{
    return sl_arena_strdup(arena, sl_or(sl_json_str(entry, key), ""));
}

sl_identity sl_entry_identity(sl_arena *arena, const json_t *entry)
{
    const char *group = sl_or(sl_json_str(entry, "group"), "");
    return (sl_identity){sl_arena_format(arena, "%s%s%s", group, *group ? "/" : "",
                                         sl_or(sl_json_str(entry, "version"), "")),
                         copy_of(arena, entry, "kind"),
                         sl_or(copy_of(arena, entry, "namespace"), NULL),
                         copy_of(arena, entry, "name")};
}

void sl_resource_confirm_absent(sl_app *app, const sl_resource *resource)
{
    if (!is_in_reach(app, resource->ref))
        return;
    const sl_reply *reply = sl_app_call(app, sl_text(app->pass, "absent %s", resource->key),
                                        (sl_request){SL_GET, resource->ref});
    if (!reply || reply->code == -ENOENT)
        return;
    sl_app_call_again(app, reply->started_ms + READ_AGAIN_MS);
    if (reply->code == 0)
        app->busy = true; /* the watch is about to bring it */
    else
        app->unreachable = reply->error;
}

json_t *sl_resource_whole(sl_app *app, const sl_resource *resource, const char *occasion,
                          const char **ret_error)
{
    if (!resource->ref.kind->metadata_only)
        return resource->live;
    if (!occasion)
        occasion = sl_text(app->pass, "%" PRIu64, sl_version(resource->live));
    const sl_reply *reply =
        sl_app_call(app, sl_text(app->pass, "get %s %s", resource->key, occasion),
                    (sl_request){SL_GET, resource->ref});
    if (reply && reply->code < 0) {
        sl_app_call_again(app, reply->started_ms + READ_AGAIN_MS);
        if (reply->code == -ENOENT)
            app->busy = true; /* the watch is about to say so too */
        else
            *ret_error = reply->error;
    }
    return reply ? reply->body : NULL;
}

const char *sl_resource_tracking_id(const sl_app *app, const sl_resource *resource)
{
    const char *namespace = sl_or(resource->id.namespace, app->spec.destination.namespace);
    return sl_text(app->pass, "%s:%s/%s:%s/%s", app->instance, resource->group, resource->id.kind,
                   sl_or(namespace, ""), resource->id.name);
}

const char *sl_resource_tracker(const sl_app *app, const sl_resource *resource)
{
    const char *id = sl_annotation(resource->live, SL_TRACKING_ANNOTATION);
    const char *colon = id ? strchr(id, ':') : NULL;
    if (!colon || sl_resource_is_crd(resource))
        return NULL;

    /* A cluster-scoped object has the namespace that was the destination then, which may be any. */
    const char *place =
        sl_after(colon + 1, sl_text(app->pass, "%s/%s:", resource->group, resource->id.kind));
    const char *name = place && !resource->id.namespace ? strchr(place, '/')
                                                        : sl_after(place, resource->id.namespace);
    return place && sl_equal(sl_after(name, "/"), resource->id.name)
               ? sl_arena_strndup(app->pass->arena, id, (size_t)(colon - id))
               : NULL;
}

bool sl_resource_is_ours(const sl_app *app, const sl_resource *resource)
{
    return sl_equal(sl_resource_tracker(app, resource), app->instance);
}

sl_request sl_resource_deletion(sl_pass *pass, const sl_resource *resource, const char *propagation)
{
    json_t *options = sl_pack(pass, "{s:s, s:{s:s?, s:O?}}", "propagationPolicy", propagation,
                              "preconditions", "uid", sl_uid(resource->live), "resourceVersion",
                              sl_json_at(resource->live, "metadata", "resourceVersion"));
    return (sl_request){SL_DELETE, resource->ref, .body = options};
}

sl_request sl_spent_hook_deletion(sl_pass *pass, const sl_resource *hook)
{
    sl_request request = sl_resource_deletion(pass, hook, "Background");
    json_object_del(sl_json_at(request.body, "preconditions"), "resourceVersion");
    return request;
}

bool sl_resource_is_crd(const sl_resource *resource)
{
    return sl_equal(resource->group, "apiextensions.k8s.io");
}
