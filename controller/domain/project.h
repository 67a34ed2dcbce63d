/* project.h: an AppProject, and the repositories that it allows. domain/window.h has when it allows
 * a sync, and plan/application/project.h where and of what. */
#pragma once

#include "base/error.h"
#include "pass/pass.h"

typedef struct sl_project {
    const char *name;
    json_t *spec; /* NULL allows everything, as a `default` that does not exist does */
} sl_project;

/* The project that an Application's spec names. */
const char *sl_project_name(const json_t *spec);

/* Fails if the project is missing, or does not take Applications from that namespace. */
int sl_project_read(sl_pass *pass, const char *name, const char *namespace, sl_project *ret,
                    sl_error *err);

/* The same for a spec of self's, which may be a set's template. A templated project differs from
 * row to row, so it cannot govern the set's own lookups. In the home namespace those then have no
 * project, and use only the credentials that all projects share. Elsewhere they have the project
 * `default`. */
int sl_project_of_template(sl_pass *pass, const json_t *spec, sl_project *ret, sl_error *err);

/* Fails with -EPERM and "AppProject NAME: spec.LIST does not allow WHAT NAME". */
int sl_project_deny(const sl_project *project, const char *list, const char *what, const char *name,
                    sl_error *err);

/* Its `sourceRepos`; or NULL, which allows every URL. */
json_t *sl_project_source_repos(sl_arena *arena, const sl_project *project);
/* Whether one of those patterns allows the URL, and none that begins with "!" denies it. */
bool sl_source_repos_allow(sl_arena *arena, const json_t *patterns, const char *url);
