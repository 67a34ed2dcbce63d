/* passed_steps.h: which steps of a release ran to their end and passed. The index of the current
 * step does not tell, since people and shortcuts skip steps.
 *
 * Argo's CRD has no field for this, so it is stored as the message of a condition, with steps
 * counted from 1: "Steps that 6f496f9f78 has passed: 1-3, 5". */
#pragma once

#include "plan/rollout/spec.h"

typedef struct rollout_passed_steps {
    /* The record began with the release, so a step that is over and not in it was skipped. It does
     * not if another controller, or an earlier Sluice, began the release. */
    bool complete;
    bool passed[ROLLOUT_MAX_STEPS];
} rollout_passed_steps;

/* `hash` is that of the release's template. A message about any other gives an empty record. */
rollout_passed_steps rollout_passed_steps_parse(const char *message, const char *hash,
                                                bool complete);
/* Of the steps before `index`. NULL if that would say nothing. */
const char *rollout_passed_steps_format(sl_arena *arena, const rollout_passed_steps *record,
                                        const char *hash, size_t index);
