/* refresh.h: the annotation by which a person has a set look at its sources now. */
#pragma once

#include "pass/pass.h"

/* Lookups from before this time do not count; 0 if any do. */
int64_t appset_refresh_since(sl_pass *pass);

/* Takes the annotation off, once the lookups have been answered. */
void appset_refresh_end(sl_pass *pass);
