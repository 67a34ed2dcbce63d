/* pull_listing.h: the host that a pullRequest generator names, and its list of pull requests. */
#pragma once

#include "plan/appset/generate/generator.h"

/* The generator's `github`, `gitlab` or `gitea`, or NULL. It leaves its errors in the field. */
const sl_field *appset_pull_host(sl_field *generator);

typedef struct appset_pull_query {
    const char *type; /* the key of that field */
    json_t *host;     /* and its value */
    const char *project;
    int64_t interval_ms;
    bool may_be_missing; /* a repository that is not found has no pull requests */
} appset_pull_query;

/* Fails as a listing would before it asks the host. `secret` is the one that tokenRef names. */
int appset_check_pull_token(sl_pass *pass, appset_pull_query query, const json_t *secret,
                            sl_error *err);

/* The `pulls` of SL_JOB_PULL_REQUESTS. It notes the listing in the generation's inputs. */
int appset_list_pulls(appset_generation *generation, appset_pull_query query, json_t **ret,
                      sl_error *err);
