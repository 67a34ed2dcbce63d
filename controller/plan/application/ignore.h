/* ignore.h: the parts of an object that are not the source's to decide. */
#pragma once

#include "plan/application/target.h"

/* The places in the manifest's live object that are another controller's: a canary's selector on a
 * Service, and an autoscaler's replicas. With `by_rule`, those of spec.ignoreDifferences too. */
sl_place_list sl_ignored_places(sl_app *app, const sl_manifest *manifest, bool by_rule);
bool sl_has_ignore_rule(const sl_app *app, const sl_resource *resource);

/* A copy of the manifest with what `live`, which may be NULL, has in those places. */
json_t *sl_manifest_keeping(sl_pass *pass, const sl_manifest *manifest, sl_place_list places,
                            const json_t *live);
