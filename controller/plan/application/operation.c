#include "plan/application/operation.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "domain/rollback.h"
#include "domain/window.h"
#include "plan/application/canaries.h"
#include "plan/application/cascade.h"
#include "plan/application/last_sync.h"
#include "plan/application/render.h"
#include "plan/application/repair.h"
#include "plan/source/operation.h"
#include "plan/source/resolve.h"

#define SYNCING "syncing"
#define MAX_MESSAGE_BYTES 1024

static json_t *requested(const app_context *app)
{
    return sl_json_at(app->next, "operation");
}

static json_t *state_of(const app_context *app)
{
    return sl_json_at(app->status, "operationState");
}

static bool is_running(const json_t *state)
{
    return sl_one_of(sl_json_str(state, "phase"), SL_STRINGS("Running", "Terminating"));
}

static bool has_begun(const app_context *app)
{
    return is_running(state_of(app)) &&
           sl_json_equal(sl_json_at(state_of(app), "operation"), requested(app));
}

static void say(app_context *app, const char *message)
{
    sl_json_set_str(state_of(app), "message",
                    sl_arena_clip(app->pass->arena, message, MAX_MESSAGE_BYTES));
}

json_t *app_operation_new(sl_pass *pass, json_t *initiator, bool prune)
{
    const json_t *policy = sl_json_at(pass->self->json, "spec", "syncPolicy");
    return sl_pack(pass, "{s:O, s:O*, s:{s:O*, s:O*}}", "initiatedBy", initiator, "retry",
                   sl_json_at(policy, "retry"), "sync", "prune", prune ? json_true() : NULL,
                   "syncOptions", sl_json_at(policy, "syncOptions"));
}

void app_operation_begin(app_context *app, json_t *operation)
{
    app_repairs_carry(app, operation);
    app_hooks_carry(app, operation);
    json_object_set(app->next, "operation", operation);
    json_object_set_new(app->status, "operationState",
                        json_pack("{s:o, s:s, s:s, s:s}", "operation", json_deep_copy(operation),
                                  "phase", "Running", "message", SYNCING, "startedAt",
                                  sl_time_format(app->pass->now_ms).text));
}

/* ---- Endings. */

static void finish(app_context *app, const char *phase, const char *message, app_progress *progress)
{
    sl_json_set_str(state_of(app), "phase", phase);
    sl_json_set_time(state_of(app), "finishedAt", app->pass->now_ms);
    say(app, message);
    if (progress->attempt.target) {
        json_t *operation = sl_json_at(state_of(app), "operation");
        app_repairs_count(app, operation, progress->attempt.results);
        app_hooks_record(app->pass, operation, progress->attempt.target);
    }
    json_object_del(app->next, "operation");
    progress->verdict = phase;
}

void app_operation_refuse(app_context *app, const char *cause, app_progress *progress)
{
    if (requested(app) && !has_begun(app))
        app_operation_begin(app, requested(app));
    if (is_running(state_of(app)))
        finish(app, "Error", cause, progress);
}

static int64_t back_off_ms(app_retry retry, int64_t retries)
{
    int64_t wait_ms = retry.first_ms;
    for (int64_t i = 1; i < SL_MIN(retries, 64) && wait_ms < retry.longest_ms; i++)
        wait_ms *= retry.factor;
    return SL_MIN(wait_ms, retry.longest_ms);
}

static void fail_attempt(app_context *app, const app_operation *operation, const char *phase,
                         const char *cause, app_progress *progress)
{
    sl_pass *pass = app->pass;
    int64_t retries = sl_json_int(state_of(app), "retryCount");
    if (operation->retry.limit >= 0 && retries >= operation->retry.limit) {
        finish(app, phase,
               retries ? sl_sprintf(pass, "%s (tried %" PRId64 " times)", cause, retries + 1)
                       : cause,
               progress);
        return;
    }
    sl_json_set_int(state_of(app), "retryCount", retries + 1);
    sl_json_set_time(state_of(app), "finishedAt", pass->now_ms);
    say(app,
        sl_sprintf(pass, "retry %" PRId64 " in %s: %s", retries + 1,
                   sl_duration_format(back_off_ms(operation->retry, retries + 1)).text, cause));
}

static void add_history(app_context *app, const app_target *target)
{
    sl_pass *pass = app->pass;
    const json_t *state = state_of(app), *old = sl_json_at(app->status, "history");
    const json_t *last = sl_last_in_history(app->next);
    json_t *entry =
        sl_pack(pass, "{s:I, s:O*, s:O*, s:O*}", "id",
                (json_int_t)(last ? sl_json_int(last, "id") + 1 : 0), "deployStartedAt",
                sl_json_at(state, "startedAt"), "deployedAt", sl_json_at(state, "finishedAt"),
                "initiatedBy", sl_json_at(state, "operation", "initiatedBy"));
    sl_sources_write(entry, target->sources);
    sl_revisions_write(entry, target->sources, target->revisions);

    /* A set's repairs would push out the releases that a rollback can return to. */
    bool repeats = app_operation_repairs(sl_json_at(state, "operation"));
    for (const char *const *key = SL_STRINGS("source", "sources", "revision", "revisions"); *key;
         key++)
        repeats &= sl_json_equal(sl_json_at(entry, *key), sl_json_at(last, *key));
    if (repeats)
        return;

    json_t *history = sl_pack(pass, "[]");
    json_array_extend(history, (json_t *)old);
    json_array_append(history, entry);
    while ((int64_t)json_array_size(history) > app->spec.history_limit)
        json_array_remove(history, 0);
    sl_json_set(app->status, "history", history);
}

static void succeed(app_context *app, const app_operation *operation, app_progress *progress)
{
    bool heals = sl_json_int(requested(app), "sync", "autoHealAttemptsCount") > 0;
    SL_JSON_EACH (result, progress->attempt.results)
        sl_json_set_str(result, "hookPhase", "Succeeded");
    finish(app, "Succeeded", operation->dry_run ? "the dry run succeeded" : "synced", progress);
    if (operation->dry_run || operation->only)
        return;
    sl_json_set(sl_json_at(state_of(app), "syncResult"), "managedNamespaceMetadata",
                app->spec.namespace_metadata);
    app_cascade_note_hooks(app, &progress->target);
    if (!heals)
        add_history(app, &progress->target);
}

/* Ends the operation, and deletes the hooks that still run. */
static void terminate(app_context *app, app_progress *progress)
{
    progress->attempt.results = sl_pack(app->pass, "[]");
    SL_JSON_EACH (result, sl_json_at(state_of(app), "syncResult", "resources")) {
        if (!sl_json_at(result, "hookType") ||
            !sl_equal(sl_json_str(result, "hookPhase"), "Running"))
            continue;
        sl_json_set_str(result, "hookPhase", "Failed");
        sl_json_set_str(result, "message", "terminated");
        /* The task needs it even if another operation replaces the state in this pass. */
        json_array_append(progress->attempt.results, result);
        app_identity id = app_entry_identity(app->pass->arena, result);
        *SL_PUSH(app->pass->arena, progress->attempt.tasks) =
            (app_task){.resource = app_resource_find(app, id),
                       .role = {.hook = true, .delete_on_failure = true},
                       .result = result};
    }
    progress->outcome = APP_OUTCOME_FAILED;
    finish(app, "Failed", "the sync was terminated", progress);
}

static void announce_verdict(app_context *app, const app_progress *progress)
{
    const json_t *state = state_of(app), *sync = sl_json_at(state, "operation", "sync");
    const json_t *first = json_array_get(sl_json_at(sync, "revisions"), 0);
    const char *revision = sl_or(sl_json_str(sync, "revision"), json_string_value(first));
    sl_emit_event(app->pass, sl_equal(progress->verdict, "Succeeded") ? SL_NORMAL : SL_WARNING,
                  "OperationCompleted", "%s%s%s: %s", progress->verdict, revision ? " at " : "",
                  sl_or(revision, ""), sl_json_str(state, "message"));
}

void app_operation_conclude(app_context *app, const app_progress *progress)
{
    if (progress->verdict)
        announce_verdict(app, progress);
    /* One group, which a change to the Application cannot cut short: no later pass tries again. */
    sl_begin_independent_writes(app->pass);
    if (progress->outcome != APP_OUTCOME_WAITING)
        app_sync_delete_hooks(&progress->attempt, progress->outcome);
}

/* ---- An attempt. */

/* Pins the operation to exact revisions. They are looked up anew, since whoever asks for a sync
 * means the source as it is now. */
static int pin(app_context *app, const app_operation *operation, sl_revisions *ret, sl_error *err)
{
    sl_pass *pass = app->pass;
    sl_revisions named = sl_operation_revisions(
        pass->arena, sl_json_at(pass->self->json, "operation"), operation->sources.count);
    if (named.count > 0 && sl_operation_info(requested(app), SL_DIGESTS_INFO)) {
        app_first_seen(app, APP_REQUEST_OPERATION, NULL);
        *ret = named;
        return 0;
    }

    sl_sources wanted = sl_sources_at(pass->arena, operation->sources, named);
    int r =
        sl_sources_resolve(pass, wanted, &app->project,
                           app_first_seen(app, APP_REQUEST_OPERATION, requested(app)), ret, err);
    if (r < 0)
        return r;
    sl_operation_pin(requested(app), operation->sources, *ret);
    json_object_set_new(state_of(app), "operation", json_deep_copy(requested(app)));
    return 0;
}

static void mark_rollback(sl_pass *pass, const app_target *target)
{
    json_t *objects = sl_pack(pass, "[]");
    SL_EACH (manifest, target->manifests)
        json_array_append(objects, manifest->object);
    sl_rollback_mark(objects);
}

static int load(app_context *app, const app_operation *operation, app_target *ret, sl_error *err)
{
    sl_revisions revisions = {0};
    int r = pin(app, operation, &revisions, err);
    if (r == 0 && !operation->dry_run)
        r = app_render_store_for_sync(app, operation->sources, revisions, err);
    if (r == 0)
        r = app_target_load(app, operation->sources, revisions, operation->options, ret, err);
    if (r == 0 && sl_operation_info(requested(app), SL_ROLLBACK_INFO))
        mark_rollback(app->pass, ret);
    return r;
}

#define ATTEMPT_ID_LENGTH 12

/* An attempt's results gather in the memo, and reach the status only when the sync waits or ends.
 */
typedef struct attempt_notes {
    char id[ATTEMPT_ID_LENGTH + 1];
    json_t *results;
    bool checked, ended;
    bool interrupts; /* an apply of the attempt that this one cut short may still be on its way */
} attempt_notes;

static void attempt_notes_done(void *value)
{
    attempt_notes *notes = value;
    json_decref(notes->results);
    *notes = (attempt_notes){0};
}

SL_MEMO_SLOT(kept_notes, attempt_notes, attempt_notes_done)

/* Forgets an attempt, except that it was cut short. */
static void forget_attempt(attempt_notes *notes)
{
    bool interrupts = notes->checked ? !notes->ended : notes->interrupts;
    attempt_notes_done(notes);
    notes->interrupts = interrupts;
}

static attempt_notes *notes_for(app_context *app, const char *attempt)
{
    attempt_notes *notes = kept_notes(app->pass);
    if (sl_equal(notes->id, attempt))
        return notes;
    json_t *stored = sl_json_at(state_of(app), "syncResult", "resources");
    forget_attempt(notes);
    snprintf(notes->id, sizeof notes->id, "%s", attempt);
    notes->results = stored ? json_deep_copy(stored) : json_array();
    return notes;
}

static const char *attempt_id(const app_context *app)
{
    json_t *basis =
        sl_pack(app->pass, "[s, O?, O?]", app->pass->self->uid,
                sl_json_at(state_of(app), "startedAt"), sl_json_at(state_of(app), "retryCount"));
    return sl_sprintf(app->pass, "%.*s", ATTEMPT_ID_LENGTH, sl_json_digest(basis).hex);
}

/* The operation, its revisions and all that it may create are stored before anything is applied. */
static bool is_recorded(app_context *app, const app_target *target)
{
    const json_t *stored = sl_json_at(app->pass->self->json, "status", "operationState");
    return sl_json_equal(sl_json_at(stored, "startedAt"), sl_json_at(state_of(app), "startedAt")) &&
           sl_json_equal(sl_json_at(stored, "operation"), requested(app)) &&
           app_inventory_has_recorded(app, target);
}

static const char *window_in_the_way(app_context *app, const app_operation *operation,
                                     bool underway)
{
    sl_sync_request request = {.manual = !operation->automated ||
                                         sl_operation_info(requested(app), SL_REQUESTED_INFO),
                               .underway = underway};
    const char *denial = operation->dry_run ? NULL : sl_windows_deny(app->pass, app->next, request);
    return denial ? sl_sprintf(app->pass, "waiting: %s", denial) : NULL;
}

/* The request is taken out of the operation once it is carried out, so it is carried out once. */
static bool retry_canaries(app_context *app)
{
    if (!sl_operation_info(requested(app), SL_RETRY_CANARIES_INFO))
        return true;
    if (app_canaries_retry(app)) {
        sl_operation_remove_info(requested(app), SL_RETRY_CANARIES_INFO);
        json_object_set_new(state_of(app), "operation", json_deep_copy(requested(app)));
    }
    return false;
}

static app_outcome run(app_context *app, const app_operation *operation, attempt_notes *notes,
                       app_attempt *attempt)
{
    bool checked = notes->checked;
    attempt->message =
        window_in_the_way(app, operation, checked || json_array_size(attempt->results) > 0);
    if (attempt->message || !is_recorded(app, attempt->target) || !retry_canaries(app))
        return APP_OUTCOME_WAITING;

    const json_t *stored =
        sl_json_at(app->pass->self->json, "status", "operationState", "syncResult", "resources");
    /* After a restart in mid-sync, a failure that is stored must still get its SyncFail hooks. */
    bool was_failing = sl_json_equal(stored, attempt->results) && app_attempt_has_failed(attempt);
    if (!checked && !was_failing) {
        app_outcome outcome = app_sync_check(attempt, operation, !notes->interrupts);
        if (outcome != APP_OUTCOME_SUCCEEDED || operation->dry_run || app_view_incomplete(app))
            return outcome;
    }
    notes->checked = true;
    attempt->message = NULL;
    return app_sync_run(attempt, operation, stored ? stored : sl_pack(app->pass, "[]"));
}

static void attempt_sync(app_context *app, const app_operation *operation,
                         const app_target *desired, app_progress *progress)
{
    const app_target *target = &progress->target;
    const char *id = attempt_id(app);
    attempt_notes *kept = notes_for(app, id);
    /* A pass whose view turns out to be incomplete must leave no trace, so it works on a copy. */
    attempt_notes notes = *kept;
    notes.results = sl_keep(app->pass, json_deep_copy(kept->results));
    app_attempt *attempt = &progress->attempt;
    *attempt = (app_attempt){app, target, id, notes.results};
    app_sync_prepare(attempt, operation, app_inventory_take(app, desired, target));
    app_outcome outcome =
        app_view_incomplete(app) ? APP_OUTCOME_WAITING : run(app, operation, &notes, attempt);
    if (app_view_incomplete(app))
        return;
    attempt_notes_done(kept);
    *kept = notes;
    kept->results = json_deep_copy(notes.results);
    kept->ended = outcome != APP_OUTCOME_WAITING;

    json_t *result = sl_json_ensure(state_of(app), "syncResult");
    sl_sources_write(result, target->sources);
    sl_revisions_write(result, target->sources, target->revisions);
    json_object_update_missing(result, sl_pack(app->pass, "{s:s}", "revision", ""));
    sl_json_set(result, "resources", attempt->results);

    progress->outcome = outcome;
    if (outcome == APP_OUTCOME_SUCCEEDED)
        succeed(app, operation, progress);
    else if (outcome == APP_OUTCOME_FAILED)
        fail_attempt(app, operation, "Failed", attempt->message, progress);
    else
        say(app, sl_or(attempt->message, SYNCING));
}

/* Resumes an operation whose back-off is over. Returns false while the back-off lasts. */
static bool resume(app_context *app, const app_operation *operation)
{
    json_t *state = state_of(app);
    int64_t failed_ms = sl_json_time(state, "finishedAt");
    if (!failed_ms)
        return true;
    if (!sl_wait_until(app->pass,
                       failed_ms + back_off_ms(operation->retry, sl_json_int(state, "retryCount"))))
        return false;
    json_object_del(state, "finishedAt");
    json_object_del(sl_json_at(state, "syncResult"), "resources");
    return true;
}

void app_operation_advance(app_context *app, const app_target *desired, app_progress *progress)
{
    progress->attempt.app = app;
    bool stopped = has_begun(app) && sl_equal(sl_json_str(state_of(app), "phase"), "Terminating");
    if (!requested(app) || stopped) {
        if (is_running(state_of(app)))
            terminate(app, progress);
        else
            forget_attempt(kept_notes(app->pass));
        app_first_seen(app, APP_REQUEST_OPERATION, NULL);
        return;
    }

    app_operation operation;
    sl_error why;
    if (app_operation_parse(app->pass->arena, app->pass->self->json, &app->spec, &operation, &why) <
        0) {
        app_operation_refuse(app, why.text, progress);
        return;
    }
    if (!has_begun(app))
        app_operation_begin(app, requested(app));
    bool due = resume(app, &operation);

    /* The target is loaded during a back-off too, which keeps its render cached. */
    int r = load(app, &operation, &progress->target, &why);
    if (!due)
        return;
    if (r == 0)
        attempt_sync(app, &operation, desired, progress);
    else if (r != -EINPROGRESS)
        fail_attempt(app, &operation, "Error", why.text, progress);
    if (app->unreachable && is_running(state_of(app)))
        say(app, sl_sprintf(app->pass, "waiting for the cluster %s: %s", app->cluster->title,
                            app->unreachable));
}
