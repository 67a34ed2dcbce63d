#include "plan/rollout/finalize.h"

#include "api/meta.h"
#include "plan/rollout/release.h"
#include "plan/rollout/traffic/routers.h"
#include "plan/step/cleanup.h"

static void set_finalizer(const sl_pass *pass, json_t *draft, const char *name, bool wanted)
{
    /* The API server takes no new finalizer once a deletion has begun. */
    if (!wanted || !sl_being_deleted(pass->self->json))
        sl_set_finalizer(draft, name, wanted);
}

void rollout_guard_deletion(sl_pass *pass, sl_step_runner_state state, bool routed)
{
    json_t *before = sl_pack(pass, "{s:{s:O*}}", "metadata", "finalizers",
                             sl_json_at(pass->self->json, "metadata", "finalizers"));
    json_t *after = sl_keep(pass, json_deep_copy(before));
    bool owed =
        sl_cleanups_guard_deletion(pass, sl_plugin_entries_parse(pass->arena, state.plugins));
    set_finalizer(pass, after, ROLLOUT_PLUGINS_FINALIZER, owed);
    /* A clean-up that came too late for its own finalizer makes do with the routes'. */
    bool unguarded = owed && !sl_finalizer(after, ROLLOUT_PLUGINS_FINALIZER);
    set_finalizer(pass, after, SL_TRAFFIC_FINALIZER, routed || unguarded);
    sl_begin_independent_writes(pass);
    sl_patch(pass, pass->self, sl_keep(pass, sl_json_diff(before, after)));
}

static const char *describe_routes(sl_pass *pass, const rollout_routers_report *routers)
{
    return sl_sprintf(pass, "being deleted; its routes are being put back%s%s",
                      routers->message ? ": " : "", sl_or(routers->message, ""));
}

void rollout_finalize(const rollout_observed *seen)
{
    sl_pass *pass = seen->pass;
    rollout_status status = seen->stored;
    sl_step_runner runner = rollout_release_stored_runner(seen);
    runner.state = (sl_step_runner_state){.plugins = status.runner.plugins};
    if (rollout_status_release_is_aborted(&status))
        sl_step_runner_abort(&runner, SL_REASON_ABORTED);
    sl_step_runner_skip(&runner, SIZE_MAX, "the Rollout was deleted");
    bool settled = sl_cleanups_settle(&runner);

    rollout_routers_report routers = rollout_routers_release(seen);

    int64_t generation = sl_generation(pass->self->json);
    if (runner.state.plugins != status.runner.plugins || routers.message ||
        (!settled && status.observed_generation != generation)) {
        status.runner.plugins = runner.state.plugins;
        status.observed_generation = generation;
        status.phase = "Progressing";
        status.message =
            routers.message ? describe_routes(pass, &routers)
                            : sl_cleanups_describe_deletion(
                                  pass, sl_plugin_entries_parse(pass->arena, runner.state.plugins));
        sl_set_status(pass, rollout_status_json(pass, &status));
    }
    rollout_route_writes_list(pass, routers.writes);
    rollout_guard_deletion(pass, runner.state, routers.leaving);
}
