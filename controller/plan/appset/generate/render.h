/* render.h: from a set's spec to the Applications that it describes. */
#pragma once

#include "plan/appset/errors.h"
#include "plan/appset/generate/generator.h"

/* Formats, each for an Application's name. */
#define APPSET_DUPLICATE_NAME "spec.template.metadata.name: \"%s\" is generated more than once"
#define APPSET_CANNOT_ROLL_BACK                                                                    \
    "spec.strategy.onFailure: RollingUpdate cannot roll back %s, which follows a branch or a "     \
    "range; name an exact version or commit, or use RollingSync"

/* For the templates of all of a set's Applications together. */
#define APPSET_MAX_TEMPLATE_STEPS 50000000
#define APPSET_MAX_RENDERED_MIB 64

typedef struct appset_rendering {
    json_t *texts; /* by name, in order of name: each Application's {metadata, spec} as JSON text */
    json_t *duplicates;      /* an object whose keys are the names that came up more than once */
    sl_strings skipped;      /* offline: why generators were left out */
    appset_error_kind error; /* after a failure */
} appset_rendering;

/* Fails as a whole, so that a generator's failure never deletes Applications. Returns -EINPROGRESS
 * while a lookup is under way, and while a large set is rendered over several passes, a slice in
 * each, so that other objects are planned meanwhile. Results live in the generation's arena. */
int appset_render(appset_generation *generation, appset_rendering *ret, sl_error *err);

/* The set's template, with the overrides of that entry of `generators`. */
json_t *appset_template_for(sl_arena *arena, const appset_spec *spec, sl_field *entry);

/* Renders the templatePatch with the row, and replaces *application with a patched copy. */
int appset_apply_patch(sl_arena *arena, const appset_spec *spec, json_t *row, json_t **application,
                       sl_error *err);

/* Unless it has one of exactly that spelling. */
void appset_add_finalizer(json_t *application, json_t *finalizer);

/* Why the API server would refuse a rendered Application's name or labels, or NULL. */
const char *appset_application_error(sl_arena *arena, const json_t *application);

/* Whether a source of an Application's spec follows a branch or a range. */
bool appset_follows_moving_revision(sl_arena *arena, json_t *spec);
