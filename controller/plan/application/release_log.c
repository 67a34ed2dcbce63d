#include "plan/application/release_log.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/rollback.h"
#include "plan/application/spec.h"
#include "plan/source/operation.h"

/* `holder` has `source` and `revision`, or their plurals. */
static void add_versions(sl_arena *arena, sl_release_entry *entry, const json_t *holder)
{
    const json_t *sources = sl_json_at(holder, "sources");
    SL_JSON_EACH (source, sources)
        sl_release_add_source(
            arena, entry, source,
            json_string_value(json_array_get(sl_json_at(holder, "revisions"), source_index)));
    if (json_array_size(sources) == 0)
        sl_release_add_source(arena, entry, sl_json_at(holder, "source"),
                              sl_json_str(holder, "revision"));
}

static sl_release_entry from_history(sl_arena *arena, const json_t *item)
{
    sl_release_entry entry = {sl_arena_format(arena, "%" PRId64, sl_json_int(item, "id")),
                              .started_ms = sl_json_time(item, "deployStartedAt"),
                              .finished_ms = sl_json_time(item, "deployedAt"),
                              .cause = "it synced, and its health afterwards was not recorded"};
    add_versions(arena, &entry, item);
    return entry;
}

static sl_release_entry from_operation(sl_arena *arena, const json_t *application)
{
    const json_t *state = sl_json_at(application, "status", "operationState");
    const json_t *operation = sl_json_at(state, "operation");
    sl_release_entry entry = {.started_ms = sl_json_time(state, "startedAt"),
                              .finished_ms = sl_json_time(state, "finishedAt"),
                              .cause = sl_json_str(state, "message"),
                              .rollback = sl_operation_info(operation, SL_ROLLBACK_INFO)};
    add_versions(arena, &entry, sl_json_at(state, "syncResult"));
    if (!entry.versions)
        add_versions(arena, &entry, sl_json_at(operation, "sync"));
    if (!entry.versions)
        add_versions(arena, &entry, sl_json_at(application, "spec"));

    const char *phase = sl_json_str(state, "phase");
    const json_t *last = sl_last_in_history(application);
    if (sl_one_of(phase, SL_STRINGS("Failed", "Error"))) {
        entry.outcome = sl_operation_was_terminated(state) ? SL_OUTCOME_ABORTED : SL_OUTCOME_FAILED;
    } else if (!sl_equal(phase, "Succeeded")) {
        entry.outcome = SL_OUTCOME_UNDER_WAY;
        entry.finished_ms = 0;
    } else if (last && sl_json_time(last, "deployedAt") >= entry.started_ms) {
        entry.id = from_history(arena, last).id;
    }
    return entry;
}

/* The outcome of a sync that has succeeded is the Application's health. */
static void judge_by_health(sl_release_entry *entry, const json_t *health)
{
    const char *status = sl_json_str(health, "status");
    entry->cause = sl_json_str(health, "message");
    entry->outcome = sl_equal(status, "Healthy")    ? SL_OUTCOME_SUCCEEDED
                     : sl_equal(status, "Degraded") ? SL_OUTCOME_FAILED
                                                    : SL_OUTCOME_UNDER_WAY;
    entry->finished_ms =
        entry->outcome == SL_OUTCOME_UNDER_WAY
            ? 0
            : SL_MAX(entry->finished_ms, sl_json_time(health, "lastTransitionTime"));
}

sl_release_log app_present_release(sl_arena *arena, const json_t *application)
{
    const json_t *operation = sl_json_at(application, "status", "operationState", "operation");
    const json_t *last = sl_last_in_history(application);
    sl_release_log present = {0};
    if (sl_operation_is_whole(operation) && !app_operation_repairs(operation))
        *SL_PUSH(arena, present) = from_operation(arena, application);
    else if (last)
        *SL_PUSH(arena, present) = from_history(arena, last);
    if (present.count && present.items[0].outcome == SL_OUTCOME_UNKNOWN)
        judge_by_health(&present.items[0], sl_json_at(application, "status", "health"));
    return present;
}

sl_release_log app_kept_releases(sl_arena *arena, const json_t *application)
{
    sl_release_log kept = {0};
    SL_JSON_EACH (item, sl_json_at(application, "status", "history"))
        *SL_PUSH(arena, kept) = from_history(arena, item);
    return kept;
}

void app_log_releases(sl_pass *pass, json_t *next)
{
    sl_release_log before = app_present_release(pass->arena, pass->self->json);
    sl_release_log after = app_present_release(pass->arena, next);
    if (before.count && !sl_release_log_find(after, &before.items[0]))
        sl_release_log_add_replaced(pass, next, before);
    else /* It may have ended under a controller that kept no log. */
        sl_release_log_add_ended(pass->arena, next, before, 0);
    sl_release_log_add_ended(pass->arena, next, after, 0);
}
