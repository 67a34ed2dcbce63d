#include "plan/application/report.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "plan/application/compare.h"
#include "plan/source/operation.h"

#define MAX_HEALTH_BYTES 768
#define MAX_NAMED 5

/* NULL for none. */
static const char *name_some(sl_pass *pass, sl_strings names, const char *what)
{
    return names.count ? sl_text(pass, "%s: %s", what, sl_join_some(pass->arena, names, MAX_NAMED))
                       : NULL;
}

static json_t *health_entry(sl_pass *pass, sl_health health)
{
    const char *message = health.status > SL_HEALTHY && !sl_empty(health.message)
                              ? sl_arena_clip(pass->arena, health.message, MAX_HEALTH_BYTES)
                              : NULL;
    return sl_pack(pass, "{s:s*, s:s*}", "status", sl_health_name(health.status), "message",
                   message);
}

void sl_app_report_health(sl_app *app, sl_health health)
{
    const json_t *old = sl_json_at(app->pass->self->json, "status", "health");
    json_t *entry = health_entry(app->pass, health);
    if (sl_equal(sl_json_str(old, "status"), sl_health_name(health.status)))
        sl_json_set(entry, "lastTransitionTime", sl_json_at(old, "lastTransitionTime"));
    else
        sl_json_set_time(entry, "lastTransitionTime", app->pass->now_ms);
    sl_json_set(app->status, "health", entry);
}

static void report_sync(sl_app *app, const char *status, sl_revisions revisions)
{
    json_t *spec = sl_json_at(app->next, "spec");
    json_t *sync = sl_pack(app->pass, "{s:s, s:{s:O*}}", "status", status, "comparedTo",
                           "destination", sl_json_at(spec, "destination"));
    sl_sources_write(sl_json_at(sync, "comparedTo"), app->spec.sources);
    sl_revisions_write(sync, app->spec.sources, revisions);
    sl_json_set(app->status, "sync", sync);
}

void sl_app_report_unknown(sl_app *app, const char *condition, const char *cause)
{
    report_sync(app, "Unknown", (sl_revisions){0});
    sl_app_report_health(app, (sl_health){SL_HEALTH_UNKNOWN, cause});
    sl_app_condition(app, condition, cause);
    sl_app_condition(app, "DriftWarning", NULL);
}

/* ---- Health. */

/* Jobs and pods are removed when they have run their course. */
static bool should_exist(const sl_item *item, bool desire_known)
{
    return item->synced && (item->desired || !desire_known) &&
           !sl_one_of(item->resource->id.kind, SL_STRINGS("Job", "Pod"));
}

typedef struct checkup {
    sl_health worst;
    size_t present, absent;
} checkup;

static void check_health(sl_app *app, const sl_item *item, bool desire_known, json_t *entry,
                         checkup *all)
{
    const sl_resource *resource = item->resource;
    sl_health health = sl_resource_health(app, resource);
    sl_json_set(entry, "health", health_entry(app->pass, health));
    if (item->role.hook || item->role.ignore_health)
        return;

    *(resource->live ? &all->present : &all->absent) += 1;
    if (health.status <= all->worst.status ||
        (!resource->live && !should_exist(item, desire_known)))
        return;
    all->worst =
        (sl_health){health.status, sl_text(app->pass, "%s: %s", resource->title,
                                           sl_or(health.message, sl_health_name(health.status)))};
}

/* ---- Sync status. */

typedef struct survey {
    sl_findings findings;
    sl_strings extraneous, shared;
    size_t differing;
    const char *error;
} survey;

static const char *compare_desired(sl_app *app, const sl_item *item, survey *all)
{
    const char *tracker = sl_resource_tracker(app, item->resource), *error = NULL;
    if (tracker && !sl_equal(tracker, app->instance))
        *SL_PUSH(app->pass->arena, all->shared) =
            sl_text(app->pass, "%s (%s)", item->resource->title, tracker);

    sl_match match = sl_compare(app, item->desired, &error);
    if (error && !all->error)
        all->error = sl_text(app->pass, "%s: %s", item->resource->title, error);
    all->findings.complete &= match == SL_MATCH_SAME || match == SL_MATCH_DIFFERENT;
    all->findings.to_apply += match == SL_MATCH_DIFFERENT;
    all->differing += match == SL_MATCH_DIFFERENT;
    return match == SL_MATCH_SAME        ? "Synced"
           : match == SL_MATCH_DIFFERENT ? "OutOfSync"
                                         : "Unknown";
}

static const char *compare_extraneous(sl_app *app, const sl_item *item, survey *all)
{
    if (item->role.ignore_extraneous)
        return NULL;
    all->differing++;
    if (sl_being_deleted(item->resource->live))
        return "OutOfSync";
    bool allowed = item->role.options.to_prune != SL_CONSENT_REFUSED;
    all->findings.to_prune += allowed;
    if (!allowed || !app->spec.prune)
        *SL_PUSH(app->pass->arena, all->extraneous) = item->resource->title;
    return "OutOfSync";
}

static void compare_item(sl_app *app, sl_desire desire, const sl_item *item, json_t *entry,
                         survey *all)
{
    const char *status = NULL;
    bool extraneous = false;
    if (item->role.hook) {
        sl_json_set_bool(entry, "hook", true);
    } else if (!desire.target) {
        status = desire.error ? "Unknown" : sl_json_str(item->recorded, "status");
        extraneous = !desire.error && sl_json_bool(item->recorded, "requiresPruning");
    } else if (item->desired) {
        status = compare_desired(app, item, all);
    } else if (sl_item_is_prunable(app, item)) {
        status = compare_extraneous(app, item, all);
        extraneous = true;
    }
    sl_json_set_str(entry, "status", status);
    sl_json_set_bool(entry, "requiresPruning", extraneous);
    sl_json_set_int(entry, "syncWave",
                    desire.target ? item->role.wave : sl_json_int(item->recorded, "syncWave"));
}

/* The namespace is not among the resources, so a change to its metadata is seen by the record. */
static bool namespace_is_behind(const sl_app *app)
{
    const json_t *result = sl_json_at(app->status, "operationState", "syncResult");
    return app->spec.namespace_metadata &&
           !sl_json_equal(app->spec.namespace_metadata,
                          sl_json_at(result, "managedNamespaceMetadata"));
}

static void report_survey(sl_app *app, sl_desire desire, survey *all)
{
    sl_pass *pass = app->pass;
    all->findings.to_apply += namespace_is_behind(app);
    all->differing += namespace_is_behind(app);
    report_sync(app,
                all->error       ? "Unknown"
                : all->differing ? "OutOfSync"
                                 : "Synced",
                desire.revisions);

    sl_app_condition(app, "ComparisonError", all->error);
    sl_app_condition(app, "PruneWarning",
                     name_some(pass, all->extraneous, "no longer in the source, and not pruned"));
    sl_app_condition(app, "SharedResourceWarning",
                     name_some(pass, all->shared, "also in another Application"));
    const char *repeated = desire.target ? desire.target->repeated : NULL;
    sl_app_condition(app, "RepeatedResourceWarning",
                     repeated ? sl_text(pass, "%s is rendered twice; the last counts", repeated)
                              : NULL);
}

/* An entry is dropped only once it is certain that there is nothing to prune or to wait for. */
static bool is_listed(const sl_app *app, const sl_item *item, bool desire_known)
{
    if (item->role.hook || sl_json_bool(item->recorded, "hook"))
        return item->role.hook && sl_resource_is_ours(app, item->resource);
    return item->desired || item->syncing || sl_resource_is_ours(app, item->resource) ||
           (item->recorded && !desire_known);
}

sl_findings sl_app_report(sl_app *app, sl_desire desire, sl_inventory inventory)
{
    sl_pass *pass = app->pass;
    json_t *entries = sl_pack(pass, "[]"), *keys = sl_pack(pass, "{}");
    survey all = {.findings.complete = desire.target, .error = desire.error};
    checkup health = {.worst = {SL_HEALTHY}};
    SL_EACH (item, inventory) {
        if (!is_listed(app, item, desire.target))
            continue;
        json_t *entry = sl_resource_entry(pass, item->resource);
        compare_item(app, desire, item, entry, &all);
        check_health(app, item, desire.target, entry, &health);
        json_array_append(entries, entry);
        json_object_set(keys, item->resource->key, entry);
    }
    if (sl_app_blind(app))
        return (sl_findings){0};
    sl_compare_retain(app, keys);
    sl_json_set(app->status, "resources", entries);

    if (health.present == 0 && health.absent > 0)
        health.worst = (sl_health){SL_MISSING, "none of its objects exists"};
    else if (health.present == 0 && !desire.target)
        health.worst = (sl_health){SL_HEALTH_UNKNOWN, desire.error};
    /* With nothing to go by yet, there is nothing to say. */
    if (health.present + health.absent > 0 || desire.target || desire.error)
        sl_app_report_health(app, health.worst);
    if (desire.target || desire.error)
        report_survey(app, desire, &all);
    return all.findings;
}

/* ---- Drift. */

static bool synced_everything(const sl_app *app)
{
    const json_t *state = sl_json_at(app->status, "operationState");
    return sl_equal(sl_json_str(state, "phase"), "Succeeded") &&
           sl_operation_is_whole(sl_json_at(state, "operation"));
}

void sl_app_report_drift(sl_app *app)
{
    sl_target synced = {0};
    int r = synced_everything(app) ? sl_target_load_synced(app, &synced, NULL) : -ENOENT;
    if (r == -EINPROGRESS)
        return;

    sl_strings drifted = {0};
    SL_EACH (manifest, synced.manifests) {
        const char *error = NULL;
        if (!manifest->role.hook && sl_compare(app, manifest, &error) == SL_MATCH_DIFFERENT)
            *SL_PUSH(app->pass->arena, drifted) = manifest->resource->title;
    }
    sl_app_condition(app, "DriftWarning",
                     name_some(app->pass, drifted, "changed or deleted since the last sync"));
}
