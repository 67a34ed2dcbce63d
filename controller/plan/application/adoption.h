/* adoption.h: objects that Argo CD tracked by a label, as it did by default before version 3. */
#pragma once

#include "plan/application/app.h"

/* While the last sync is Argo CD's, gives the tracking id to each listed object that has only the
 * label. Sets `busy` until that is done. No later pass trusts the label, which charts set too. */
void app_adopt_labelled(app_context *app);
