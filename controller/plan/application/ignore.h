/* ignore.h: the parts of an object that are not the source's to decide. */
#pragma once

#include "plan/application/target.h"

/* The fields of the manifest's live object that another controller owns: a Rollout's selector on a
 * Service, and the replicas of a workload that an autoscaler or a Rollout scales. `by_rule` adds
 * the fields of the ignoreDifferences in the spec and in argocd-cm. */
sl_field_paths_list app_ignored_paths(app_context *app, const app_manifest *manifest, bool by_rule);
/* The managedFieldsManagers of those rules. */
sl_strings app_trusted_managers(const app_context *app, const app_resource *resource);
bool app_has_ignore_rule(const app_context *app, const app_resource *resource);
/* What is wrong with a rule that covers the resource, or NULL. */
const char *app_ignore_rule_error(const app_context *app, const app_resource *resource);

/* A copy of the manifest in which those fields, the fields of those managers, and what Rollouts
 * have routed have the values of `live`, which may be NULL. */
json_t *app_manifest_keeping(app_context *app, const app_manifest *manifest,
                             sl_field_paths_list paths, sl_strings managers, const json_t *live);
