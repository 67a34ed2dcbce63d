/* edits.h: the difference between two JSON values, in a form that can be applied to a third.
 *
 * A merge patch replaces whole lists, and a JSON patch names positions. Neither survives someone
 * else's change to the same list. Edits are {"from", "to"}: both values, less what they share. They
 * are applied as a three-way merge, which knows an element by its `name`, or else by its strings.
 */
#pragma once

#include "base/json.h"

/* NULL if the two are equal. */
json_t *sl_edits_between(sl_arena *arena, json_t *from, json_t *to);

/* Each returns a copy of `target`. An edit to an element that the target lacks is left out, and so
 * are all edits if they take more than two million comparisons. */
json_t *sl_edits_apply(sl_arena *arena, const json_t *edits, const json_t *target);
json_t *sl_edits_undo(sl_arena *arena, const json_t *edits, const json_t *target);
