/* rollback.h: a person's rollback of a Rollout, after domain/rolled_back.h. Beside `refused`, the
 * annotation has `hash`: the ReplicaSet to go back to, until that is the stable one. Meanwhile, and
 * while the spec's template is refused, a ReplicaSet's template stands in for the spec's. */
#pragma once

#include "pass/command.h"
#include "plan/rollout/context.h"

/* Fills in seen->rollback, and replaces seen->spec.template if a rollback is in force. Fails with
 * -ENOENT if the ReplicaSet that it takes is gone. */
int rollout_rollback_observe(rollout_observed *seen, sl_error *err);

/* Whether the status knows of the last rollback or retry, which change no generation. The
 * arguments are those of rollout_status_is_current(). */
bool rollout_rollback_is_reported(const rollout_status *status, const json_t *rollout,
                                  const json_t *workload);

/* Adds a rollback that is in force to the phase, message and conditions. */
void rollout_rollback_report(const rollout_context *ro, rollout_status *status);

/* Takes `hash` out of a copy of the Rollout's annotations once it has been reached. */
void rollout_rollback_annotate(const rollout_observed *seen, json_t *annotations);

/* The commands `rollback`, to the revision of that number, and `retry`, of one that is in force. */
int rollout_rollback_begin(const rollout_observed *seen, const sl_command *command, sl_error *err);
void rollout_rollback_end(const rollout_observed *seen);
