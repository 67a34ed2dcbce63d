/* project.h: what an AppProject lets its Applications do. domain/window.h has when. */
#pragma once

#include "domain/cluster.h"
#include "plan/source/source.h"

/* sl_project_read() for self, which also fails if the project has what Sluice does not enforce. */
int app_project_read(sl_pass *pass, const char *name, sl_project *ret, sl_error *err);

/* Each fails with -EPERM, and names the project's list that denies. */

int app_project_allow_sources(sl_arena *arena, const sl_project *project, sl_sources sources,
                              sl_error *err);
/* Also checks the limits in the cluster's own Secret. `namespace` may be NULL. */
int app_project_allow_destination(const sl_project *project, const sl_known_cluster *cluster,
                                  const char *namespace, sl_error *err);
/* `namespace` is NULL for a cluster-scoped object. */
int app_project_allow_object(const sl_project *project, const sl_known_cluster *cluster,
                             const char *group, const char *kind, const char *namespace,
                             const char *name, sl_error *err);
