/* role.h: the part that an object plays in a sync, as its annotations say in Argo CD's words or in
 * Helm's. */
#pragma once

#include "plan/application/spec.h"

/* In the order in which they run. */
typedef enum sl_sync_phase {
    SL_PRE_SYNC,
    SL_SYNC,
    SL_POST_SYNC,
    SL_SYNC_FAIL,
    SL_PRE_DELETE,
    SL_POST_DELETE,
    SL_SYNC_PHASES,
} sl_sync_phase;

extern const char *const sl_sync_phase_names[SL_SYNC_PHASES];

typedef struct sl_role {
    bool hook;
    bool runs_in[SL_SYNC_PHASES]; /* none, for a hook that is skipped */
    bool discard_on_success, discard_on_failure;
    int64_t wave;
    sl_sync_options options;
    bool ignore_extraneous, ignore_health;
} sl_role;

/* `options` are the Application's, which the object's own override. Fills in *ret as far as it can
 * even when it fails. */
int sl_role_parse(sl_arena *arena, const json_t *object, sl_sync_options options, sl_role *ret,
                  sl_error *err);
