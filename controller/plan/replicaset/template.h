/* template.h: what a ReplicaSet's pod template has beyond its owner's: the hash and serving labels,
 * the labels and annotations of its role, and the rule that keeps a canary off the stable pods'
 * nodes. */
#pragma once

#include "pass/pass.h"

/* On a ReplicaSet, as JSON: the role's metadata that its template has now. */
#define SL_ROLE_METADATA_ANNOTATION "rollout.argoproj.io/ephemeral-metadata"

/* The {labels, annotations} in such an annotation of an object, or NULL. */
json_t *sl_role_metadata_in(sl_pass *pass, const json_t *object, const char *annotation);

/* Changes an ObjectMeta in place: takes out what `before` put in, and puts in `after`. What the
 * role had covered comes back from `base`. Any but the first may be NULL. */
void sl_role_metadata_swap(json_t *metadata, const json_t *before, const json_t *after,
                           const json_t *base);

/* Changes a template in place to avoid the pods with that hash, or none if either is NULL. */
void sl_template_avoid(sl_pass *pass, json_t *template, const json_t *anti_affinity,
                       const char *hash);

/* A copy of a ReplicaSet's template without these additions. `base` is as above. */
json_t *sl_template_bare(sl_pass *pass, const json_t *replica_set, const json_t *base);
