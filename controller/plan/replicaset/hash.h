/* hash.h: the short hashes in a Rollout's status and its ReplicaSets' names.
 *
 * Argo Rollouts hashes JSON as Go's structs lay it out. These do the same for steps and for the
 * common fields of a pod, so that both controllers usually arrive at the same names. Nothing
 * depends on that: a hash that was found on an object is never compared with a computed one to
 * decide that pods must change. */
#pragma once

#include "pass/pass.h"

const char *sl_steps_hash(sl_pass *pass, const json_t *steps);
const char *sl_template_hash(sl_pass *pass, const json_t *template, int64_t collisions);
