#include "plan/application/render/live.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "plan/application/discovery.h"

static app_resource *find_allowed(app_context *app, app_identity id)
{
    const char *group = app_group_of(app->pass->arena, id.api_version);
    return app_project_allow_object(&app->project, app->cluster, group, id.kind, id.namespace,
                                    id.name, NULL) == 0
               ? app_resource_find(app, id)
               : NULL;
}

app_resource *app_live_resource(app_context *app, const json_t *manifest)
{
    sl_arena *arena = app->pass->arena;
    app_identity id = {sl_arena_strdup(arena, sl_json_str(manifest, "apiVersion")),
                       sl_arena_strdup(arena, sl_json_str(manifest, "kind")),
                       .name = sl_arena_strdup(arena, sl_name(manifest))};
    const sl_kind *kind = id.api_version && id.kind && !sl_empty(id.name)
                              ? app_discover_kind(app, id.api_version, id.kind)
                              : NULL;
    if (kind && kind->namespaced)
        id.namespace =
            sl_arena_strdup(arena, sl_or(sl_namespace(manifest), app->spec.destination.namespace));
    return kind && kind->namespaced == !sl_empty(id.namespace) ? find_allowed(app, id) : NULL;
}

int app_live_object(app_context *app, const app_resource *resource, json_t **ret, sl_error *err)
{
    const char *error = NULL;
    *ret = resource && resource->live ? app_resource_whole(app, resource, NULL, &error) : NULL;
    if (error)
        return sl_error_set(err, -EIO, "cannot read %s: %s", resource->title, error);
    return app_view_incomplete(app) || (resource && resource->live && !*ret) ? -EINPROGRESS : 0;
}

int app_live_like_manifest(app_context *app, const app_resource *resource, json_t **ret,
                           sl_error *err)
{
    int r = app_live_object(app, resource, ret, err);
    if (r < 0 || !*ret || !sl_skip_prefix(resource->key, "/Secret:"))
        return r;
    json_t *secret = *ret = sl_keep(app->pass, json_copy(*ret)), *value;
    const char *key;
    json_object_foreach (sl_json_at(secret, "data"), key, value) {
        size_t length = 0;
        char *text =
            sl_arena_own(app->pass->arena, sl_base64_decode(json_string_value(value), &length));
        json_object_set_new(sl_json_ensure(secret, "stringData"), key, json_stringn(text, length));
    }
    return 0;
}

static bool asks_for(const json_t *lookups, app_identity id)
{
    SL_JSON_EACH (lookup, lookups)
        if (sl_lookup_matches(lookup, id.api_version, id.kind, id.namespace, id.name))
            return true;
    return false;
}

bool app_live_is_looked_up(const json_t *lookups, const app_resource *resource)
{
    return resource && asks_for(lookups, resource->id);
}

bool app_live_is_hook(const json_t *object)
{
    return sl_annotation(object, "helm.sh/hook") || sl_annotation(object, SL_ARGOCD "hook");
}

bool app_live_is_of_release(const app_context *app, sl_sources sources, const json_t *live)
{
    SL_EACH (source, sources) {
        const json_t *helm = sl_json_at(source->json, "helm");
        if (sl_equal(sl_annotation(live, SL_HELM_RELEASE_NAME),
                     sl_or(sl_json_str(helm, "releaseName"), app->pass->self->ref.name)) &&
            sl_equal(sl_annotation(live, SL_HELM_RELEASE_NAMESPACE),
                     sl_or(sl_json_str(helm, "namespace"), app->spec.destination.namespace)))
            return true;
    }
    return false;
}

static bool is_taken_over(const app_context *app, sl_sources sources, const json_t *manifest,
                          const app_resource *resource)
{
    const json_t *live = resource->live;
    if (!live || app_resource_tracker(app, resource))
        return false;
    if (sl_annotation(live, SL_HELM_RELEASE_NAME))
        return app_live_is_of_release(app, sources, live);
    /* Helm does not mark its hooks as a release's. */
    return sl_equal(sl_label(live, "app.kubernetes.io/instance"), app->instance) ||
           (app_live_is_hook(manifest) && app_live_is_hook(live));
}

const char *app_live_hidden(app_context *app, const json_t *lookups, const json_t *manifests)
{
    SL_JSON_EACH (lookup, lookups) {
        const char *kind = sl_json_str(lookup, "kind"),
                   *namespace = sl_json_str(lookup, "namespace");
        if (!sl_equal(sl_json_str(lookup, "apiVersion"), "v1") ||
            !sl_one_of(kind, SL_STRINGS("Secret", "ConfigMap")) || !namespace ||
            !sl_equal(namespace, app->spec.destination.namespace))
            continue;
        bool rendered = false;
        SL_JSON_EACH (manifest, manifests)
            rendered |= sl_lookup_matches(lookup, sl_json_str(manifest, "apiVersion"),
                                          sl_json_str(manifest, "kind"), sl_namespace(manifest),
                                          sl_name(manifest));
        sl_ref ref = {app->cluster->id, app_discover_kind(app, "v1", kind), namespace,
                      sl_json_str(lookup, "name")};
        if (rendered || !ref.kind || !ref.name || sl_unwatchable(app->pass, ref))
            continue;
        const app_resource *resource =
            find_allowed(app, (app_identity){"v1", kind, namespace, ref.name});
        if (resource && resource->live && !app_resource_is_ours(app, resource))
            return resource->title;
    }
    return NULL;
}

typedef struct search {
    app_context *app;
    json_t *found; /* by key */
    int code;
    sl_error *err;
} search;

/* Goes on after an object that is not read yet, so that all the reads start in one pass. */
static void add_found(search *self, const app_resource *resource)
{
    json_t *object = NULL;
    int r = app_live_object(self->app, resource, &object, self->err);
    if (r < 0 && (self->code == 0 || r != -EINPROGRESS))
        self->code = r;
    sl_json_set(self->found, resource->key, object);
}

int app_live_look_up(app_context *app, sl_sources sources, const json_t *lookups,
                     const json_t *manifests, json_t **ret, sl_error *err)
{
    sl_pass *pass = app->pass;
    search self = {app, sl_pack(pass, "{}"), .err = err};
    SL_JSON_EACH (manifest, manifests) {
        if (!sl_json_find(lookups, "kind", sl_json_str(manifest, "kind")))
            continue;
        const app_resource *resource = app_live_resource(app, manifest);
        if (app_live_is_looked_up(lookups, resource) &&
            (app_resource_is_ours(app, resource) ||
             is_taken_over(app, sources, manifest, resource)))
            add_found(&self, resource);
    }
    SL_JSON_EACH (entry, sl_json_at(pass->self->json, "status", "resources")) {
        app_identity id = app_entry_identity(pass->arena, entry);
        const app_resource *resource = asks_for(lookups, id) ? find_allowed(app, id) : NULL;
        if (resource && app_resource_is_ours(app, resource))
            add_found(&self, resource);
    }
    if (app_view_incomplete(app))
        return -EINPROGRESS;

    sl_strings keys = {0};
    for (void *at = json_object_iter(self.found); at; at = json_object_iter_next(self.found, at))
        *SL_PUSH(pass->arena, keys) = json_object_iter_key(at);
    sl_sort(keys);
    *ret = sl_pack(pass, "[]");
    SL_EACH (key, keys)
        json_array_append(*ret, json_object_get(self.found, *key));
    return self.code;
}
