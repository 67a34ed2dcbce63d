#include "plan/application/automated.h"

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/rollback.h"
#include "domain/window.h"
#include "pass/command.h"
#include "plan/application/canaries.h"
#include "plan/application/last_sync.h"
#include "plan/application/operation.h"
#include "plan/application/repair.h"
#include "plan/application/rollback.h"
#include "plan/source/operation.h"

/* An `info` item: a digest of what an automated sync depends on besides its revisions. */
#define SETTINGS_INFO "sluice.dev/settings"
/* Repairs slow down when they come one after another, as in a fight with another controller. */
#define FIRST_HEAL_WAIT_MS SL_SECOND
#define LONGEST_HEAL_WAIT_MS (5 * SL_MINUTE)

static json_t *operation_for(app_context *app, const app_target *target)
{
    sl_pass *pass = app->pass;
    json_t *operation =
        app_operation_new(pass, sl_pack(pass, "{s:b}", "automated", true), app->spec.prune);
    json_object_update_missing(operation,
                               sl_pack(pass, "{s:{s:i}}", "retry", "limit", SL_AUTOMATED_RETRIES));
    sl_operation_pin(operation, target->sources, target->revisions);

    const json_t *spec = sl_json_at(app->next, "spec");
    json_t *settings =
        sl_pack(pass, "[O?, O?, O?]", sl_json_at(spec, "destination"),
                sl_json_at(spec, "syncPolicy"), sl_json_at(spec, "ignoreDifferences"));
    sl_operation_set_info(operation, SETTINGS_INFO,
                          sl_sprintf(pass, "%.16s", sl_json_digest(settings).hex));
    return operation;
}

/* An operation that a person or Argo CD made has no settings, which is no difference. */
static bool has_tried(const app_context *app, const app_target *target, const json_t *wanted)
{
    const char *settings =
        sl_operation_info(sl_json_at(app->status, "operationState", "operation"), SETTINGS_INFO);
    return app_last_sync_tried(app, target) &&
           (!settings || sl_equal(settings, sl_operation_info(wanted, SETTINGS_INFO)));
}

/* An automated sync that is stuck on a bad revision must not hold up the revision that mends it.
 * But a running hook, such as a migration, is left to finish. */
static bool may_give_way(const app_context *app, const json_t *state)
{
    const json_t *stored = sl_json_at(app->pass->self->json, "operation");
    SL_JSON_EACH (result, sl_json_at(state, "syncResult", "resources"))
        if (sl_json_at(result, "hookType") && sl_equal(sl_json_str(result, "hookPhase"), "Running"))
            return false;
    return sl_operation_info(stored, SETTINGS_INFO) && !app->busy;
}

static bool heal_is_due(app_context *app, const json_t *state, json_t *operation)
{
    int64_t last_ms = sl_json_time(state, "finishedAt");
    int64_t heals = sl_json_int(state, "operation", "sync", "autoHealAttemptsCount");
    if (app->pass->now_ms - last_ms > APP_CALM_MS)
        heals = 0;
    sl_json_set_int(sl_json_at(operation, "sync"), "autoHealAttemptsCount", heals + 1);
    return sl_wait_until(
        app->pass, last_ms + sl_backoff_ms(heals + 1, FIRST_HEAL_WAIT_MS, LONGEST_HEAL_WAIT_MS));
}

/* Whether the last operation was of the same sources, and failed before it had resolved them. */
static bool never_found_its_revision(const json_t *state, const json_t *operation)
{
    const json_t *earlier = sl_json_at(state, "operation", "sync"),
                 *wanted = sl_json_at(operation, "sync");
    return !sl_json_at(earlier, "revision") && !sl_json_at(earlier, "revisions") &&
           sl_json_equal(sl_json_at(earlier, "source"), sl_json_at(wanted, "source")) &&
           sl_json_equal(sl_json_at(earlier, "sources"), sl_json_at(wanted, "sources"));
}

/* A release that its set has aborted ends before it applies anything. It then counts as tried, so
 * it does not begin again. */
static void begin_release(app_context *app, json_t *operation)
{
    app_operation_begin(app, operation);
    if (app_abort_is_pending(app))
        sl_json_set_str(sl_json_at(app->status, "operationState"), "phase", "Terminating");
}

/* Begins a sync if one is due. Returns the message of the SyncError condition, or NULL. */
static const char *consider(app_context *app, const app_target *target, app_findings findings,
                            bool denied)
{
    const json_t *state = sl_json_at(app->status, "operationState");
    json_t *operation = operation_for(app, target);
    bool tried = has_tried(app, target, operation);
    if (sl_json_at(app->next, "operation")) {
        if (!tried && !denied && may_give_way(app, state))
            begin_release(app, operation);
        return NULL;
    }

    size_t to_apply = findings.to_apply - (tried ? findings.past_repair : 0);
    if (to_apply == 0 && (findings.to_prune == 0 || !app->spec.prune))
        return NULL;
    if (app_target_is_empty(target) && findings.to_prune > 0 && !app->spec.allow_empty)
        return APP_EMPTY_TARGET;
    if (tried && !sl_equal(sl_json_str(state, "phase"), "Succeeded"))
        return sl_sprintf(app->pass,
                          "the last sync failed, and is not tried again until something changes: "
                          "%s. To try again: %s",
                          sl_or(sl_json_str(state, "message"), ""),
                          sl_command_for_self(app->pass, "sync"));
    /* No sync begins in the pass that ends an operation, so whoever asked for that operation can
     * read its result. */
    if (denied || sl_json_at(app->pass->self->json, "operation"))
        return NULL;
    /* A repair must not take a rollback's mark off a Rollout whose controller has yet to see it. */
    const char *rollback = sl_operation_info(sl_json_at(state, "operation"), SL_ROLLBACK_INFO);
    if (rollback && (tried || never_found_its_revision(state, operation)))
        sl_operation_set_info(operation, SL_ROLLBACK_INFO, rollback);
    if (!tried && app_rollback_is_settling(app))
        return NULL;
    if (!tried)
        begin_release(app, operation);
    else if (app->spec.self_heal && heal_is_due(app, state, operation))
        app_operation_begin(app, operation);
    return NULL;
}

/* While the spec is refused, self-heal repairs what was synced last. */
static void repair_rolled_back(app_context *app)
{
    const json_t *stored = app->pass->self->json;
    const json_t *state = sl_json_at(app->status, "operationState");
    app_target synced;
    if (!app->spec.self_heal || !sl_condition(stored, "DriftWarning") ||
        sl_json_at(stored, "operation") || app_target_load_synced(app, &synced, NULL) < 0)
        return;
    json_t *operation = operation_for(app, &synced);
    const char *rollback = sl_operation_info(sl_json_at(state, "operation"), SL_ROLLBACK_INFO);
    if (rollback)
        sl_operation_set_info(operation, SL_ROLLBACK_INFO, rollback);
    if (heal_is_due(app, state, operation))
        app_operation_begin(app, operation);
}

static void sync_if_due(app_context *app, app_desired desired, app_findings findings)
{
    const char *denial = sl_windows_deny(app->pass, app->next, (sl_sync_request){0});
    app_condition(app, "SyncWindowWarning", denial);
    bool refused = app_rollback_refuses(app, desired);
    if (refused && app->spec.automated && !denial)
        repair_rolled_back(app);
    if (!app->spec.automated || desired.error || refused)
        app_condition(app, "SyncError", NULL);
    /* An object that cannot be compared, as while its webhook is down, must not hold up the sync
     * that would mend that. */
    else if (findings.complete || (findings.answered && findings.to_apply > 0))
        app_condition(app, "SyncError", consider(app, desired.target, findings, denial));
}

void app_automate(app_context *app, app_desired desired, app_findings findings)
{
    sync_if_due(app, desired, findings);
    app_canaries_abort(app, desired, findings);
}
