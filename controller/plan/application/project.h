/* project.h: what an AppProject lets its Applications do. model/window.h has when. */
#pragma once

#include "model/cluster.h"
#include "plan/source/source.h"

typedef struct sl_project {
    const char *name;
    json_t *spec; /* checked; NULL for a `default` that does not exist, which allows all */
} sl_project;

/* Fails if the project is missing or invalid, or does not take Applications from self's namespace.
 */
int sl_project_read(sl_pass *pass, const char *name, sl_project *ret, sl_error *err);

/* Each fails with -EPERM, and names the list that objects. */

int sl_project_allow_sources(sl_arena *arena, const sl_project *project, sl_sources sources,
                             sl_error *err);
/* It also holds the cluster to what its own Secret allows. `namespace` may be NULL. */
int sl_project_allow_place(const sl_project *project, const sl_known_cluster *cluster,
                           const char *namespace, sl_error *err);
/* `namespace` is NULL for a cluster-scoped object. */
int sl_project_allow_object(const sl_project *project, const sl_known_cluster *cluster,
                            const char *group, const char *kind, const char *namespace,
                            const char *name, sl_error *err);
