/* revisions.h: the commits and chart versions that the Applications' sources mean now. */
#pragma once

#include "plan/appset/apps/apps.h"

/* Sets each Application's `revisions`. Returns 0 if all are known, except for Applications that are
 * left out, and -EINPROGRESS while a lookup is under way. RollingUpdate pins no revisions. */
int appset_resolve_revisions(sl_pass *pass, const appset_spec *spec, appset_apps *apps,
                             appset_errors *errors);
