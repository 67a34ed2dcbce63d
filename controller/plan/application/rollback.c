#include "plan/application/rollback.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/rollback.h"
#include "domain/rolled_back.h"
#include "pass/command.h"
#include "plan/source/normal_form.h"
#include "plan/source/operation.h"

/* Sources at exact revisions. It has no revisions if they are not known. */
typedef struct pinned {
    sl_sources sources;
    sl_revisions revisions;
} pinned;

/* From one part of the status that has `source(s)`, and one that has `revision(s)`. */
static pinned pinned_in(sl_arena *arena, json_t *sourced, json_t *revised, json_t *info)
{
    sl_field *holder = sl_field_root(arena, sourced);
    sl_sources sources = sl_sources_parse(holder);
    if (sl_field_check(holder, NULL) < 0)
        return (pinned){0};
    json_t *operation = sl_arena_pack(arena, "{s:O?, s:O?}", "sync", revised, "info", info);
    return (pinned){sources, sl_operation_revisions(arena, operation, sources.count)};
}

static pinned pinned_by(sl_arena *arena, const json_t *operation)
{
    json_t *sync = sl_json_at(operation, "sync");
    return pinned_in(arena, sync, sync, sl_json_at(operation, "info"));
}

/* What the last operation synced, or tried to. */
static pinned last_tried(sl_arena *arena, const json_t *application)
{
    const json_t *state = sl_json_at(application, "status", "operationState");
    const json_t *operation = sl_json_at(state, "operation");
    json_t *result = sl_json_at(state, "syncResult");
    if (!sl_operation_is_whole(operation))
        return (pinned){0};
    return result ? pinned_in(arena, result, result, sl_json_at(operation, "info"))
                  : pinned_by(arena, operation);
}

/* status.history has only the ids of revisions, so nothing else of them may count. */
static sl_release_key key_of(sl_arena *arena, pinned release)
{
    if (release.revisions.count == 0)
        return (sl_release_key){0};
    sl_revisions ids = {0};
    SL_EACH (revision, release.revisions)
        *SL_PUSH(arena, ids) = (sl_revision){revision->id};
    json_t *versions = sl_sources_versions(arena, release.sources, ids);
    json_t *all = sl_arena_pack(arena, "[O]", versions);
    SL_EACH (source, release.sources)
        json_array_append_new(all, sl_normal_form(source->json));
    return (sl_release_key){sl_arena_format(arena, "%.16s", sl_json_digest(all).hex), versions};
}

static const char *text_of(sl_arena *arena, pinned release)
{
    return sl_or(sl_release_versions_text(arena, key_of(arena, release).versions), "what it has");
}

/* ---- The planner's part. */

static const char *describe_last_sync(const app_context *app, const char *version)
{
    const char *phase = sl_json_str(app->status, "operationState", "phase");
    const char *words = sl_json_at(app->next, "operation") ? "it is syncing"
                        : sl_equal(phase, "Succeeded")
                            ? "it stays on"
                            : "it is left as it is after the failed sync of";
    return sl_sprintf(app->pass, "%s %s", words, version);
}

bool app_rollback_refuses(app_context *app, app_desired desired)
{
    sl_pass *pass = app->pass;
    sl_arena *arena = pass->arena;
    const json_t *refused = sl_json_at(sl_rolled_back_read(arena, app->next), "refused");
    if (refused && desired.revisions.count == 0)
        return sl_condition(app->next, SL_APPLICATION_ROLLED_BACK);

    pinned wanted = {app->spec.sources, desired.revisions};
    bool refuses = refused && sl_refused_find(refused, key_of(arena, wanted));
    pinned last = refuses ? last_tried(arena, app->next) : (pinned){0};
    /* Another program may have synced it all the same, which is as good as a retry. */
    if (!refuses || sl_equal(key_of(arena, last).digest, key_of(arena, wanted).digest)) {
        app_condition(app, SL_APPLICATION_ROLLED_BACK, NULL);
        return false;
    }
    const char *runs = text_of(arena, last), *left = text_of(arena, wanted);
    app_condition(app, SL_APPLICATION_ROLLED_BACK,
                  sl_sprintf(pass,
                             "%s, since a person rolled back the release in the spec (%s%s). To "
                             "release that again: %s",
                             describe_last_sync(app, runs), left,
                             sl_equal(runs, left) ? " with other settings" : "",
                             sl_command_for_self(pass, "retry")));
    return true;
}

bool app_rollback_is_settling(const app_context *app)
{
    return sl_last_sync_is_requested_rollback(app->status) &&
           sl_equal(sl_json_str(app->status, "health", "status"), "Progressing");
}

/* ---- Commands. */

static void write_refused(sl_arena *arena, json_t *application, json_t *refused)
{
    json_t *record = sl_arena_pack(arena, "{}");
    sl_json_set(record, "refused", refused);
    sl_json_set_str(sl_json_ensure(application, "metadata", "annotations"),
                    SL_ROLLED_BACK_ANNOTATION, sl_rolled_back_text(arena, record));
}

static json_t *history_entry(const json_t *application, const char *id)
{
    int64_t number = 0;
    if (sl_parse_int(id, &number))
        SL_JSON_EACH (entry, sl_json_at(application, "status", "history"))
            if (sl_json_int(entry, "id") == number)
                return entry;
    return NULL;
}

static int check_target(sl_arena *arena, const json_t *application, pinned target, bool prune,
                        sl_error *err)
{
    const json_t *running = sl_json_at(application, "operation");
    const char *phase = sl_json_str(application, "status", "operationState", "phase");
    pinned present = running ? pinned_by(arena, running) : last_tried(arena, application);
    if (!sl_equal(key_of(arena, present).digest, key_of(arena, target).digest))
        return 0;
    if (running)
        return sl_error_set(err, -EALREADY, "it is syncing %s already", text_of(arena, target));
    bool has_more_to_do =
        prune && (sl_rolled_back_message(application) ||
                  sl_last_sync_is_requested_rollback(sl_json_at(application, "status")));
    return sl_equal(phase, "Succeeded") && !has_more_to_do
               ? sl_error_set(err, -EALREADY, "it runs %s already", text_of(arena, target))
               : 0;
}

int app_rollback_begin(sl_pass *pass, const sl_command *command, json_t *next, json_t *operation,
                       sl_error *err)
{
    sl_arena *arena = pass->arena;
    const char *id = command->to;
    json_t *entry = history_entry(next, id);
    pinned target = pinned_in(arena, entry, entry, NULL);
    if (target.revisions.count == 0)
        return sl_error_set(err, -ENOENT, "release %s is not in status.history", sl_or(id, ""));
    int r = check_target(arena, next, target, command->prune, err);
    if (r < 0)
        return r;

    sl_release_key key = key_of(arena, target);
    json_t *refused = sl_json_at(sl_rolled_back_read(arena, next), "refused");
    if (command->unnamed && sl_refused_find(refused, key))
        return sl_error_set(err, -EALREADY, "a person has rolled release %s back", id);
    SL_JSON_EACH (later, sl_json_at(next, "status", "history"))
        if (sl_json_int(later, "id") > sl_json_int(entry, "id"))
            refused = sl_refused_with(arena, refused,
                                      key_of(arena, pinned_in(arena, later, later, NULL)), key);
    refused = sl_refused_with(arena, refused, key_of(arena, last_tried(arena, next)), key);
    refused = sl_refused_with(arena, refused,
                              key_of(arena, pinned_by(arena, sl_json_at(next, "operation"))), key);
    write_refused(arena, next, refused);

    json_t *sync = sl_json_at(operation, "sync");
    sl_sources_write(sync, target.sources);
    sl_revisions_write(sync, target.sources, target.revisions);
    sl_operation_set_info(operation, SL_ROLLBACK_INFO, id);
    sl_operation_set_info(operation, SL_REQUESTED_INFO, "true");
    return 0;
}

int app_rollback_retry(sl_pass *pass, json_t *next, json_t *operation, sl_error *err)
{
    sl_arena *arena = pass->arena;
    json_t *status = sl_json_at(next, "status"), *sync = sl_json_at(status, "sync");
    json_t *refused = sl_json_at(sl_rolled_back_read(arena, next), "refused");
    pinned wanted = pinned_in(arena, sl_json_at(sync, "comparedTo"), sync, NULL);
    if (sl_refused_find(refused, key_of(arena, wanted))) {
        write_refused(arena, next, sl_refused_without(arena, refused, key_of(arena, wanted)));
        sl_sources_write(sl_json_at(operation, "sync"), wanted.sources);
        sl_revisions_write(sl_json_at(operation, "sync"), wanted.sources, wanted.revisions);
        return 0;
    }
    if (sl_rolled_back_message(next) && wanted.revisions.count == 0)
        return sl_error_set(err, -EAGAIN, "its source cannot be resolved now");
    if (sl_json_at(next, "operation"))
        return sl_error_set(err, -EALREADY, "a sync is running");

    pinned last = last_tried(arena, next);
    bool sync_failed =
        sl_one_of(sl_json_str(status, "operationState", "phase"), SL_STRINGS("Failed", "Error"));
    /* No sync lifts what a person has refused in a Rollout. Its message has the command that does.
     */
    const char *health = sl_or(sl_json_str(status, "health", "message"), "");
    if (!sync_failed && strstr(health, ": " SL_ROLLOUT_ROLLED_BACK ": "))
        return sl_error_set(err, -EINVAL, "%s", health);
    bool failed = sync_failed || sl_equal(sl_json_str(status, "health", "status"), "Degraded");
    if (!failed || last.revisions.count == 0)
        return sl_error_set(err, -EALREADY,
                            "nothing to retry: it has neither failed nor been rolled back");
    sl_operation_pin(operation, last.sources, last.revisions);
    const json_t *earlier = sl_json_at(status, "operationState", "operation");
    for (const char *const *mark = SL_STRINGS(SL_ROLLBACK_INFO, SL_REQUESTED_INFO); *mark; mark++)
        if (sl_operation_info(earlier, *mark))
            sl_operation_set_info(operation, *mark, sl_operation_info(earlier, *mark));
    sl_operation_set_info(operation, SL_RETRY_CANARIES_INFO, "true");
    return 0;
}
