/* release_log.h: an Application's releases, as domain/release_log.h describes them. A release is a
 * sync of all objects that is no repair. It succeeds when the Application is Healthy afterwards. */
#pragma once

#include "domain/release_log.h"

/* The release that the Application's status tells of, if any. */
sl_release_log app_present_release(sl_arena *arena, const json_t *application);

/* Those of status.history. */
sl_release_log app_kept_releases(sl_arena *arena, const json_t *application);

/* Brings the log in `next` up to date, for a write that replaces self with it. */
void app_log_releases(sl_pass *pass, json_t *next);
