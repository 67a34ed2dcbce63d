#include "plan/diff/secrecy.h"

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "plan/application/render/live.h"

static bool is_secret(const app_resource *resource)
{
    return sl_skip_prefix(resource->key, "/Secret:");
}

/* A last sync that cannot be loaded has no stored render, and so has looked nothing up. */
static int contrast_synced(app_context *app, diff_secrecy *secrecy)
{
    app_target *synced = SL_NEW(app->pass->arena, app_target, 1);
    sl_error why;
    int r = app_target_load_synced(app, synced, &why);
    if (r < 0 || !app_render_has_looked_up(app, synced->sources, synced->revisions))
        return r == -EINPROGRESS ? r : 0;
    secrecy->synced = synced;
    r = app_render_contrast_of(app, synced->sources, synced->revisions, &secrecy->synced_contrast,
                               &why);
    if (r < 0) /* all of its values are hidden */
        secrecy->synced_contrast.without_lookups = sl_pack(app->pass, "[]");
    return r == -EINPROGRESS ? r : 0;
}

int diff_secrecy_find(const app_attempt *attempt, diff_secrecy *ret, sl_error *err)
{
    app_context *app = attempt->app;
    const app_target *target = attempt->target;
    int code = app_render_contrast_of(app, target->sources, target->revisions, &ret->contrast, err);
    if (contrast_synced(app, ret) < 0 && code == 0)
        code = -EINPROGRESS;
    json_t *objects = sl_pack(app->pass, "[]");
    SL_EACH (task, attempt->tasks) {
        if (!is_secret(task->resource) || (code < 0 && code != -EINPROGRESS))
            continue;
        json_t *live = NULL;
        int r = app_live_object(app, task->resource, &live, err);
        code = r < 0 ? r : code;
        json_array_append(objects, live);
        json_array_append(objects, task->manifest ? task->manifest->object : NULL);
    }
    ret->secrets = diff_secret_forms(app->pass->arena, objects);
    return code;
}

static void collect_rendered(sl_arena *arena, const json_t *object, json_t *lines)
{
    diff_collect_lines(arena, object, lines);
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(object, "stringData"), key, value) {
        char *encoded =
            sl_base64_encode(sl_or(json_string_value(value), ""), json_string_length(value));
        json_object_set_new(lines, sl_arena_own(arena, encoded), json_true());
    }
}

/* The manifest's lines that the same object lacks in another render. An object whose name is not
 * steady is held against all of its kind. NULL if there is no other render. */
static json_t *lines_missing_from(const app_context *app, const app_manifest *manifest,
                                  const json_t *render)
{
    sl_arena *arena = app->pass->arena;
    const json_t *object = manifest->object;
    if (!render)
        return NULL;
    json_t *theirs = sl_pack(app->pass, "{}"), *ours = sl_pack(app->pass, "{}");
    for (int by_name = 1; by_name >= 0 && json_object_size(theirs) == 0; by_name--)
        SL_JSON_EACH (other, render)
            if (sl_equal(sl_json_str(other, "kind"), sl_json_str(object, "kind")) &&
                (!by_name || sl_equal(sl_name(other), sl_name(object))))
                collect_rendered(arena, other, theirs);
    /* Sluice has added these since. */
    diff_collect_lines(arena,
                       sl_pack(app->pass, "[s?, s?, s]", sl_namespace(object),
                               sl_annotation(object, SL_TRACKING_ANNOTATION), app->instance),
                       theirs);

    diff_collect_lines(arena, object, ours);
    for (void *at = json_object_iter(theirs); at; at = json_object_iter_next(theirs, at))
        json_object_del(ours, json_object_iter_key(at));
    return ours;
}

diff_mask diff_mask_for(const app_context *app, const diff_secrecy *secrecy,
                        const app_manifest *manifest)
{
    /* The Namespace of CreateNamespace=true is in no render. */
    bool rendered = sl_annotation(manifest->object, SL_TRACKING_ANNOTATION) ||
                    app_resource_is_crd(manifest->resource);
    app_render_contrast other = rendered ? secrecy->contrast : (app_render_contrast){0};
    json_t *unsteady = sl_pack(app->pass, "{}"),
           *random = lines_missing_from(app, manifest, other.twin);
    json_object_update(unsteady, random);
    json_object_update(unsteady, lines_missing_from(app, manifest, other.without_lookups));
    const app_manifest *synced =
        secrecy->synced ? app_target_find(secrecy->synced, manifest->resource->key) : NULL;
    if (synced)
        json_object_update(
            unsteady, lines_missing_from(app, synced, secrecy->synced_contrast.without_lookups));
    return (diff_mask){is_secret(manifest->resource), secrecy->secrets, unsteady, random};
}
