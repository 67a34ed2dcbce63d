/* config.h: the plugins' part of the ConfigMap, as typed entries. No I/O. */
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
    sl_strings env;                  /* "NAME=value", the defaults first */
    SL_LIST(sl_env_source) env_from; /* the defaults first */
    sl_strings secret_env;           /* "NAME=value" from those Secrets: see env_from.h */
    const char *env_problem;         /* why they could not be read, or NULL */
    sl_strings namespaces;           /* names or globs, unless it has `any_namespace` */
    int64_t memory_bytes;            /* 0 for no limit */
    enum {
        SL_ISOLATE_NO,
        SL_ISOLATE_IF_POSSIBLE, /* a bundled plugin, unless `isolate` is given */
        SL_ISOLATE_YES,
    } isolate;
    bool any_namespace, cleanup_on_delete, disabled;
    sl_plugin_timing timing;
} sl_plugin_spec;

typedef SL_LIST(sl_plugin_spec) sl_plugin_specs;

/* The last good value of each key. Starts as {0}, which has only the bundled plugins. */
typedef struct sl_plugin_config {
    json_t *defaults, *lists[SL_PLUGIN_KIND_COUNT];
    /* Why the key's value in the ConfigMap was refused, or NULL. */
    char *defaults_error, *errors[SL_PLUGIN_KIND_COUNT];
} sl_plugin_config;

void sl_plugin_config_done(sl_plugin_config *config);

/* Applies each valid key of the ConfigMap's data, which may be NULL. The error names every invalid
 * key. */
int sl_plugin_config_update(sl_plugin_config *config, json_t *data, sl_error *err);

/* The error of a key that governs plugins of this kind and has no good value to fall back on, or
 * NULL. The built-in defaults cannot stand in for that key, since it may have asked for limits. */
const char *sl_plugin_config_gap(const sl_plugin_config *config, const sl_plugin_kind *kind);

/* All plugins, bundled ones too. They live in the arena. */
sl_plugin_specs sl_plugin_config_entries(const sl_plugin_config *config, sl_arena *arena);
/* The same, but of a kind with a gap only those that are disabled. */
sl_plugin_specs sl_plugin_config_in_force(const sl_plugin_config *config, sl_arena *arena);

bool sl_plugin_specs_have(const sl_plugin_specs *entries, const sl_plugin_kind *kind,
                          const char *name);
/* The timing of a plugin whose entry sets none. */
sl_plugin_timing sl_plugin_config_timing(const sl_plugin_config *config);

/* Fails with -EPERM unless objects of that namespace may use the plugin. NULL is the controller. */
int sl_plugin_spec_allows(const sl_plugin_spec *entry, const char *namespace, sl_error *err);

/* Reads the value of `memory`. The error begins with "must". */
int sl_plugin_memory_parse(const char *text, int64_t *ret_bytes, sl_error *err);

/* A copy that lives in the arena. */
sl_plugin_spec sl_plugin_spec_copy(sl_arena *arena, const sl_plugin_spec *entry);
/* Whether a process that was started for one entry can serve the other too. */
bool sl_plugin_spec_same_process(const sl_plugin_spec *a, const sl_plugin_spec *b);
