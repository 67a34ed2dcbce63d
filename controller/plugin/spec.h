/* spec.h: one plugin's entry in the ConfigMap, with the defaults filled in. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "plugin/kind.h"

typedef struct sl_plugin_timing {
    int64_t timeout_ms, default_requeue_ms, min_requeue_ms, error_backoff_ms, cleanup_timeout_ms;
    int64_t idle_timeout_ms; /* 0 for never */
} sl_plugin_timing;

/* An item of envFrom. */
typedef struct sl_env_source {
    const char *secret, *prefix;
    bool optional;
} sl_env_source;

typedef SL_LIST(sl_env_source) sl_env_sources;

typedef struct sl_plugin_spec {
    const char *name;
    const sl_plugin_kind *kind;
    enum {
        SL_PLUGIN_BUNDLED,
        SL_PLUGIN_FILE,
        SL_PLUGIN_DOWNLOAD,
        SL_PLUGIN_SIDECAR,
        SL_PLUGIN_SCRIPT,
        SL_PLUGIN_OCI,
    } source;
    const char *location; /* a path, or a URL to download; NULL if it is bundled */
    const char *sha256;   /* NULL if there is none */
    sl_strings header_secrets;
    sl_strings args;
    sl_strings env;          /* "NAME=value", the defaults first */
    sl_env_sources env_from; /* the defaults first */
    sl_strings secret_env;   /* "NAME=value" from those Secrets: see env_from.h */
    const char *env_problem; /* why they could not be read, or NULL */
    sl_strings namespaces;   /* names or globs, unless it has `any_namespace` */
    int64_t memory_bytes;    /* 0 for no limit */
    enum {
        SL_ISOLATE_NO,
        SL_ISOLATE_IF_POSSIBLE, /* a bundled plugin, unless `isolate` is given */
        SL_ISOLATE_YES,
    } isolate;
    bool any_namespace, cleanup_on_delete, disabled;
    sl_plugin_timing timing;
} sl_plugin_spec;

typedef SL_LIST(sl_plugin_spec) sl_plugin_specs;

bool sl_plugin_specs_have(const sl_plugin_specs *entries, const sl_plugin_kind *kind,
                          const char *name);

/* Fails with -EPERM unless objects of that namespace may use the plugin. NULL is the controller. */
int sl_plugin_spec_allows(const sl_plugin_spec *entry, const char *namespace, sl_error *err);

/* A copy that lives in the arena. */
sl_plugin_spec sl_plugin_spec_copy(sl_arena *arena, const sl_plugin_spec *entry);
/* Whether a process that was started for one entry can serve the other too. */
bool sl_plugin_spec_same_process(const sl_plugin_spec *a, const sl_plugin_spec *b);
