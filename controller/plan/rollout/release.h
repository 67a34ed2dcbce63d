/* release.h: the turning points of a release, whatever its strategy: it begins, it is aborted or
 * retried, and its ReplicaSet becomes the stable one. */
#pragma once

#include "plan/rollout/context.h"

/* On a Rollout, until the controller has seen it: the digest of the template that promoteFull was
 * set for, when the status was still about an earlier spec. */
#define ROLLOUT_PROMOTE_ANNOTATION "sluice.dev/promote-template"

/* Takes in a new template, new steps, and what people have written to the status. */
void rollout_release_open(rollout_context *ro);

void rollout_release_abort(rollout_context *ro, const char *reason);
void rollout_release_promote(rollout_context *ro, const char *reason);

/* The whole pass over a Rollout that is being deleted: its plugins are told, for as long as it
 * lasts. No finalizer makes it last, since that would hang under any other controller, or none. */
void rollout_release_abandon(sl_pass *pass);

/* Whether the stored status already tells of the abort of this very attempt. */
bool rollout_release_was_aborted(const rollout_context *ro);

/* Whether the current ReplicaSet is the stable one, or older. */
bool rollout_release_goes_back(const rollout_context *ro);
