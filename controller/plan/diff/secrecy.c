/* The new side of a diff is one render, so its unsteady lines can be found. The live side may be of
 * any version, even one that nothing records any more. So there, in doubt, a line is shown only if
 * some known render has it as a steady one. */
#include "plan/diff/secrecy.h"

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "plan/application/render/live.h"
#include "plan/source/operation.h"

static bool is_secret(const app_resource *resource)
{
    return sl_skip_prefix(resource->key, "/Secret:");
}

/* ---- The versions that may be live. */

/* Takes the result of loading `target`. Returns whether the version is still awaited. */
static bool add_version(app_context *app, diff_secrecy *secrecy, int loaded,
                        const app_target *target)
{
    if (loaded < 0)
        return loaded == -EINPROGRESS;
    app_render_contrast contrast;
    sl_error why;
    int r = app_render_contrast_of(app, target->sources, target->revisions, &contrast, &why);
    const json_t *other = r < 0 ? sl_pack(app->pass, "[]") : contrast.without_lookups;
    *SL_PUSH(app->pass->arena, secrecy->versions) = (diff_live_version){*target, other};
    secrecy->has_charts |= other != NULL;
    return r == -EINPROGRESS;
}

/* A repair applies all that differs, though it names its objects. */
static bool has_applied_all(const json_t *state)
{
    const json_t *operation = sl_json_at(state, "operation");
    return sl_equal(sl_json_str(state, "phase"), "Succeeded") &&
           (sl_operation_is_whole(operation) || app_operation_repairs(operation));
}

/* What the status calls Synced, in the form of an entry of its history; or NULL. */
static json_t *version_in_sync(const app_context *app)
{
    json_t *sync = sl_json_at(app->status, "sync");
    if (!sl_equal(sl_json_str(sync, "status"), "Synced"))
        return NULL;
    json_t *record = sl_keep(app->pass, json_copy(sync));
    json_object_update(record, sl_json_at(sync, "comparedTo"));
    return record;
}

/* Returns whether any is still awaited. */
static bool find_versions(app_context *app, diff_secrecy *secrecy)
{
    app_target target;
    sl_error why;
    bool waiting = add_version(app, secrecy, app_target_load_synced(app, &target, &why), &target);
    secrecy->settled = has_applied_all(sl_json_at(app->status, "operationState")) &&
                       !app->spec.options.respect_ignored &&
                       (waiting || secrecy->versions.count > 0);
    json_t *others[] = {sl_last_in_history(app->next), version_in_sync(app)};
    for (size_t i = 0; !secrecy->settled && i < SL_COUNT(others); i++)
        waiting |= add_version(
            app, secrecy, app_target_load_recorded(app, others[i], NULL, &target, &why), &target);
    return waiting;
}

int diff_secrecy_find(const app_attempt *attempt, diff_secrecy *ret, sl_error *err)
{
    app_context *app = attempt->app;
    const app_target *target = attempt->target;
    int code = app_render_contrast_of(app, target->sources, target->revisions, &ret->contrast, err);
    ret->has_charts = ret->contrast.without_lookups || app_render_any_is_stored(app);
    if (find_versions(app, ret) && code == 0)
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
    /* A Secret may have its new value while other objects still have the old one. */
    SL_EACH (version, ret->versions)
        SL_EACH (manifest, version->target.manifests)
            if (is_secret(manifest->resource))
                json_array_append(objects, manifest->object);
    ret->secrets = diff_secret_forms(app->pass->arena, objects);
    return code;
}

/* ---- One object. */

static void remove_all(json_t *set, json_t *others)
{
    for (void *at = json_object_iter(others); at; at = json_object_iter_next(others, at))
        json_object_del(set, json_object_iter_key(at));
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
    remove_all(ours, theirs);
    return ours;
}

/* Whether all that a chart has put into the live object is in the settled version's manifest. */
static bool is_settled(const app_context *app, const diff_secrecy *secrecy,
                       const app_resource *resource)
{
    return secrecy->settled && app_target_find(&secrecy->versions.items[0].target, resource->key) &&
           (app_resource_is_ours(app, resource) || app_resource_is_crd(resource));
}

/* Numbers and images are left out: no chart keeps a password in one, and a diff needs them most. */
static void collect_texts(sl_arena *arena, const json_t *value, json_t *lines)
{
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member)
        if (!sl_equal(key, "image") || !sl_json_at(value, "name"))
            collect_texts(arena, member, lines);
    SL_JSON_EACH (element, value)
        collect_texts(arena, element, lines);
    if (json_is_string(value))
        diff_collect_lines(arena, value, lines);
}

/* The live lines of the fields that are in none of the known manifests of their object. */
static json_t *unknown_live_lines(sl_pass *pass, diff_fields fields, const json_t *manifests)
{
    json_t *live = sl_pack(pass, "{}"), *known = sl_pack(pass, "{}");
    SL_EACH (field, fields)
        if (!sl_ends_with(field->path, "].image") && !sl_ends_with(field->path, " (order)"))
            collect_texts(pass->arena, field->from, live);
    diff_collect_lines(pass->arena, manifests, known);
    remove_all(live, known);
    return live;
}

diff_mask diff_mask_for(const app_context *app, const diff_secrecy *secrecy,
                        const app_manifest *manifest, diff_fields fields)
{
    const app_resource *resource = manifest->resource;
    diff_mask mask = {is_secret(resource), secrecy->secrets};
    /* The Namespace of CreateNamespace=true is in no render. */
    if (!sl_annotation(manifest->object, SL_TRACKING_ANNOTATION) && !app_resource_is_crd(resource))
        return mask;

    json_t *unsteady = sl_pack(app->pass, "{}");
    json_t *manifests = sl_pack(app->pass, "[O]", manifest->object);
    SL_EACH (version, secrecy->versions) {
        const app_manifest *earlier = app_target_find(&version->target, resource->key);
        if (!earlier)
            continue;
        json_array_append(manifests, earlier->object);
        json_object_update(unsteady, lines_missing_from(app, earlier, version->without_lookups));
    }
    /* Where a render has an unsteady line, the live object may have another in its place. */
    bool is_of_chart = secrecy->has_charts || sl_annotation(resource->live, SL_HELM_RELEASE_NAME);
    if (is_of_chart && (!is_settled(app, secrecy, resource) || json_object_size(unsteady) > 0))
        json_object_update(unsteady, unknown_live_lines(app->pass, fields, manifests));

    json_t *random = lines_missing_from(app, manifest, secrecy->contrast.twin);
    json_object_update(unsteady, random);
    json_object_update(unsteady,
                       lines_missing_from(app, manifest, secrecy->contrast.without_lookups));
    mask.unsteady = unsteady;
    mask.random = random;
    return mask;
}
