/* spec.h: an Application's spec and operation, as typed structs. docs/applications.md has the
 * fields. */
#pragma once

#include "domain/cluster.h"
#include "plan/source/source.h"

typedef enum app_consent {
    APP_CONSENT_GIVEN,
    APP_CONSENT_REFUSED,
    APP_CONSENT_ASK, /* a person must confirm */
} app_consent;

typedef struct app_sync_options {
    bool create_namespace, out_of_sync_only, respect_ignored, fail_on_shared;
    bool replace, force, prune_last, kind_may_be_missing, skip_validation;
    bool server_side, migrate, never_migrate; /* see ownership.c */
    app_consent to_prune, to_delete;
    const char *propagation; /* of a prune */
} app_sync_options;

/* Applies one option such as "PruneLast=true". False if there is no such option. */
bool app_sync_option(app_sync_options *options, const char *text);

typedef struct app_retry {
    int64_t limit; /* negative for none */
    int64_t first_ms, factor, longest_ms;
} app_retry;

typedef struct app_ignore_rule {
    const char *group, *kind;     /* patterns */
    const char *namespace, *name; /* NULL for any */
    sl_field_paths_list paths;
    sl_strings managers;
    const char *error; /* of a rule in argocd-cm */
} app_ignore_rule;

typedef SL_LIST(app_ignore_rule) app_ignore_rules;

typedef struct app_spec {
    const char *project;
    sl_sources sources;
    sl_destination destination;
    bool automated, prune, self_heal, allow_empty;
    app_sync_options options;
    json_t *namespace_metadata; /* managedNamespaceMetadata, or NULL */
    app_ignore_rules ignored;
    uint64_t ignored_hash;
    int64_t history_limit;
} app_spec;

typedef struct app_operation {
    sl_sources sources; /* its own, or else the spec's */
    app_sync_options options;
    app_retry retry;
    bool automated, prune, dry_run, skip_hooks;
    bool repairs; /* it undoes drift */
    json_t *only; /* the resources that it is limited to, or NULL */
} app_operation;

/* Whether the operation undoes drift, for the Application's own policy or for its set's. */
bool app_operation_repairs(const json_t *operation);

/* Both take the whole Application, and fill in *ret as far as they can even when they fail. */
int app_spec_parse(sl_arena *arena, json_t *application, app_spec *ret, sl_error *err);
int app_operation_parse(sl_arena *arena, json_t *application, const app_spec *spec,
                        app_operation *ret, sl_error *err);
