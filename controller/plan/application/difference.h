/* difference.h: which differences between a live object and the result of a dry run count. */
#pragma once

#include "plan/application/apply.h"

/* A hash of the parts of an object that a comparison looks at. */
int64_t app_compared_hash(const json_t *object, sl_field_paths_list ignored);

/* Those parts. It shares with the object all that it leaves alone. */
json_t *app_compared_part(sl_pass *pass, const json_t *object, sl_field_paths_list ignored);

typedef struct app_compared {
    app_context *app;
    const app_manifest *manifest;
    sl_field_paths_list ignored;
    const json_t *body; /* that was applied */
    const json_t *live; /* whole, and with managedFields */
} app_compared;

/* Each returns the first field that differs and who has written it, or NULL if none does. */

/* By a dry run that succeeded. What an admission webhook adds to its result does not count. */
const char *app_difference_by_dry_run(const app_compared *compared, app_applied applied);
/* Without one: only an object that has the body's very values, and nothing more of ours, is the
 * same. */
const char *app_difference_by_values(const app_compared *compared);
/* A field that those owners have set and the body lacks, which a dry run would not remove. */
const char *app_difference_left_by(const app_compared *compared, unsigned owners);

/* The annotations in which Sluice keeps the state of a Rollout, an Application or a set. They are
 * never drift. The list ends with NULL. */
extern const char *const app_state_annotations[];
