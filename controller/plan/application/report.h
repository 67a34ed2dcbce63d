/* report.h: works out an Application's sync status, health, resources and warnings. */
#pragma once

#include "plan/application/health.h"
#include "plan/application/inventory.h"

/* What the spec asks for, as far as that is known in this pass. */
typedef struct app_desired {
    const app_target *target; /* NULL while it is being found out, and after an error */
    const char *error;
    sl_revisions revisions; /* none until they are resolved */
} app_desired;

/* What a sync of the desired target would do. */
typedef struct app_findings {
    size_t to_apply, to_prune;
    size_t past_repair; /* of those to apply, which repairs leave alone */
    bool answered;      /* else the counts mean nothing */
    bool complete;      /* and the server has refused no comparison */
} app_findings;

/* While the desired target is not known, the sync status stays as it was, and only health is
 * brought up to date: a slow registry must not hide a failing workload. But Synced becomes Unknown
 * if `syncing`, the operation's target or NULL, is not what it was said of. */
app_findings app_report(app_context *app, app_desired desired, const app_target *syncing,
                        app_inventory inventory);

/* Reports sync status and health as Unknown, with the cause in that condition. */
void app_report_unknown(app_context *app, const char *condition, const char *cause);

void app_report_health(app_context *app, app_health health);

/* For a condition: "WHAT: a, b, c", or NULL if there are no names. */
const char *app_name_some(sl_pass *pass, sl_strings names, const char *what);
