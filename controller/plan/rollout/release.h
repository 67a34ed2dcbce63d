/* release.h: the turning points of a release, whatever its strategy: it begins, it is aborted or
 * retried, and its ReplicaSet becomes the stable one. */
#pragma once

#include "plan/rollout/context.h"

/* On a Rollout, until the controller has seen it: the digest of the template that promoteFull was
 * set for, when the status was still about an earlier spec. */
#define ROLLOUT_PROMOTE_ANNOTATION "sluice.dev/promote-template"
/* Likewise for an abort, when a workload has a template that the controller has yet to take in. The
 * abort may reach the controller before that template does. */
#define ROLLOUT_ABORT_ANNOTATION "sluice.dev/abort-template"
/* Held only for plugins with cleanupOnDelete, since it would hang under any other controller. */
#define ROLLOUT_PLUGINS_FINALIZER "sluice.dev/step-plugins"

/* On a ReplicaSet that has been stable under a strategy that directs traffic, for as long as it has
 * had pods since. */
#define ROLLOUT_WAS_ACTIVE_ANNOTATION "sluice.dev/was-active"

/* Starts a pass's decisions from the stored status. Takes in a new template, new steps, and the
 * commands that people have written to the status; with a spec_error, only the abort. */
void rollout_release_open(rollout_context *ro, const rollout_observed *seen);
/* Makes the runner's Terminate and Abort calls, and puts its state back into the status. */
void rollout_release_close(rollout_context *ro);

void rollout_release_abort(rollout_context *ro, const char *reason);
/* A failure aborts the release, and an inconclusive verdict pauses it. */
void rollout_release_judge(rollout_context *ro, sl_step_verdict verdict, const char *message);
void rollout_release_promote(rollout_context *ro, const char *reason);

/* A runner on the stored status. It names the revisions that its plugins know. */
sl_step_runner rollout_release_stored_runner(const rollout_observed *seen);

/* Whether the stored status already tells of the abort of this very attempt. */
bool rollout_release_was_aborted(const rollout_context *ro);

/* Whether `current` is the stable ReplicaSet, or an older one. */
bool rollout_release_goes_back(const sl_replica_set *current, const sl_replica_set *stable);
