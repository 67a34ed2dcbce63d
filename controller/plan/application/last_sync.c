#include "plan/application/last_sync.h"

#include "base/text.h"
#include "plan/source/null_values.h"
#include "plan/source/operation.h"

/* An `info` item: a digest of the hooks that were last synced. */
#define HOOKS_INFO "sluice.dev/hooks"

static json_t *state_of(const app_context *app)
{
    return sl_json_at(app->status, "operationState");
}

static json_t *pinned(sl_pass *pass, const app_target *target)
{
    json_t *operation = sl_pack(pass, "{}");
    sl_operation_pin(operation, target->sources, target->revisions);
    return operation;
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
    return sl_json_equal(sl_json_at(a, key), sl_json_at(b, key));
}

bool app_last_sync_tried(const app_context *app, const app_target *target)
{
    const json_t *earlier = sl_json_at(state_of(app), "operation");
    const json_t *done = sl_json_at(state_of(app), "syncResult");
    if (!done)
        done = sl_json_at(earlier, "sync");
    const json_t *wanted = pinned(app->pass, target), *sync = sl_json_at(wanted, "sync");
    /* An operation of Argo CD's has no digests. */
    const char *digests = sl_operation_info(earlier, SL_DIGESTS_INFO);
    bool plural = target->sources.plural;
    const char *source = plural ? "sources" : "source";
    return sl_equal_with_values(sl_json_at(done, source), sl_json_at(sync, source)) &&
           same_member(done, sync, plural ? "revisions" : "revision") &&
           sl_operation_is_whole(earlier) &&
           (!digests || sl_equal(digests, sl_operation_info(wanted, SL_DIGESTS_INFO)));
}

/* NULL if the target has no hooks. */
static const char *hooks_digest(sl_pass *pass, const app_target *target)
{
    json_t *hooks = sl_pack(pass, "[]");
    SL_EACH (manifest, target->manifests)
        if (manifest->role.hook)
            json_array_append(hooks, manifest->object);
    return json_array_size(hooks) ? sl_sprintf(pass, "%.16s", sl_json_digest(hooks).hex) : NULL;
}

/* Whether the stored status has judged the target without regard to its hooks, or cannot say what
 * it judged. */
static bool was_called_synced(const app_context *app, const app_target *target)
{
    const json_t *sync = sl_json_at(app->pass->self->json, "status", "sync");
    const json_t *wanted = sl_json_at(pinned(app->pass, target), "sync");
    const char *status = sl_or(sl_json_str(sync, "status"), "Unknown");
    bool has_leftover = false;
    SL_JSON_EACH (entry, sl_json_at(app->pass->self->json, "status", "resources"))
        has_leftover |= sl_json_bool(entry, "requiresPruning");
    return sl_equal(status, "Unknown") ||
           ((sl_equal(status, "Synced") || has_leftover) &&
            same_member(sync, wanted, target->sources.plural ? "revisions" : "revision"));
}

bool app_hooks_are_new(const app_context *app, const app_target *target)
{
    const char *digest = hooks_digest(app->pass, target);
    if (!digest || app_last_sync_tried(app, target))
        return false;
    if (!state_of(app))
        return app_target_is_empty(target);
    /* Argo CD keeps no record, and nor has a sync that still runs. Only a change of revision then
     * counts, so that taking over an Application runs no hook. */
    const char *recorded = sl_operation_info(sl_json_at(state_of(app), "operation"), HOOKS_INFO);
    return recorded ? !sl_equal(recorded, digest) : !was_called_synced(app, target);
}

void app_hooks_record(sl_pass *pass, json_t *operation, const app_target *target)
{
    if (sl_operation_is_whole(operation))
        sl_operation_set_info(operation, HOOKS_INFO, sl_or(hooks_digest(pass, target), "none"));
}

void app_hooks_carry(const app_context *app, json_t *operation)
{
    const char *recorded = sl_operation_info(sl_json_at(state_of(app), "operation"), HOOKS_INFO);
    if (recorded && !sl_operation_is_whole(operation))
        sl_operation_set_info(operation, HOOKS_INFO, recorded);
}
