/* observe.h: reads a Rollout and all that belongs to it. */
#pragma once

#include "plan/rollout/observed.h"

/* Only the stored status, the spec and the workload. It fills in what it can even when it fails,
 * and the error is the spec's if there is one. */
int rollout_observe_spec(sl_pass *pass, rollout_observed *out, sl_error *err);

typedef enum rollout_scope {
    ROLLOUT_SCOPE_NOTHING,    /* wait for a reply, or for a missing object to appear */
    ROLLOUT_SCOPE_SPEC_ERROR, /* report out->spec_error, and touch nothing */
    ROLLOUT_SCOPE_ABORT,      /* the same, but go back to the stable pods */
    ROLLOUT_SCOPE_ALL,
} rollout_scope;

/* Everything. Returns how much this pass can do with it. */
rollout_scope rollout_observe(sl_pass *pass, rollout_observed *out);
