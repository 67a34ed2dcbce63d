/* ignore.h: the parts of an object that are not the source's to decide. */
#pragma once

#include "plan/application/target.h"

/* The fields of the manifest's live object that another controller owns: a canary's selector on
 * a Service, and an autoscaler's replicas. `by_rule` adds the fields of spec.ignoreDifferences. */
sl_field_paths_list app_ignored_paths(app_context *app, const app_manifest *manifest, bool by_rule);
bool app_has_ignore_rule(const app_context *app, const app_resource *resource);

/* A copy of the manifest in which those fields have the values of `live`, which may be NULL. */
json_t *app_manifest_keeping(sl_pass *pass, const app_manifest *manifest, sl_field_paths_list paths,
                             const json_t *live);
