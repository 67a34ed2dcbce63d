/* repair.h: when self-heal stops. An object that is changed back after each repair has another
 * writer, and more repairs would only make it flap.
 *
 * Each repair counts, in an `info` item of its operation, how often in a row it has set each object
 * back. Any other operation begins without counts. */
#pragma once

#include "plan/application/target.h"

#define APP_MOST_REPAIRS 5
/* Repairs that are further apart than this are not in a row. */
#define APP_CALM_MS (10 * SL_MINUTE)

/* Gives a repair that is about to begin the counts of the last operation. */
void app_repairs_carry(app_context *app, json_t *operation);
/* Counts the objects that the repair has applied, once it has ended. */
void app_repairs_count(app_context *app, json_t *operation, const json_t *results);

/* Whether repairs leave the object as it is. */
bool app_repairs_are_over(app_context *app, const app_resource *resource);

/* Whether the manifest is of a Job that is gone, and whose ttlSecondsAfterFinished asked for that.
 */
bool app_job_has_expired(const app_manifest *manifest);
