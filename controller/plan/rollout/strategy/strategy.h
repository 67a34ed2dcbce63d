/* strategy.h: what differs between the ways of moving to a new template.
 *
 * A strategy moves the release along, and then says which ReplicaSets and Services it wants. The
 * shared code does the rest: it starts and ends releases, takes in commands, resizes within the
 * bounds, switches Services, and reports. To add one, write these functions, and list the table in
 * strategy.c. */
#pragma once

#include "plan/rollout/context.h"

struct rollout_strategy {
    const char *key;          /* its member of spec.strategy */
    const char *pause_reason; /* in pauseConditions, for the pause that the runner holds */

    /* Fills in the part of the spec that is marked as the strategy's. After an error, what it has
     * filled in must still be enough for an abort's goal. */
    void (*parse)(sl_field *member, rollout_spec *spec);
    /* Checks what the spec names in the cluster. The error begins with the field's path. */
    int (*check)(const rollout_observed *seen, sl_error *err);

    /* Notes in the status what it finds in the cluster, also for an aborted release. Optional. */
    void (*observe)(rollout_context *ro);
    /* Moves a release that is not aborted as far as it can go now. It may promote or abort it. */
    rollout_wait (*advance)(rollout_context *ro);
    rollout_goal (*goal)(const rollout_context *ro);

    /* The state of its steps and analyses, from and to its own part of the stored status. */
    void (*read_status)(const json_t *stored, rollout_status *status);
    void (*write_status)(json_t *stored, const rollout_status *status);
};

extern const rollout_strategy rollout_canary, rollout_blue_green;

/* The one that the Rollout's spec names. A spec that names none is refused; it gets the first. */
const rollout_strategy *rollout_strategy_of(const json_t *rollout);
/* Checks that spec.strategy names exactly one, and has that one fill in its part of the spec. */
void rollout_strategy_parse(sl_field *strategy, rollout_spec *spec);
/* Writes its part of the status, and clears what another strategy has left. */
void rollout_strategy_write_status(const rollout_strategy *strategy, json_t *stored,
                                   const rollout_status *status);
