/* calls.h: what the dashboard's page can ask for. docs/dashboard.md lists the calls. */
#pragma once

#include "cli/access.h"
#include "cli/dashboard/diffs.h"
#include "web/dashboard.h"

/* The calls' userdata. */
typedef struct sl_viewer {
    sl_session *session;
    sl_access *access;
    const char *namespace; /* of the overview; NULL for all */
    sl_diffs diffs;
} sl_viewer;

extern const sl_dashboard_call sl_dashboard_calls[];
