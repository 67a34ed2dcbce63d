/* routing.h: objects that an Application deploys and a Rollout routes traffic with. */
#pragma once

#include "plan/application/target.h"

/* The keys of those marks on `live` whose Rollouts are gone. They count for nothing. */
sl_strings app_abandoned_marks(app_context *app, const json_t *live);

/* The manifest with what Rollouts have changed in `live`, which may be NULL. That is what the
 * object should be, so a sync applies it and a comparison expects it. The result is not to be
 * changed. */
const json_t *app_manifest_as_routed(app_context *app, const app_manifest *manifest,
                                     const json_t *live);

/* Copies the Rollouts' marks from `live` to a body that is to replace it. */
void app_keep_routing_marks(const json_t *live, json_t *body);
