/* objects.h: the ReplicaSet and the Service that a template stands for. */
#pragma once

#include "plan/experiment/context.h"

/* On a ReplicaSet: the hash of the pod template alone, by which a later edit is noticed. */
#define EXPERIMENT_SOURCE_ANNOTATION "sluice.dev/template-hash"

/* Of the object that the template has, or is to get. */
sl_ref experiment_replica_set_ref(const experiment_context *ex,
                                  const experiment_template *template);
sl_ref experiment_service_ref(const experiment_context *ex, const experiment_template *template);

/* Both need the template's spec. */
json_t *experiment_replica_set_new(const experiment_context *ex,
                                   const experiment_template *template);
/* NULL if the template is to have none, or has no ReplicaSet yet, or there is no port. */
json_t *experiment_service_new(const experiment_context *ex, const experiment_template *template);
