/* offers.h: which commands the dashboard offers, and whether each would work.
 *
 * No rule is repeated here. The command itself is run on a scratch pass whose writes are dropped,
 * and the API server is asked whether the caller may make those writes. */
#pragma once

#include "cli/access.h"

/* Gives the root of self's status tree, and the Rollouts in it that need a person, these members:
 *
 *     commands   [{verb, full, givesUp, awaited, refusal}], for the verbs of its kind
 *     state      sl_command_state.digest, which an order names
 *     pending    sl_command_state.pending
 *
 * An offer that would sync an Application has the `version`, and `prunes` if the policy has it
 * prune. That of `sync` has `passesSet`, from sl_set_bypassed_by_sync().
 *
 * An Application whose source can move has `diffTo`, with which a diff shows what its Sync would
 * apply, or else `diffMayBeAhead`.
 *
 * The root also gets `history`, from sl_history(). A release there that is kept, and is not what
 * runs, has the `offer` of a rollback to it. */
void sl_offers_add(sl_pass *pass, sl_access *access, json_t *tree);
