/* role.h: the part that an object plays in a sync, as its annotations say in Argo CD's words or in
 * Helm's. */
#pragma once

#include "plan/application/spec.h"

/* In the order in which they run. */
typedef enum app_sync_phase {
    APP_PRE_SYNC,
    APP_SYNC,
    APP_POST_SYNC,
    APP_SYNC_FAIL,
    APP_PRE_DELETE,
    APP_POST_DELETE,
    APP_SYNC_PHASES,
} app_sync_phase;

extern const char *const app_sync_phase_names[APP_SYNC_PHASES];

typedef struct app_role {
    bool hook;
    bool runs_in[APP_SYNC_PHASES]; /* none, for a hook that is skipped */
    bool delete_before_creation, delete_on_success, delete_on_failure;
    int64_t wave;
    app_sync_options options;
    bool ignore_extraneous, ignore_health;
} app_role;

/* `options` are the Application's, which the object's own override. Fills in *ret as far as it can
 * even when it fails. */
int app_role_parse(sl_arena *arena, const json_t *object, app_sync_options options, app_role *ret,
                   sl_error *err);
