/* live.h: the live objects that go with a render's manifests. */
#pragma once

#include "plan/application/resource.h"

/* The resource that a manifest names. NULL if it has no name, if its kind is not served, or if the
 * project does not allow it, so that no chart can make Sluice watch or read more than that. */
app_resource *app_live_resource(app_context *app, const json_t *manifest);

/* The whole live object, or NULL if there is none. Returns -EINPROGRESS until it has been read. */
int app_live_object(app_context *app, const app_resource *resource, json_t **ret, sl_error *err);
/* The same in the shape of its manifest: a Secret has its values as stringData too. */
int app_live_like_manifest(app_context *app, const app_resource *resource, json_t **ret,
                           sl_error *err);

/* Of a manifest or a live object. */
bool app_live_is_hook(const json_t *object);

/* Whether Helm has marked the object as of a release with one of the sources' name and namespace.
 */
bool app_live_is_of_release(const app_context *app, sl_sources sources, const json_t *live);

/* The title of a Secret or ConfigMap in the destination's namespace that `lookups` ask for, and
 * that exists but is not the Application's; or NULL. It reads only metadata. */
const char *app_live_hidden(app_context *app, const json_t *lookups, const json_t *manifests);

/* Whether one of `lookups` asks for the resource. */
bool app_live_is_looked_up(const json_t *lookups, const app_resource *resource);

/* The Application's own live objects that `lookups` ask for, as an array in a fixed order. They are
 * those that carry its tracking id, and those of `manifests` that it is about to take over from a
 * Helm release or an Argo CD Application of the same name. */
int app_live_look_up(app_context *app, sl_sources sources, const json_t *lookups,
                     const json_t *manifests, json_t **ret, sl_error *err);
