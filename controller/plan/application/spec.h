/* spec.h: an Application's spec and operation, as typed structs. docs/applications.md has the
 * fields. */
#pragma once

#include "model/cluster.h"
#include "plan/source/source.h"

typedef enum sl_consent {
    SL_CONSENT_GIVEN,
    SL_CONSENT_REFUSED,
    SL_CONSENT_ASK, /* a person must confirm */
} sl_consent;

typedef struct sl_sync_options {
    bool create_namespace, out_of_sync_only, respect_ignored, fail_on_shared;
    bool replace, force, prune_last, kind_may_be_missing, skip_validation;
    sl_consent to_prune, to_delete;
    const char *propagation; /* of a prune */
} sl_sync_options;

/* Applies one option such as "PruneLast=true". False if there is no such option. */
bool sl_sync_option(sl_sync_options *options, const char *text);

typedef struct sl_retry {
    int64_t limit; /* negative for none */
    int64_t first_ms, factor, longest_ms;
} sl_retry;

typedef struct sl_ignore_rule {
    const char *group, *kind;     /* patterns */
    const char *namespace, *name; /* NULL for any */
    sl_place_list places;
} sl_ignore_rule;

typedef struct sl_app_spec {
    const char *project;
    sl_sources sources;
    sl_destination destination;
    bool automated, prune, self_heal, allow_empty;
    sl_sync_options options;
    json_t *namespace_metadata; /* managedNamespaceMetadata, or NULL */
    SL_LIST(sl_ignore_rule) ignored;
    int64_t history_limit;
} sl_app_spec;

typedef struct sl_operation {
    sl_sources sources; /* its own, or else the spec's */
    sl_sync_options options;
    sl_retry retry;
    bool automated, prune, dry_run, skip_hooks;
    json_t *only; /* the resources that it is limited to, or NULL */
} sl_operation;

/* Both take the whole Application, and fill in *ret as far as they can even when they fail. */
int sl_app_spec_parse(sl_arena *arena, json_t *application, sl_app_spec *ret, sl_error *err);
int sl_operation_parse(sl_arena *arena, json_t *application, const sl_app_spec *spec,
                       sl_operation *ret, sl_error *err);
