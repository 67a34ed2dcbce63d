/* null_values.h: a null in a source's `valuesObject` removes a default of the chart. Everywhere
 * else a null means "absent", so sl_json_equal() overlooks it, and a merge patch drops it. */
#pragma once

#include "pass/pass.h"

/* Like sl_json_equal(), for anything that holds sources. */
bool sl_equal_with_values(const json_t *a, const json_t *b);

/* Makes an Application or a set `next`, if it is still at the version that was read. */
void sl_write_with_values(sl_pass *pass, const sl_object *object, const json_t *next);
