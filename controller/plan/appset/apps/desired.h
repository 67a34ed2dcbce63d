/* desired.h: what the set wants one Application to be: the generated one, with the fields that
 * belong to others as they are in the live one. `live_object` is NULL if there is none. */
#pragma once

#include "plan/appset/apps/observed.h"
#include "plan/appset/spec.h"

typedef struct appset_desired {
    size_t wave;
    bool in_two_waves;
    uint64_t spec, sources;
    uint64_t origin; /* a hash of all that decides which revisions its sources mean */
    bool metadata_differs, follows_moving_revision, heals;
    char error[APPSET_NOTE_BYTES]; /* why it cannot be written, or "" */
} appset_desired;

appset_desired appset_desired_of(sl_pass *pass, const appset_spec *set_spec,
                                 const char *generated_json, sl_object *live_object);

/* The whole of it: {metadata, spec}. */
json_t *appset_desired_manifest(sl_pass *pass, const appset_spec *spec, const char *generated_json,
                                sl_object *live_object);

/* Turns off automated sync in an Application's spec. The options stay, for the set's own syncs. */
void appset_hold_automation(json_t *spec);
