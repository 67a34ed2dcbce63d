/* config.h: reads the plugins' part of the ConfigMap. No I/O. */
#pragma once

#include "plugin/spec.h"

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

/* The timing of a plugin whose entry sets none. */
sl_plugin_timing sl_plugin_config_timing(const sl_plugin_config *config);

/* Reads the value of `memory`. The error begins with "must". */
int sl_plugin_memory_parse(const char *text, int64_t *ret_bytes, sl_error *err);
