/* cascade.h: deletes what an Application deployed, when it is itself deleted with the finalizer
 * that asks for that: PreDelete hooks, then its objects from the last wave to the first, then
 * PostDelete hooks. Each of the three has a finalizer, which goes when it is done. */
#pragma once

#include "plan/application/target.h"

/* Whether the Application has any of these finalizers. */
bool app_cascade_is_due(const json_t *application);

/* Takes a deletion that is due as far as it goes in this pass, and writes. */
void app_cascade(app_context *app);

/* Sets the finalizers for the delete hooks of a target that has just been synced, so that a
 * deletion needs the source only if it has any. */
void app_cascade_note_hooks(app_context *app, const app_target *target);
