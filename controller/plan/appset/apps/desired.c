#include "plan/appset/apps/desired.h"

#include <stdio.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/generate/render.h"
#include "plan/source/operation.h"
#include "plan/source/remotes.h"

static bool is_controllers_annotation(const char *key)
{
    return sl_skip_prefix(key, "sluice.dev/") ||
           sl_one_of(key, SL_STRINGS(SL_REFRESH_ANNOTATION, SL_ARGOCD "hydrate",
                                     "notified.notifications.argoproj.io"));
}

static void keep_live_metadata(const appset_spec *spec, const json_t *live, json_t *metadata)
{
    const char *key;
    json_t *value, *labels = sl_json_at(live, "metadata", "labels");
    json_object_foreach (labels, key, value)
        if (sl_contains(spec->preserved_labels, key))
            json_object_set(sl_json_ensure(metadata, "labels"), key, value);

    json_t *annotations = sl_json_at(live, "metadata", "annotations");
    json_object_foreach (annotations, key, value)
        if (sl_contains(spec->preserved_annotations, key) || is_controllers_annotation(key))
            json_object_set(sl_json_ensure(metadata, "annotations"), key, value);
}

static void keep_hook_finalizers(const json_t *live, json_t *wanted)
{
    SL_JSON_EACH (finalizer, sl_json_at(live, "metadata", "finalizers")) {
        const char *name = json_string_value(finalizer);
        if (sl_skip_prefix(name, SL_PRE_DELETE_FINALIZER) ||
            sl_skip_prefix(name, SL_POST_DELETE_FINALIZER))
            appset_add_finalizer(wanted, finalizer);
    }
}

static void keep_ignored(const appset_spec *spec, const json_t *live, json_t *wanted)
{
    SL_EACH (ignore, spec->ignores) {
        if (!sl_empty(ignore->name) && !sl_equal(ignore->name, sl_name(live)))
            continue;
        SL_EACH (paths, ignore->paths) {
            json_auto_t *without = json_deep_copy(live);
            sl_field_paths_remove(*paths, without);
            bool live_has_none = json_equal(without, live);
            if (live_has_none)
                sl_field_paths_remove(*paths, wanted);
            else
                sl_field_paths_copy(*paths, live, wanted);
        }
    }
}

void appset_hold_automation(json_t *spec)
{
    json_t *automated = sl_json_at(spec, "syncPolicy", "automated");
    if (automated)
        json_object_set_new(automated, "enabled", json_false());
}

json_t *appset_desired_manifest(sl_pass *pass, const appset_spec *spec, const char *generated_json,
                                sl_object *live_object)
{
    json_t *live = live_object ? sl_parsed(pass, live_object) : NULL;
    json_t *wanted =
        live && !spec->may_update
            ? sl_pack(pass, "{s:o, s:o?}", "metadata", json_deep_copy(sl_json_at(live, "metadata")),
                      "spec", json_deep_copy(sl_json_at(live, "spec")))
            : sl_keep(pass, sl_json_load_stored(generated_json));
    if (live && spec->may_update) {
        keep_live_metadata(spec, live, sl_json_ensure(wanted, "metadata"));
        keep_hook_finalizers(live, wanted);
        keep_ignored(spec, live, wanted);
    }
    if (pass->settings->instance_id)
        sl_json_set_str(sl_json_ensure(wanted, "metadata", "labels"), SL_INSTANCE_ID_LABEL,
                        pass->settings->instance_id);
    json_t *application_spec = sl_json_ensure(wanted, "spec");
    if (spec->strategy.staging == APPSET_STAGES_SYNCS)
        appset_hold_automation(application_spec);
    return wanted;
}

static uint64_t hash_of_metadata(sl_pass *pass, const json_t *application)
{
    json_t *ours = sl_pack(pass, "{}"), *metadata = sl_json_at(application, "metadata");
    sl_json_set(ours, "labels", sl_json_at(metadata, "labels"));
    sl_json_set(ours, "annotations", sl_json_at(metadata, "annotations"));
    sl_strings finalizers = {0};
    SL_JSON_EACH (finalizer, sl_json_at(metadata, "finalizers"))
        *SL_PUSH(pass->arena, finalizers) = sl_or(json_string_value(finalizer), "");
    sl_sort(finalizers);
    sl_json_set_str(ours, "finalizers", sl_join(pass->arena, finalizers, " "));
    return appset_hash(ours);
}

static uint64_t hash_of_origin(sl_pass *pass, json_t *spec)
{
    json_t *origin = sl_pack(pass, "[O?]", sl_json_at(spec, "project"));
    sl_field *field = sl_field_root(pass->arena, spec);
    sl_sources sources = sl_sources_parse(field);
    SL_EACH (source, sources)
        json_array_append_new(origin, json_pack("[s?, s?, s?, i]", source->url, source->chart,
                                                source->target_revision,
                                                sl_remotes_scope_of(pass->arena, source)));
    json_array_append_new(origin, json_pack("s?", field->error));
    return appset_hash(origin);
}

static const char *error_of(sl_pass *pass, const json_t *live, const json_t *wanted)
{
    const json_t *owner = sl_controller_of(live);
    if (owner && !sl_equal(sl_json_str(owner, "uid"), pass->self->uid))
        return sl_sprintf(pass, "Application %s belongs to %s %s", sl_name(live),
                          sl_or(sl_json_str(owner, "kind"), "?"),
                          sl_or(sl_json_str(owner, "name"), "?"));
    return appset_application_error(pass->arena, wanted);
}

appset_desired appset_desired_of(sl_pass *pass, const appset_spec *set_spec,
                                 const char *generated_json, sl_object *live_object)
{
    const appset_strategy *strategy = &set_spec->strategy;
    json_t *wanted = appset_desired_manifest(pass, set_spec, generated_json, live_object);
    json_t *spec = sl_json_at(wanted, "spec");
    const json_t *labels = sl_json_at(wanted, "metadata", "labels");
    const json_t *generated =
        sl_json_at(sl_keep(pass, sl_json_load_stored(generated_json)), "spec");
    const json_t *live = live_object ? live_object->json : NULL;

    appset_desired desired = {
        .wave = appset_wave_of(strategy, labels, 0),
        .spec = appset_hash_spec(spec),
        .sources = appset_hash_sources(spec),
        .origin = hash_of_origin(pass, spec),
        .metadata_differs = !sl_controller_of(live) ||
                            hash_of_metadata(pass, wanted) != hash_of_metadata(pass, live),
        .follows_moving_revision = strategy->staging == APPSET_STAGES_SPECS &&
                                   appset_follows_moving_revision(pass->arena, spec),
        .heals = sl_sync_is_automated(generated) &&
                 sl_json_bool(generated, "syncPolicy", "automated", "selfHeal"),
    };
    desired.in_two_waves = desired.wave != APPSET_NO_WAVE &&
                           appset_wave_of(strategy, labels, desired.wave + 1) != APPSET_NO_WAVE;
    const char *error =
        sl_arena_clip(pass->arena, error_of(pass, live, wanted), sizeof desired.error - 1);
    snprintf(desired.error, sizeof desired.error, "%s", error);
    return desired;
}
