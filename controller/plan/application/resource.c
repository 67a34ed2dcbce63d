#include "plan/application/resource.h"

#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/application/discovery.h"

#define READ_AGAIN_MS (5 * SL_SECOND)

const char *app_resource_key(sl_arena *arena, app_identity id)
{
    return sl_arena_format(arena, "%s/%s:%s/%s", app_group_of(arena, id.api_version), id.kind,
                           sl_or(id.namespace, ""), id.name);
}

const char *app_resource_title(sl_arena *arena, app_identity id)
{
    return sl_arena_format(arena, "%s %s%s%s", id.kind, sl_or(id.namespace, ""),
                           id.namespace ? "/" : "", id.name);
}

static bool is_in_reach(const app_context *app, sl_ref ref)
{
    return ref.kind && (ref.kind->namespaced ? sl_cluster_has_namespace(app->cluster, ref.namespace)
                                             : app->cluster->cluster_resources);
}

static json_t *read_live(app_context *app, sl_ref ref)
{
    const char *problem = sl_unwatchable(app->pass, ref);
    if (problem) {
        app->unreachable = sl_or(app->unreachable, problem);
        app_discover_again(app, ref.kind->api_version);
        return NULL;
    }
    const sl_object *object = sl_get(app->pass, ref);
    return object ? object->json : NULL;
}

app_resource *app_resource_find(app_context *app, app_identity id)
{
    sl_arena *arena = app->pass->arena;
    const char *key = app_resource_key(arena, id);
    const char *versioned = sl_arena_format(arena, "%s %s", key, id.api_version);
    app_resource *resource = sl_map_get(&app->resources, versioned);
    if (resource)
        return resource;

    resource = SL_NEW(arena, app_resource, 1);
    *resource = (app_resource){
        id,
        app_group_of(arena, id.api_version),
        key,
        app_resource_title(arena, id),
        {app->cluster->id, app_discover_kind(app, id.api_version, id.kind), id.namespace, id.name}};
    if (is_in_reach(app, resource->ref))
        resource->live = read_live(app, resource->ref);
    sl_map_put(&app->resources, versioned, resource);
    return resource;
}

bool app_kind_is_excluded(const app_context *app, app_identity id)
{
    return app_settings_exclude(&app->settings, app->cluster->server,
                                app_group_of(app->pass->arena, id.api_version), id.kind);
}

json_t *app_resource_entry(sl_pass *pass, const app_resource *resource)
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

app_identity app_entry_identity(sl_arena *arena, const json_t *entry)
{
    const char *group = sl_or(sl_json_str(entry, "group"), "");
    return (app_identity){sl_arena_format(arena, "%s%s%s", group, *group ? "/" : "",
                                          sl_or(sl_json_str(entry, "version"), "")),
                          copy_of(arena, entry, "kind"),
                          sl_or(copy_of(arena, entry, "namespace"), NULL),
                          copy_of(arena, entry, "name")};
}

const char *app_entry_key(sl_arena *arena, const json_t *entry)
{
    return app_resource_key(arena, app_entry_identity(arena, entry));
}

const json_t *app_stored_entry(app_context *app, const char *key)
{
    sl_pass *pass = app->pass;
    if (!app->stored_entries) {
        app->stored_entries = sl_pack(pass, "{}");
        SL_JSON_EACH (entry, sl_json_at(pass->self->json, "status", "resources"))
            json_object_set(app->stored_entries, app_entry_key(pass->arena, entry), entry);
    }
    return json_object_get(app->stored_entries, key);
}

void app_resource_confirm_absent(app_context *app, const app_resource *resource)
{
    if (!is_in_reach(app, resource->ref))
        return;
    const sl_reply *reply = app_call(app, sl_sprintf(app->pass, "absent %s", resource->key),
                                     (sl_request){SL_GET, resource->ref});
    if (!reply || reply->code == -ENOENT)
        return;
    app_call_again(app, reply->started_ms + READ_AGAIN_MS);
    if (reply->code == 0)
        app->busy = true; /* the object exists, and the watch will bring it */
    else
        app->unreachable = reply->error;
}

static json_t *get(app_context *app, const app_resource *resource, const char *occasion,
                   bool managed_fields, const char **ret_error)
{
    if (!occasion)
        occasion = sl_sprintf(app->pass, "%" PRIu64, sl_version(resource->live));
    const sl_reply *reply = app_call(
        app, sl_sprintf(app->pass, "get %s %s %d", resource->key, occasion, managed_fields),
        (sl_request){SL_GET, resource->ref, .managed_fields = managed_fields});
    if (reply && reply->code < 0) {
        app_call_again(app, reply->started_ms + READ_AGAIN_MS);
        if (reply->code == -ENOENT)
            app->busy = true; /* the object is gone, and the watch will say so */
        else
            *ret_error = reply->error;
    }
    return reply ? reply->body : NULL;
}

json_t *app_resource_whole(app_context *app, const app_resource *resource, const char *occasion,
                           const char **ret_error)
{
    return resource->ref.kind->metadata_only ? get(app, resource, occasion, false, ret_error)
                                             : resource->live;
}

json_t *app_resource_read(app_context *app, const app_resource *resource, const char *occasion,
                          const char **ret_error)
{
    return get(app, resource, occasion, true, ret_error);
}

const char *app_resource_tracking_id(const app_context *app, const app_resource *resource)
{
    const char *namespace = sl_or(resource->id.namespace, app->spec.destination.namespace);
    return sl_sprintf(app->pass, "%s:%s/%s:%s/%s", app->instance, resource->group,
                      resource->id.kind, sl_or(namespace, ""), resource->id.name);
}

const char *app_resource_tracker(const app_context *app, const app_resource *resource)
{
    const char *id = sl_annotation(resource->live, SL_TRACKING_ANNOTATION);
    const char *colon = id ? strchr(id, ':') : NULL;
    if (!colon || app_resource_is_crd(resource))
        return NULL;

    /* The id of a cluster-scoped object holds whichever namespace was the destination when it
     * was applied. */
    const char *place = sl_skip_prefix(
        colon + 1, sl_sprintf(app->pass, "%s/%s:", resource->group, resource->id.kind));
    const char *name = place && !resource->id.namespace
                           ? strchr(place, '/')
                           : sl_skip_prefix(place, resource->id.namespace);
    return place && sl_equal(sl_skip_prefix(name, "/"), resource->id.name)
               ? sl_arena_strndup(app->pass->arena, id, (size_t)(colon - id))
               : NULL;
}

bool app_resource_is_ours(const app_context *app, const app_resource *resource)
{
    return sl_equal(app_resource_tracker(app, resource), app->instance);
}

sl_request app_resource_deletion(sl_pass *pass, const app_resource *resource,
                                 const char *propagation)
{
    json_t *options = sl_pack(pass, "{s:s, s:{s:s?, s:O?}}", "propagationPolicy", propagation,
                              "preconditions", "uid", sl_uid(resource->live), "resourceVersion",
                              sl_json_at(resource->live, "metadata", "resourceVersion"));
    return (sl_request){SL_DELETE, resource->ref, .body = options};
}

sl_request app_spent_hook_deletion(sl_pass *pass, const app_resource *hook)
{
    sl_request request = app_resource_deletion(pass, hook, "Background");
    json_object_del(sl_json_at(request.body, "preconditions"), "resourceVersion");
    return request;
}

bool app_resource_is_crd(const app_resource *resource)
{
    return sl_equal(resource->group, "apiextensions.k8s.io");
}
