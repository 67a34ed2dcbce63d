/* fetch_tree.h: fetches a status tree from a cluster, for `sluice status` and for the dashboard. */
#pragma once

#include "cli/session.h"
#include "status_tree/version_wait.h"

/* *ret is a new reference to the object's status tree. If the reference has no kind, *ret is the
 * overview of its namespace, or of all namespaces if it has none. `wait` may be NULL. */
int sl_fetch_tree(sl_session *session, sl_ref object, sl_version_wait *wait, json_t **ret,
                  sl_error *err);
