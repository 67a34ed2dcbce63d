/* release_log.h: a Rollout's releases, as domain/release_log.h describes them. */
#pragma once

#include "domain/release_log.h"

/* The release that the Rollout's status tells of, if any. */
sl_release_log rollout_present_release(sl_arena *arena, const json_t *rollout,
                                       sl_objects replica_sets);

/* All that its ReplicaSets tell of, in no order. */
sl_release_log rollout_kept_releases(sl_arena *arena, const json_t *rollout,
                                     sl_objects replica_sets);
