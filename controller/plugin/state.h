/* state.h: what a plugin asks to have kept for its next call: a step's status_json, and a
 * measurement's metadata.
 *
 * The state is stored where others read it, so secrets in it are redacted. It then gains the member
 * SL_MASKED_STATE, from which the next call gets the state as the plugin gave it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/mask.h"

#define SL_MASKED_STATE "sluice.dev/masked"

/* Adds that member to `redacted`, if it differs from `exact`. Fails with -EBADMSG if the state uses
 * a name that is Sluice's. `secrets` are those of the call. */
int sl_plugin_state_mask(sl_arena *arena, const json_t *exact, json_t *redacted,
                         sl_mask_secrets secrets, sl_error *err);

/* The request with its state as the plugin gave it. It lives in the arena, or is the argument.
 * Fails with -EINVAL if a secret that the state holds is gone. */
int sl_plugin_state_restore(sl_arena *arena, json_t *request, sl_mask_secrets secrets, json_t **ret,
                            sl_error *err);
