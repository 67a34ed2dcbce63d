#include "plan/appset/apps/observed.h"

#include <stdio.h>
#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/source/operation.h"

uint64_t appset_tag_hash(const char *tag)
{
    return tag ? sl_hash(SL_HASH_SEED, tag) | 1 : 0;
}

sl_revisions appset_revisions_of(sl_arena *arena, const json_t *operation)
{
    size_t count = json_array_size(sl_json_at(operation, "sync", "sources"));
    return sl_operation_revisions(arena, operation, SL_MAX(count, 1));
}

static appset_content content_of(sl_arena *arena, const json_t *operation)
{
    return appset_content_of(appset_hash_sources(sl_json_at(operation, "sync")),
                             appset_revisions_of(arena, operation));
}

/* An operation with the sources of one status entry and the revisions of another. */
static json_t *as_operation(sl_arena *arena, const json_t *sourced, const json_t *revised,
                            json_t *info)
{
    json_t *operation = sl_arena_json(arena, json_object());
    json_t *sync = sl_json_ensure(operation, "sync");
    sl_json_set(sync, "sources", sl_json_at(sourced, "sources"));
    bool plural = sl_json_at(sync, "sources") != NULL;
    if (!plural)
        sl_json_set(sync, "source", sl_json_at(sourced, "source"));
    const char *key = plural ? "revisions" : "revision";
    sl_json_set(sync, key, sl_json_at(revised, key));
    sl_json_set(operation, "info", info);
    return operation;
}

/* What an operation asked for, with the gaps filled from its result. */
static json_t *as_carried_out(sl_arena *arena, const json_t *state)
{
    const json_t *asked = sl_json_at(state, "operation", "sync");
    const json_t *result = sl_json_at(state, "syncResult");
    bool resolved = !sl_empty(sl_json_str(result, "revision")) || sl_json_at(result, "revisions");
    return as_operation(arena, appset_hash_sources(asked) ? asked : result,
                        resolved ? result : asked, sl_json_at(state, "operation", "info"));
}

json_t *appset_last_in_history(sl_arena *arena, const json_t *application)
{
    const json_t *last = sl_last_in_history(application);
    return last ? as_operation(arena, last, last, NULL) : NULL;
}

json_t *appset_last_sync(sl_arena *arena, const json_t *application, bool tried)
{
    const json_t *state = sl_json_at(application, "status", "operationState");
    if (sl_operation_is_whole(sl_json_at(state, "operation"))) {
        bool counts = tried || sl_equal(sl_json_str(state, "phase"), "Succeeded");
        return counts ? as_carried_out(arena, state) : NULL;
    }
    return appset_last_in_history(arena, application);
}

json_t *appset_compared_sync(sl_arena *arena, const json_t *application)
{
    const json_t *sync = sl_json_at(application, "status", "sync");
    return as_operation(arena, sl_json_at(sync, "comparedTo"), sync, NULL);
}

static appset_operation operation_of(sl_arena *arena, const json_t *application)
{
    const json_t *state = sl_json_at(application, "status", "operationState");
    const json_t *asked = sl_json_at(application, "operation");
    const char *phase = sl_json_str(state, "phase");
    bool underway = sl_one_of(phase, SL_STRINGS("Running", "Terminating"));
    if (asked && !underway)
        state = sl_arena_pack(arena, "{s:O}", "operation", asked);

    const json_t *request = sl_json_at(state, "operation");
    appset_operation operation = {
        .busy = asked || underway,
        .running = sl_equal(phase, "Running"),
        .failed = !asked && sl_one_of(phase, SL_STRINGS("Failed", "Error")),
        .terminated = sl_operation_was_terminated(state),
        .manual = request && !sl_json_bool(request, "initiatedBy", "automated"),
        .whole = sl_operation_is_whole(request),
        .heals = sl_json_int(request, "sync", "autoHealAttemptsCount") > 0,
        .tag = appset_tag_hash(sl_operation_info(request, APPSET_RELEASE_INFO)),
        .content = content_of(arena, as_carried_out(arena, state)),
        .started_ms = sl_json_time(state, "startedAt"),
        .finished_ms = sl_json_time(state, "finishedAt"),
    };
    sl_parse_int(sl_operation_info(request, SL_REPAIR_INFO), &operation.repairs);
    operation.repairs = sl_clamp(operation.repairs, 0, INT32_MAX);
    return operation;
}

static bool any_resource_differs(const json_t *status)
{
    SL_JSON_EACH (resource, sl_json_at(status, "resources"))
        if (sl_equal(sl_json_str(resource, "status"), "OutOfSync") &&
            !sl_json_bool(resource, "requiresPruning"))
            return true;
    return false;
}

static void read_comparison(sl_arena *arena, const json_t *application, appset_observed *observed)
{
    const json_t *sync = sl_json_at(application, "status", "sync");
    const json_t *against = sl_json_at(sync, "comparedTo");
    if (appset_hash_sources(against) == appset_hash_sources(sl_json_at(application, "spec")) &&
        appset_hash_spec(sl_json_at(against, "destination")) == observed->destination_hash)
        observed->compared = content_of(arena, appset_compared_sync(arena, application));
    observed->in_sync = sl_equal(sl_json_str(sync, "status"), "Synced");
    observed->out_of_sync = sl_equal(sl_json_str(sync, "status"), "OutOfSync");

    /* Argo CD has no DriftWarning, so its drift shows only while nothing newer waits. */
    observed->drifted =
        sl_condition(application, "DriftWarning") ||
        (observed->out_of_sync && appset_content_is(observed->compared, observed->synced) &&
         any_resource_differs(sl_json_at(application, "status")) &&
         !sl_condition(application, SL_SELF_HEAL_WARNING));
}

static void read_health(const json_t *status, appset_observed *observed)
{
    const char *health = sl_json_str(status, "health", "status");
    if (sl_equal(health, "Healthy"))
        observed->health = APPSET_HEALTHY;
    else if (sl_equal(health, "Degraded"))
        observed->health = APPSET_DEGRADED;
    else if (sl_one_of(health, SL_STRINGS("Progressing", "Suspended")))
        observed->health = APPSET_MOVING;
    observed->suspended = sl_equal(health, "Suspended");

    /* Argo CD's times are whole seconds, and two that are equal prove no order. */
    int64_t reconciled_ms = sl_json_time(status, "reconciledAt");
    int64_t finished_ms = observed->operation.finished_ms;
    observed->reconciled_ms = reconciled_ms;
    observed->health_postdates_sync =
        reconciled_ms > finished_ms || (reconciled_ms == finished_ms && finished_ms % SL_SECOND);
}

static const json_t *first_error(const json_t *status)
{
    SL_JSON_EACH (condition, sl_json_at(status, "conditions"))
        if (sl_ends_with(sl_json_str(condition, "type"), "Error"))
            return condition;
    return NULL;
}

/* An Application is Missing as soon as one of its objects is, so each object is looked at. Argo CD
 * may keep their health elsewhere, and then only says which of them are Synced. */
static bool all_resources_are_missing(const json_t *status)
{
    bool has_health = !sl_equal(sl_json_str(status, "resourceHealthSource"), "appTree");
    SL_JSON_EACH (resource, sl_json_at(status, "resources"))
        if (has_health ? !sl_equal(sl_json_str(resource, "health", "status"), "Missing")
                       : sl_equal(sl_json_str(resource, "status"), "Synced"))
            return false;
    return sl_equal(sl_json_str(status, "health", "status"), "Missing") ||
           json_array_size(sl_json_at(status, "resources")) == 0;
}

static appset_footprint footprint_of(const json_t *application, const appset_observed *observed)
{
    const appset_operation *last = &observed->operation;
    if (last->busy || last->started_ms || sl_last_in_history(application) || observed->has_error)
        return APPSET_MAY_RUN_SOMETHING;
    if (!observed->compared.sources || (!observed->in_sync && !observed->out_of_sync))
        return APPSET_NOT_REPORTED;
    return all_resources_are_missing(sl_json_at(application, "status")) ? APPSET_RUNS_NOTHING
                                                                        : APPSET_MAY_RUN_SOMETHING;
}

static const char *described(sl_arena *arena, const char *state, const char *cause)
{
    return sl_empty(cause) || sl_equal(cause, state)
               ? state
               : sl_arena_format(arena, "%s: %s", state, cause);
}

static const char *said_by(sl_arena *arena, const json_t *condition)
{
    return described(arena, sl_json_str(condition, "type"), sl_json_str(condition, "message"));
}

/* The condition that keeps a new spec from being synced. What the last sync did would hide it. */
static const json_t *error_blocking_sync(const json_t *application, const appset_observed *observed)
{
    const json_t *invalid = sl_condition(application, "InvalidSpecError");
    bool is_new = observed->compared.sources &&
                  observed->compared.sources != observed->operation.content.sources;
    return invalid || !is_new ? invalid : sl_condition(application, "ComparisonError");
}

static const char *note_of(sl_arena *arena, const json_t *application,
                           const appset_observed *observed)
{
    const json_t *status = sl_json_at(application, "status");
    const json_t *blocking =
        observed->operation.busy ? NULL : error_blocking_sync(application, observed);
    if (blocking)
        return said_by(arena, blocking);
    /* The failed sync of an earlier spec is not why the present one is Degraded. */
    bool is_outdated = observed->health == APPSET_DEGRADED && observed->in_sync &&
                       observed->compared.sources != observed->operation.content.sources;
    if (observed->operation.busy || (observed->operation.failed && !is_outdated)) {
        bool begun = observed->operation.started_ms != 0;
        return described(arena, observed->operation.busy ? "syncing" : "sync failed",
                         begun ? sl_json_str(status, "operationState", "message") : NULL);
    }
    if (observed->health != APPSET_DEGRADED && observed->has_error)
        return said_by(arena, first_error(status));
    if (observed->health == APPSET_HEALTHY && observed->out_of_sync)
        return described(arena, "OutOfSync",
                         sl_json_str(sl_condition(application, "PruneWarning"), "message"));
    return described(arena, sl_or(sl_json_str(status, "health", "status"), "no status yet"),
                     sl_json_str(status, "health", "message"));
}

/* A value that cannot be read keeps the Application out, which is what its writer meant. */
static int64_t left_out_until(const json_t *application)
{
    const char *value = sl_annotation(application, APPSET_LEAVE_OUT);
    if (sl_empty(value) || sl_equal(value, "false"))
        return 0;
    int64_t until_ms = sl_time_parse(value);
    return until_ms ? until_ms : INT64_MAX;
}

static uint64_t abort_tag_of(sl_arena *arena, const json_t *application)
{
    const char *text = sl_annotation(application, SL_ABORT_CANARIES_ANNOTATION);
    return appset_tag_hash(text ? sl_arena_strndup(arena, text, strcspn(text, " ")) : NULL);
}

appset_observed appset_observed_of(sl_arena *arena, const json_t *application)
{
    appset_observed observed = {
        .spec = appset_hash_spec(sl_json_at(application, "spec")),
        .destination_hash = appset_hash_spec(sl_json_at(application, "spec", "destination")),
        .deleting = sl_being_deleted(application),
        .created_ms = sl_created_ms(application),
        .refreshing = sl_annotation(application, SL_REFRESH_ANNOTATION) != NULL,
        .automated = sl_sync_is_automated(sl_json_at(application, "spec")),
        .has_error = first_error(sl_json_at(application, "status")) != NULL,
        .abort_tag = abort_tag_of(arena, application),
        .left_out_until_ms = left_out_until(application),
        .operation = operation_of(arena, application),
        .synced = content_of(arena, appset_last_sync(arena, application, false)),
        .deployed = content_of(arena, appset_last_in_history(arena, application)),
    };
    read_comparison(arena, application, &observed);
    read_health(sl_json_at(application, "status"), &observed);
    observed.footprint = footprint_of(application, &observed);
    const char *note =
        sl_arena_clip(arena, note_of(arena, application, &observed), sizeof observed.note - 1);
    snprintf(observed.note, sizeof observed.note, "%s", note);
    return observed;
}
