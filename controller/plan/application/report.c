#include "plan/application/report.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/pod_cause.h"
#include "plan/application/compare.h"
#include "plan/application/last_sync.h"
#include "plan/application/render/key.h"
#include "plan/application/repair.h"

#define MAX_HEALTH_BYTES 768
#define MAX_NAMED 5

const char *app_name_some(sl_pass *pass, sl_strings names, const char *what)
{
    return names.count
               ? sl_sprintf(pass, "%s: %s", what, sl_join_some(pass->arena, names, MAX_NAMED))
               : NULL;
}

static json_t *health_entry(sl_pass *pass, app_health health)
{
    const char *message = health.status > APP_HEALTHY && !sl_empty(health.message)
                              ? sl_arena_clip(pass->arena, health.message, MAX_HEALTH_BYTES)
                              : NULL;
    json_t *entry =
        sl_pack(pass, "{s:s*, s:s*}", "status", app_health_name(health.status), "message", message);
    sl_json_set_time(entry, "lastTransitionTime", health.since_ms);
    return entry;
}

void app_report_health(app_context *app, app_health health)
{
    const json_t *old = sl_json_at(app->pass->self->json, "status", "health");
    json_t *entry = health_entry(app->pass, health);
    if (sl_equal(sl_json_str(old, "status"), app_health_name(health.status)))
        sl_json_set(entry, "lastTransitionTime", sl_json_at(old, "lastTransitionTime"));
    else
        sl_json_set_time(entry, "lastTransitionTime", app->pass->now_ms);
    sl_json_set(app->status, "health", entry);
}

static void report_sync(app_context *app, const char *status, sl_revisions revisions)
{
    json_t *spec = sl_json_at(app->next, "spec");
    json_t *sync = sl_pack(app->pass, "{s:s, s:{s:O*}}", "status", status, "comparedTo",
                           "destination", sl_json_at(spec, "destination"));
    sl_sources_write(sl_json_at(sync, "comparedTo"), app->spec.sources);
    sl_revisions_write(sync, app->spec.sources, revisions);
    sl_json_set(app->status, "sync", sync);
}

void app_report_unknown(app_context *app, const char *condition, const char *cause)
{
    report_sync(app, "Unknown", (sl_revisions){0});
    app_report_health(app, (app_health){APP_HEALTH_UNKNOWN, cause});
    app_condition(app, condition, cause);
    app_condition(app, "DriftWarning", NULL);
}

/* ---- Health. */

/* Jobs and pods are removed when they have run their course. */
static bool should_exist(const app_item *item, bool desired_known)
{
    return item->synced && (item->desired || !desired_known) &&
           !sl_one_of(item->resource->id.kind, SL_STRINGS("Job", "Pod"));
}

typedef struct checkup {
    app_health worst;
    size_t present, absent;
} checkup;

static void check_health(app_context *app, const app_item *item, bool desired_known, json_t *entry,
                         checkup *all)
{
    const app_resource *resource = item->resource;
    app_health health = app_resource_health(app, resource);
    sl_json_set(entry, "health", health_entry(app->pass, health));
    if (item->role.hook || item->role.ignore_health)
        return;

    *(resource->live ? &all->present : &all->absent) += 1;
    bool tells_more = health.status == all->worst.status && sl_has_cause(health.message) &&
                      !sl_has_cause(all->worst.message);
    if ((health.status <= all->worst.status && !tells_more) ||
        (!resource->live && !should_exist(item, desired_known)))
        return;
    all->worst = (app_health){health.status,
                              sl_sprintf(app->pass, "%s: %s", resource->title,
                                         sl_or(health.message, app_health_name(health.status)))};
}

/* ---- Sync status. */

typedef struct survey {
    app_findings findings;
    sl_strings extraneous, shared, unknown_fields;
    bool tried; /* the last operation synced the desired target */
    size_t differing;
    const char *error;
} survey;

static const char *compare_desired(app_context *app, const app_item *item, survey *all)
{
    const char *tracker = app_resource_tracker(app, item->resource), *error = NULL;
    if (tracker && !sl_equal(tracker, app->instance))
        *SL_PUSH(app->pass->arena, all->shared) =
            sl_sprintf(app->pass, "%s (%s)", item->resource->title, tracker);

    if (all->tried && item->synced && app_job_has_expired(item->desired))
        return "Synced";
    app_match match = app_compare(app, item->desired, &error);
    const char *unknown = app_compare_notes(app, item->resource).unknown_fields;
    if (unknown && match == APP_MATCH_SAME)
        *SL_PUSH(app->pass->arena, all->unknown_fields) =
            sl_sprintf(app->pass, "%s (%s)", item->resource->title, unknown);
    all->findings.answered &= match != APP_MATCH_PENDING;
    all->findings.past_repair +=
        match == APP_MATCH_DIFFERENT && app_repairs_are_over(app, item->resource);
    if (error && !all->error)
        all->error = sl_sprintf(app->pass, "%s: %s", item->resource->title, error);
    all->findings.complete &= match == APP_MATCH_SAME || match == APP_MATCH_DIFFERENT;
    all->findings.to_apply += match == APP_MATCH_DIFFERENT;
    all->differing += match == APP_MATCH_DIFFERENT;
    return match == APP_MATCH_SAME        ? "Synced"
           : match == APP_MATCH_DIFFERENT ? "OutOfSync"
                                          : "Unknown";
}

static const char *compare_extraneous(app_context *app, const app_item *item, survey *all)
{
    if (item->role.ignore_extraneous)
        return NULL;
    all->differing++;
    if (sl_being_deleted(item->resource->live))
        return "OutOfSync";
    bool allowed = item->role.options.to_prune != APP_CONSENT_REFUSED;
    all->findings.to_prune += allowed;
    if (!allowed || !app->spec.prune)
        *SL_PUSH(app->pass->arena, all->extraneous) = item->resource->title;
    return "OutOfSync";
}

static void compare_item(app_context *app, app_desired desired, const app_item *item, json_t *entry,
                         survey *all)
{
    const char *status = NULL;
    bool extraneous = false;
    if (item->role.hook) {
        sl_json_set_bool(entry, "hook", true);
    } else if (!desired.target) {
        status = desired.error ? "Unknown" : sl_json_str(item->recorded, "status");
        extraneous = !desired.error && sl_json_bool(item->recorded, "requiresPruning");
    } else if (item->desired) {
        status = compare_desired(app, item, all);
    } else if (app_item_is_prunable(app, item)) {
        status = compare_extraneous(app, item, all);
        extraneous = true;
    }
    sl_json_set_str(entry, "status", status);
    sl_json_set_bool(entry, "requiresPruning", extraneous);
    sl_json_set_int(entry, "syncWave",
                    desired.target ? item->role.wave : sl_json_int(item->recorded, "syncWave"));
}

/* The namespace is not among the resources, so its metadata is compared with the last sync's
 * result. */
static bool namespace_is_behind(const app_context *app)
{
    const json_t *result = sl_json_at(app->status, "operationState", "syncResult");
    return app->spec.namespace_metadata &&
           !sl_json_equal(app->spec.namespace_metadata,
                          sl_json_at(result, "managedNamespaceMetadata"));
}

static void report_survey(app_context *app, app_desired desired, survey *all)
{
    sl_pass *pass = app->pass;
    bool behind =
        namespace_is_behind(app) || (desired.target && app_hooks_are_new(app, desired.target));
    all->findings.to_apply += behind;
    all->differing += behind;
    report_sync(app,
                all->error       ? "Unknown"
                : all->differing ? "OutOfSync"
                                 : "Synced",
                desired.revisions);

    app_condition(app, "ComparisonError", all->error);
    app_condition(app, "PruneWarning",
                  app_name_some(pass, all->extraneous, "no longer in the source, and not pruned"));
    app_condition(app, "SharedResourceWarning",
                  app_name_some(pass, all->shared, "also in another Application"));
    app_condition(
        app, "UnknownFieldWarning",
        app_name_some(pass, all->unknown_fields, "the server drops fields that it does not know"));
    app_condition(app, "ExcludedResourceWarning",
                  desired.target
                      ? app_name_some(pass, desired.target->excluded, "left out by argocd-cm")
                      : NULL);
    const char *repeated = desired.target ? desired.target->repeated : NULL;
    app_condition(app, "RepeatedResourceWarning",
                  repeated ? sl_sprintf(pass, "%s is rendered twice; the last counts", repeated)
                           : NULL);
}

/* An entry is dropped only once it is certain that there is nothing to prune or to wait for. */
static bool is_listed(const app_context *app, const app_item *item, bool desired_known)
{
    if (item->role.hook || sl_json_bool(item->recorded, "hook"))
        return item->role.hook && app_resource_is_ours(app, item->resource);
    return item->desired || item->syncing || app_resource_is_ours(app, item->resource) ||
           (item->recorded && !desired_known);
}

static void withdraw_synced(app_context *app, const app_target *syncing)
{
    json_t *sync = sl_json_at(app->status, "sync");
    if (!sl_equal(sl_json_str(sync, "status"), "Synced") ||
        sl_json_bool(app->status, "operationState", "operation", "sync", "dryRun") ||
        app_render_key_asks_for(app_render_key_in_sync(app),
                                app_render_key_of(app, syncing->sources, syncing->revisions)))
        return;
    sl_json_set_str(sync, "status", "Unknown");
    SL_JSON_EACH (entry, sl_json_at(app->status, "resources"))
        if (sl_json_at(entry, "status"))
            sl_json_set_str(entry, "status", "Unknown");
}

app_findings app_report(app_context *app, app_desired desired, const app_target *syncing,
                        app_inventory inventory)
{
    sl_pass *pass = app->pass;
    json_t *entries = sl_pack(pass, "[]"), *keys = sl_pack(pass, "{}");
    survey all = {.findings = {.answered = desired.target, .complete = desired.target},
                  .tried = desired.target && app_last_sync_tried(app, desired.target),
                  .error = desired.error};
    checkup health = {.worst = {APP_HEALTHY}};
    SL_EACH (item, inventory) {
        if (!is_listed(app, item, desired.target))
            continue;
        json_t *entry = app_resource_entry(pass, item->resource);
        compare_item(app, desired, item, entry, &all);
        check_health(app, item, desired.target, entry, &health);
        json_array_append(entries, entry);
        json_object_set(keys, item->resource->key, entry);
    }
    if (app_view_incomplete(app))
        return (app_findings){0};
    app_compare_retain(app, keys);
    app_health_conclude(app);
    sl_json_set(app->status, "resources", entries);

    if (health.present == 0 && health.absent > 0)
        health.worst = (app_health){APP_MISSING, "none of its objects exists"};
    else if (health.present == 0 && !desired.target)
        health.worst = (app_health){APP_HEALTH_UNKNOWN, desired.error};
    /* Health is not reported until an object, the target or an error is known. */
    if (health.present + health.absent > 0 || desired.target || desired.error)
        app_report_health(app, health.worst);
    if (desired.target || desired.error)
        report_survey(app, desired, &all);
    else if (syncing)
        withdraw_synced(app, syncing);
    return all.findings;
}
