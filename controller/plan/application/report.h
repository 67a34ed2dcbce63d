/* report.h: works out an Application's sync status, health, resources and warnings. */
#pragma once

#include "plan/application/health.h"
#include "plan/application/inventory.h"

/* What the spec asks for, as far as that is known in this pass. */
typedef struct sl_desire {
    const sl_target *target; /* NULL while it is being found out, and after an error */
    const char *error;
    sl_revisions revisions; /* none until they are resolved */
} sl_desire;

/* What a sync of the desired target would do. */
typedef struct sl_findings {
    size_t to_apply, to_prune;
    bool complete; /* else the counts mean nothing */
} sl_findings;

/* While the desire is not known, the sync status stays as it was, and only health is brought up to
 * date: a slow registry must not hide a failing workload. */
sl_findings sl_app_report(sl_app *app, sl_desire desire, sl_inventory inventory);

/* Says that nothing is known, and why. */
void sl_app_report_unknown(sl_app *app, const char *condition, const char *cause);

/* Sets DriftWarning while the live objects differ from what the last operation applied, whatever
 * the spec has come to say since. */
void sl_app_report_drift(sl_app *app);

void sl_app_report_health(sl_app *app, sl_health health);
