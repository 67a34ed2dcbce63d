/* amend.h: the few ways in which a stored render follows the cluster. */
#pragma once

#include "plan/application/render/fresh.h"

/* Each changes the record's manifests in place, and only if it succeeds. It returns 1 if it has
 * changed something, and 0 if not. */

/* Takes the values that someone has changed in a live object which the chart looks up and copies.
 * Under Helm such a change lasts, so self-heal must not undo it. */
int app_render_follow_lookups(app_render_order order, app_render_record *record, sl_error *err);

/* Adds the objects that the chart renders only with the present capabilities. It changes no object
 * that is there, and sets *ret_held_back to one that would now differ or go. */
int app_render_add_objects(app_render_order order, app_render_record *record,
                           const char **ret_held_back, sl_error *err);

/* Takes all of a new render but its random values. */
int app_render_renew(app_render_order order, app_render_record *record, sl_error *err);
