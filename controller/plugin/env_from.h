/* env_from.h: turns an entry's envFrom into variables. No I/O. */
#pragma once

#include "plugin/spec.h"

/* Returns a new reference to the Secret of that name in the home namespace, or NULL. */
typedef json_t *sl_find_secret_fn(const char *name, void *userdata);

/* Sets the entry's secret_env, or else its env_problem. They live in the arena. `find` may be NULL,
 * and then there are no Secrets. */
void sl_env_from_read(sl_arena *arena, sl_plugin_spec *entry, sl_find_secret_fn *find,
                      void *userdata);

/* The values of secret_env, as an array in the arena. The entry may be NULL. */
json_t *sl_env_from_secrets(sl_arena *arena, const sl_plugin_spec *entry);

/* The same by the names of their variables. */
json_t *sl_env_from_variables(sl_arena *arena, const sl_plugin_spec *entry);

/* Whether the entry lacks a variable that envFrom gave to the old one. */
bool sl_env_from_takes_away(const sl_plugin_spec *entry, const sl_plugin_spec *old);
