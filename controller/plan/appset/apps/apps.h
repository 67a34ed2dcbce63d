/* apps.h: a set's Applications: those that it generates, joined with those that exist. */
#pragma once

#include "plan/appset/apps/desired.h"
#include "plan/appset/apps/observed.h"
#include "plan/appset/errors.h"

/* As in status.applicationStatus. */
typedef enum appset_state {
    APPSET_STATE_WAITING,
    APPSET_STATE_PENDING,
    APPSET_STATE_PROGRESSING,
    APPSET_STATE_HEALTHY,
} appset_state;

const char *appset_state_name(appset_state state);

/* An Application's entry in the stored status.applicationStatus; all zero if it has none. */
typedef struct appset_listing {
    appset_state state;
    const char *since;
    int64_t generation;
} appset_listing;

typedef struct appset_app {
    const char *name;
    const char *generated_json;      /* NULL unless the generators have run */
    const appset_desired *desired;   /* likewise */
    sl_object *live;                 /* NULL if it does not exist; parsed on demand */
    const appset_observed *observed; /* all zero if it does not exist */
    const sl_revisions *revisions;   /* what its sources mean now; NULL if that is not known */
    appset_listing listed;
    bool left_out;
} appset_app;

typedef struct appset_apps {
    appset_app *items; /* by name: those generated, or failing that, those that the set owns */
    size_t count;
    sl_objects obsolete; /* owned, and no longer generated */
    bool generated;
    bool waiting;     /* for the generators */
    bool any_invalid; /* some generated Application cannot be written */
} appset_apps;

/* Without a spec, no generator runs. `revisions` is left NULL. */
appset_apps appset_collect_apps(sl_pass *pass, const appset_spec *spec, appset_errors *errors);

/* NULL if there is none of that name. */
const appset_app *appset_find_app(const appset_apps *apps, const char *name);

/* Why the Application cannot be written, or NULL. */
const char *appset_app_error(const appset_app *app);

/* Wakes the set when the annotation runs out. */
bool appset_is_left_out(sl_pass *pass, const appset_observed *observed);
