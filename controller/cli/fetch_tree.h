/* fetch_tree.h: fetches a status tree from a cluster, for `sluice status` and for the dashboard. */
#pragma once

#include "cli/session.h"

/* *ret is a new reference to the object's status tree. For a reference of no kind it is the
 * overview of its namespace, or with none of all. */
int sl_fetch_tree(sl_session *session, sl_ref object, json_t **ret, sl_error *err);
