/* settings.h: what argocd-cm says of comparing and applying: the keys
 *
 *     resource.customizations.ignoreDifferences.all, .KIND and .GROUP_KIND
 *     resource.customizations, for its members named ignoreDifferences
 *     resource.inclusions and resource.exclusions
 *     application.resourceTrackingMethod and application.instanceLabelKey
 */
#pragma once

#include "plan/application/spec.h"

/* Patterns. An empty list matches all. */
typedef struct app_kind_filter {
    sl_strings groups, kinds, clusters;
} app_kind_filter;

typedef SL_LIST(app_kind_filter) app_kind_filters;

typedef struct app_settings {
    app_ignore_rules ignored; /* one that has an `error` stops only the objects that it covers */
    app_kind_filters included, excluded;
    const char *tracking_label; /* that Argo CD may have tracked objects by, or NULL */
    bool sets_label;            /* every object is to get it */
    uint64_t hash;              /* of the rules in `ignored` */
    const char *error;          /* of a key that concerns every object */
} app_settings;

/* `data` is the ConfigMap's, and may be NULL. Each error begins with the ConfigMap and the key. */
app_settings app_settings_parse(sl_arena *arena, const json_t *data);

/* The first thing that is wrong with the value of one of those keys. Any other key is fine. */
int app_settings_check(const char *key, const char *value, sl_error *err);

/* Whether Applications leave that kind alone in the cluster with that URL. */
bool app_settings_exclude(const app_settings *settings, const char *server, const char *group,
                          const char *kind);
