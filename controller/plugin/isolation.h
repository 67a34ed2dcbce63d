/* isolation.h: what `isolate` leaves to a plugin's process. */
#pragma once

#include "plugin/spec.h"

/* Whether a process of that entry, which may be NULL, must not start unless it is confined. */
bool sl_is_isolated(const sl_plugin_spec *entry);

/* Changes, as in sl_process.env, that make a clean environment. `folder` is the process's own. */
sl_strings sl_isolation_environment(sl_arena *arena, const sl_plugin_spec *entry,
                                    const char *folder);

/* Fails if the entry, which may be NULL, asks for isolation that this kernel cannot give. */
int sl_isolation_check(const sl_plugin_spec *entry, sl_error *err);

/* As sl_confine_prepare(), for a program that will have that environment. It may replace variables
 * of env, with text in the arena: see ca_copies.h. socket may be NULL. */
int sl_isolation_prepare(sl_arena *arena, const sl_plugin_spec *entry, const char *program,
                         char **env, const char *folder, const char *socket, int *ret,
                         sl_error *err);
