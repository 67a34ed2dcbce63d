/* writes.h: creating, changing and deleting Applications. Each gets at most one write in a pass, on
 * condition that it is as it was seen, and each write is independent of the others. */
#pragma once

#include "plan/appset/release/plan.h"

/* Lists up to APPSET_WRITE_BUDGET writes, the members' actions first, and asks for another pass if
 * more may be left. Writes that the server refused last time come on top of those. */
void appset_write_applications(const appset_plan *plan);
