/* policy.h: what an object's annotations ask for. */
#pragma once

#include <jansson.h>

#include "base/regex.h"
#include "lang/semver.h"

/* One source whose version is followed. */
typedef struct sl_chart_rule {
    const char *name;                   /* of the chart */
    const char *url, *chart, *revision; /* as the source has them; chart may be NULL */
    json_t *path;                       /* the keys and indexes from the object to the source */

    const char *constraint_text;
    const sl_constraint *constraint;
    sl_regex *allow_tags; /* NULL for all */
    sl_strings ignore_tags;
    const char *pull_secret;
    const char *pull_key; /* holds "user:password"; NULL if the Secret is a Docker config */
} sl_chart_rule;

/* Where to write back. A member that is NULL comes from the Application that syncs the
 * object. */
typedef struct sl_chart_git {
    bool enabled;
    const char *url, *branch, *path;
    const char *review_branch; /* a template; NULL to commit to `branch` itself */
    const char *secret;        /* NULL for the repository's own */
} sl_chart_git;

typedef struct sl_chart_policy {
    SL_LIST(sl_chart_rule) rules;
    const json_t *spec; /* the Application's, or the template's */
    int64_t min_age_ms, max_wait_ms;
    sl_chart_git git;
} sl_chart_policy;

/* Whether the object has a chart-version annotation at all. */
bool sl_chart_is_followed(const json_t *object);
/* The name of the ApplicationSet that owns it, or NULL. */
const char *sl_chart_owner(const json_t *object);

int sl_chart_policy_parse(sl_arena *arena, json_t *object, sl_chart_policy *ret, sl_error *err);
