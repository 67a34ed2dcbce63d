/* cascade.h: deletes what an Application deployed, when the Application is deleted and has the
 * resources finalizer. PreDelete hooks run, then the objects go from the last wave to the first,
 * then PostDelete hooks run. Each of the three stages has a finalizer, which is removed when the
 * stage is done. */
#pragma once

#include "plan/application/target.h"

/* Whether the Application has any of these finalizers. */
bool app_cascade_is_due(const json_t *application);

/* Takes the deletion as far as this pass can, and writes the Application. */
void app_cascade(app_context *app);

/* Sets the finalizers for the delete hooks of a target that has just been synced, so that a
 * deletion needs the source only if it has any. */
void app_cascade_note_hooks(app_context *app, const app_target *target);
