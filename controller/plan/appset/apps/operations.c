#include "plan/appset/apps/operations.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "domain/rollback.h"
#include "plan/appset/release/app_state.h"
#include "plan/source/operation.h"

#define REPAIRS_FORGOTTEN_AFTER_MS (10 * SL_MINUTE)

static json_t *operation_new(sl_pass *pass, const json_t *spec, const char *reason)
{
    const json_t *policy = sl_json_at(spec, "syncPolicy");
    json_t *retry = sl_keep(pass, json_deep_copy(sl_json_at(policy, "retry")));
    /* With it, Argo CD would retry at the newest revision, which no earlier wave may have had. */
    json_object_del(retry, "refresh");
    json_t *operation =
        sl_pack(pass, "{s:{s:s, s:b}, s:O}", "initiatedBy", "username", "applicationset-controller",
                "automated", true, "retry",
                retry ? retry : sl_pack(pass, "{s:i}", "limit", SL_AUTOMATED_RETRIES));
    json_t *sync = sl_json_ensure(operation, "sync");
    sl_json_set_bool(sync, "prune", sl_json_bool(policy, "automated", "prune"));
    sl_json_set(sync, "syncOptions", sl_json_at(policy, "syncOptions"));
    sl_operation_set_info(operation, "Reason", reason);
    return operation;
}

json_t *appset_delivery(const appset_plan *plan, const appset_member *member)
{
    sl_pass *pass = plan->pass;
    bool rollback = appset_reversed(&plan->release);
    sl_revisions revisions;
    json_t *spec = appset_entry_spec(pass->arena, member->target, &revisions);
    json_t *operation =
        operation_new(pass, spec,
                      sl_sprintf(pass, "ApplicationSet %s, wave %zu%s", pass->self->ref.name,
                                 member->wave + 1, rollback ? ", rolling back" : ""));
    sl_operation_pin(operation, sl_sources_parse(sl_field_root(pass->arena, spec)), revisions);
    sl_operation_set_info(operation, APPSET_RELEASE_INFO, appset_tag(plan, rollback));
    if (rollback)
        sl_operation_set_info(operation, SL_ROLLBACK_INFO, plan->release.rollback.target.id);
    if (rollback && plan->release.rollback.requested)
        sl_operation_set_info(operation, SL_REQUESTED_INFO, "true");
    /* A Rollout that has yet to get this release's template would retry an earlier one. */
    if (!rollback && plan->release.retried &&
        appset_content_is(member->app->observed->operation.content, member->target->content))
        sl_operation_set_info(operation, SL_RETRY_CANARIES_INFO, "true");
    return operation;
}

/* Its Rollouts may have outlived it on a newer release, so a sync to its fallback is marked as a
 * rollback. */
json_t *appset_restoration(const appset_plan *plan, const appset_member *member)
{
    sl_pass *pass = plan->pass;
    const appset_entry *entry = appset_entry_to_restore(plan, member);
    sl_revisions revisions;
    json_t *spec = appset_entry_spec(pass->arena, entry, &revisions);
    json_t *operation = operation_new(pass, spec, "restoring a deleted Application");
    sl_operation_pin(operation, sl_sources_parse(sl_field_root(pass->arena, spec)), revisions);
    if (entry == member->fallback)
        sl_operation_set_info(operation, SL_ROLLBACK_INFO, plan->fallback->id);
    return operation;
}

static json_t *repetition(sl_pass *pass, const json_t *live)
{
    json_t *last = appset_last_sync(pass->arena, live, true);
    json_t *operation = operation_new(pass, sl_json_at(live, "spec"), "repairing drift");
    json_object_update(sl_json_at(operation, "sync"), sl_json_at(last, "sync"));
    SL_JSON_EACH (item, sl_json_at(last, "info"))
        if (sl_skip_prefix(sl_json_str(item, "name"), "sluice.dev/") &&
            !sl_one_of(sl_json_str(item, "name"),
                       SL_STRINGS(SL_REQUESTED_INFO, SL_RETRY_CANARIES_INFO)))
            sl_operation_set_info(operation, sl_json_str(item, "name"),
                                  sl_or(sl_json_str(item, "value"), ""));
    return operation;
}

json_t *appset_repair(const appset_plan *plan, const appset_member *member)
{
    sl_pass *pass = plan->pass;
    const json_t *live = sl_parsed(pass, member->app->live);
    const appset_operation *last = &member->app->observed->operation;
    json_t *operation =
        appset_is_lost(plan, member) ? appset_restoration(plan, member) : repetition(pass, live);

    bool in_a_row = pass->now_ms < last->finished_ms + REPAIRS_FORGOTTEN_AFTER_MS;
    sl_operation_set_info(operation, SL_REPAIR_INFO,
                          sl_sprintf(pass, "%" PRId64, in_a_row ? last->repairs + 1 : 1));
    return operation;
}
