/* pod_spec.h: the fields that every strategy has for its pods and Services. */
#pragma once

#include "plan/rollout/spec.h"

/* {labels, annotations} for the pods in some role, or NULL. */
json_t *rollout_pod_metadata_parse(sl_field *strategy, const char *key, const rollout_spec *spec);
/* Fills in spec->anti_affinity. */
void rollout_anti_affinity_parse(sl_field *strategy, rollout_spec *spec);
/* A Service's name, or NULL. It is added to spec->services, where no other field may have it. */
const char *rollout_service_parse(sl_field *strategy, const char *key, rollout_spec *spec);
/* An `analysis` block that names a template, or NULL. */
sl_field *rollout_analysis_parse(sl_field *block, bool background);
