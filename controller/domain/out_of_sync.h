/* out_of_sync.h: what an Application's OutOfSync consists of, from its status. */
#pragma once

#include <jansson.h>

#include "base/arena.h"

/* The versions that a holder of `source(s)` and one of `revision(s)` name, for people: "1.2.0,
 * 4f0c2a9e". "" if there are none. */
const char *sl_revisions_text(sl_arena *arena, const json_t *sourced, const json_t *revised);

/* "the cluster differs from version 1.1.0 in Deployment shop/cart, Secret shop/key (missing)" */
const char *sl_describe_out_of_sync(sl_arena *arena, const json_t *application);

/* The objects that the last sync would have deleted if it had pruned:
 * "ConfigMap shop/flags, Service shop/next". NULL if there are none. */
const char *sl_left_unpruned(sl_arena *arena, const json_t *application);
