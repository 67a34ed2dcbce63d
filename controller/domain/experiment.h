/* experiment.h: what an Experiment says, for the planner that runs it and for those that wait for
 * it. docs/experiments.md has the fields. */
#pragma once

#include "api/field.h"
#include "domain/analysis_status.h"

#define SL_EXPERIMENT_MAX_TEMPLATES 20
#define SL_EXPERIMENT_MAX_ANALYSES 20

/* Argo's annotations on the ReplicaSets and Services of an Experiment. */
#define SL_EXPERIMENT_NAME_ANNOTATION "experiment.argoproj.io/name"
#define SL_EXPERIMENT_TEMPLATE_ANNOTATION "experiment.argoproj.io/template-name"

/* On an Experiment whose Rollout gives it traffic, as JSON: `templates` names those that have a
 * weight, and `ports` has the ports by which routes reach the Rollout's own Services. */
#define SL_EXPERIMENT_TRAFFIC_ANNOTATION "sluice.dev/traffic"

/* The condition that tells how a Successful Experiment ended, and its reason if it was cut short.
 */
#define SL_EXPERIMENT_COMPLETED "Completed"
#define SL_EXPERIMENT_TERMINATED "ExperimentTerminated"

/* Pending counts as running. */
sl_analysis_phase sl_experiment_phase(const json_t *experiment);
/* Whether it is Successful only because it was terminated. Do not show that as passed. */
bool sl_experiment_was_terminated(const json_t *experiment);
/* Whether it has neither a duration nor a required analysis, so that only `terminate` ends it. */
bool sl_experiment_is_open_ended(const json_t *experiment);
/* The entry of status.templateStatuses, or NULL. */
json_t *sl_experiment_template_status(const json_t *experiment, const char *template);

/* Checks what an Experiment's spec and a canary's step have in common: all but the members of each
 * template and the `valueFrom` of each argument. Errors go to the field. */
void sl_experiment_block_check(sl_field *block);

/* What an argument's {{tags}} stand for, as data for the flat template syntax. */
json_t *sl_experiment_tags(sl_arena *arena, int64_t available_ms, int64_t duration_ms);
void sl_experiment_tags_add(sl_arena *arena, json_t *tags, const char *template, const char *hash,
                            const char *replica_set);
