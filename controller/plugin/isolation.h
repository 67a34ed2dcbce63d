/* isolation.h: what `isolate` leaves to a plugin's process. */
#pragma once

#include "plugin/config.h"

/* Whether a process of that entry, which may be NULL, must not start unless it is confined. */
bool sl_is_isolated(const sl_plugin_spec *entry);

/* Changes, as in sl_process.env, that make a clean environment. `folder` is the process's own. */
sl_strings sl_isolation_environment(sl_arena *arena, const sl_plugin_spec *entry,
                                    const char *folder);

/* As sl_confine_prepare(), for a program that will have that environment. socket may be NULL. */
int sl_isolation_rules(const char *program, char *const *env, const char *folder,
                       const char *socket, int *ret, sl_error *err);
