/* look.h: fetches an outline from a cluster, for `sluice status` and for the dashboard. */
#pragma once

#include "cli/session.h"

/* *ret is a new reference to the object's outline. For a reference of no kind it is the overview of
 * its namespace, or with none of all. */
int sl_look(sl_session *session, sl_ref object, json_t **ret, sl_error *err);
