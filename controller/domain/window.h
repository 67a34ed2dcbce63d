/* window.h: an AppProject's syncWindows, which say when its Applications may be synced. */
#pragma once

#include "api/field.h"
#include "pass/pass.h"

/* {name: "Europe/Berlin"} -> a zone as lang/cron.h takes it. */
#define SL_JOB_TIME_ZONE "time-zone"

/* Checks `syncWindows` of an AppProject's spec. Errors stay in the field. */
void sl_windows_check(sl_field *spec);

typedef struct sl_sync_request {
    bool manual;   /* a person asks for it */
    bool underway; /* it began while it was allowed */
} sl_sync_request;

/* Whether any project may have windows. It is cheap, and can spare many calls of
 * sl_windows_deny(). */
bool sl_windows_exist(sl_pass *pass);

/* Why the windows of an Application's project deny a sync now, naming the window; or NULL. A window
 * that cannot be read denies. The pass wakes when the answer may change. */
const char *sl_windows_deny(sl_pass *pass, const json_t *application, sl_sync_request request);
