/* runners.h: the runners of plan/step that carry out a wave's gates, and what becomes of the gates
 * that still run when their attempt is over. */
#pragma once

#include "plan/appset/release/release.h"
#include "plan/appset/release/snapshot.h"

/* The label of the AnalysisRuns of gates. */
#define APPSET_ATTEMPT_LABEL "sluice.dev/attempt"
/* Held only while a gate's plugin would be left waiting, so that a set can otherwise be deleted
 * when no controller runs. */
#define APPSET_GATES_FINALIZER "sluice.dev/gates"

/* A pass's runners. Call sl_step_runner_act() on each once the status is written. */
typedef SL_LIST(sl_step_runner *) appset_runners;

/* A runner for the gates of one wave of `snapshot`. It is added to `runners`. */
sl_step_runner *appset_runner_new(sl_pass *pass, const appset_release *release,
                                  const appset_snapshot *snapshot, size_t wave,
                                  sl_step_runner_state state, appset_runners *runners);

/* Stops the gates of the current attempt. Those whose plugins must be told go to release->retired.
 */
void appset_gates_retire(sl_pass *pass, appset_release *release, const char *reason,
                         appset_runners *runners);
/* Tells the plugins of retired gates. True once none is left to tell. */
bool appset_retired_settle(sl_pass *pass, appset_release *release, appset_runners *runners);
/* The clean-ups of all retired gates, in order. */
sl_plugin_entries appset_retired_entries(sl_arena *arena, const appset_release *release);
/* Retires and settles, for when no attempt will follow. */
void appset_gates_close(sl_pass *pass, appset_release *release, const char *reason,
                        appset_runners *runners);

/* Whether a plugin is at work for the release, or has yet to be told that it should not be. A
 * deletion waits for a clean-up that keeps failing only if its plugin has cleanupOnDelete. */
bool appset_gates_are_open(sl_pass *pass, const appset_release *release);
