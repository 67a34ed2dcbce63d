/* record.h: what is remembered of each chart, in the object's SL_CHART_STATE annotation. It is
 * written in the same request as the version, so the two never disagree. */
#pragma once

#include "pass/pass.h"
#include "plan/chart/policy.h"

/* A copy of the annotation's JSON: {error, charts: {NAME: record}}. Empty if the annotation is
 * absent or damaged. */
json_t *sl_chart_state_read(sl_arena *arena, const json_t *object);
/* Adds to a merge patch whatever makes the annotation hold `state`. */
void sl_chart_state_write(sl_pass *pass, const json_t *state, json_t *patch);

/* A copy of the rule's record in `state`, brought up to date with the object: a version that has
 * been set back or rolled back is refused from now on. */
json_t *sl_chart_observe(sl_pass *pass, const sl_chart_rule *rule, const json_t *state);

/* Adds a version to a record's `refused`, with an event, unless it is there. */
void sl_chart_refuse(sl_pass *pass, const char *chart, json_t *refused, const char *version,
                     const char *reason);
