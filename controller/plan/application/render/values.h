/* values.h: moving values between manifests that stand for the same object.
 *
 * A manifest's twin is the same object from a second run of helm with the same input. Where the two
 * differ, the chart has a random value. All else is steady. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Replaces the manifest's random values with those that `earlier` has in their place. With no twin,
 * every value counts as random. */
void app_values_carry(json_t *manifest, const json_t *twin, const json_t *earlier);
/* The same for a whole render. `earlier` has an object or a null for each manifest. A manifest with
 * a null gets the values that it shares with the others. */
void app_values_carry_all(json_t *manifests, const json_t *twins, const json_t *earlier);

/* Whether a live object has the manifest's steady values. It overlooks what the server rewrites or
 * others commonly change, so it serves as evidence, and is no comparison for a sync. */
bool app_values_are_live(const json_t *manifest, const json_t *twin, const json_t *live);

/* Whether the live object has another value in the place of one of the manifest's. */
bool app_values_were_changed(const json_t *manifest, const json_t *live);
/* Gives the manifest each value of `live` that a new render, which looked that object up, has taken
 * from it. */
void app_values_follow(json_t *manifest, const json_t *rendered, const json_t *live);

/* The manifest of `manifests` that stands for the same object as `other`, which has that index in a
 * render of `count` objects. An object with a random name is told by its place. NULL if there is
 * none. */
json_t *app_values_counterpart(const json_t *manifests, const json_t *other, size_t index,
                               size_t count);
/* The same by name alone. The search begins at `index`. */
json_t *app_values_namesake(const json_t *manifests, const json_t *other, size_t index);
