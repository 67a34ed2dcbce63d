/* discovery.h: what an Application's destination serves. See app.h for missing answers. */
#pragma once

#include "plan/application/app.h"

#define APP_DISCOVERY_AGE_MS (5 * SL_MINUTE)

/* The request with which to look up a path of the destination's discovery. */
sl_request app_discovery_request(const app_context *app, const char *path);

/* The kind, set up to be watched as cheaply as it can be; NULL if it is not served. */
const sl_kind *app_discover_kind(app_context *app, const char *api_version, const char *kind);

/* Returns `api_version` if it is served, else the version that its group prefers. */
const char *app_discover_version(app_context *app, const char *api_version);

/* Refreshes the discovery of this group version soon, because it seems out of date. */
void app_discover_again(app_context *app, const char *api_version);

/* "apps" of "apps/v1", and "" of "v1". */
const char *app_group_of(sl_arena *arena, const char *api_version);
