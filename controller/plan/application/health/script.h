/* script.h: Argo CD's health checks in Lua: which one is for a kind, and what it says of an object.
 */
#pragma once

#include "base/error.h"
#include "lang/script.h"
#include "plan/application/health/status.h"

/* A table of scripts is a JSON object from "GROUP/KIND", or a pattern for it, to {name, source}. A
 * kind of the core group has neither GROUP nor slash. `name` says where the script is from. */

void app_scripts_add(json_t *table, const char *pattern, const char *name, const char *source);

/* Adds the scripts in argocd-cm's `data`. If its key resource.customizations cannot be read, it
 * fails, but still adds the others. */
int app_scripts_add_argocd_cm(sl_arena *arena, json_t *table, const json_t *data, sl_error *err);
/* A hash of the keys that the function above reads; 0 if there are none. */
uint64_t app_scripts_version(const json_t *data);

/* The script for a kind, or NULL: argocd-cm's before the folder's, and in each the exact name
 * before the longest pattern. Secrets have none, since a script could copy their values into a
 * status. */
json_t *app_script_for(sl_arena *arena, const json_t *argocd_cm, const json_t *folder,
                       const char *group, const char *kind);

/* A script that fails gives APP_HEALTH_UNKNOWN, with its name and the cause. */
app_health app_script_judge(sl_arena *arena, const json_t *script, const json_t *object,
                            int64_t now_ms, sl_script_output *ret_output);
