#include "plan/rollout/finalize.h"

#include "api/meta.h"
#include "plan/rollout/release.h"
#include "plan/step/cleanup.h"

void rollout_guard_deletion(sl_pass *pass, sl_step_runner_state state)
{
    bool wanted =
        sl_cleanups_guard_deletion(pass, sl_plugin_entries_parse(pass->arena, state.plugins));
    /* The API server takes no new finalizer once a deletion has begun. */
    if (wanted && sl_being_deleted(pass->self->json))
        return;
    sl_begin_independent_writes(pass);
    sl_patch_finalizer(pass, ROLLOUT_PLUGINS_FINALIZER, wanted);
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

    int64_t generation = sl_generation(pass->self->json);
    if (runner.state.plugins != status.runner.plugins ||
        (!settled && status.observed_generation != generation)) {
        status.runner.plugins = runner.state.plugins;
        status.observed_generation = generation;
        status.phase = "Progressing";
        status.message = sl_cleanups_describe_deletion(
            pass, sl_plugin_entries_parse(pass->arena, runner.state.plugins));
        sl_set_status(pass, rollout_status_json(pass, &status));
    }
    rollout_guard_deletion(pass, runner.state);
}
