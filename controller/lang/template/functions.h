/* functions.h: the functions that a Go template can call. Each file has a table of its own, which
 * ends with {0}. docs/templates.md lists them all. */
#pragma once

#include "lang/builtin.h"

extern const sl_builtin sl_template_core[], sl_template_strings[], sl_template_regexes[],
    sl_template_lists[], sl_template_maps[], sl_template_numbers[], sl_template_encodings[],
    sl_template_names[];

/* NULL if there is none of that name. */
const sl_builtin *sl_template_function(const char *name);

/* False for nil, false, 0, and whatever has no length. */
bool sl_template_truth(sl_value value);
/* What a map gives for a key that it lacks. */
sl_value sl_template_zero(sl_value map);

/* Any value as an integer, as Sprig reads it: 0 if it is none. */
int64_t sl_template_integer(sl_work *work, sl_value value);
/* Go's strconv.Quote. */
void sl_template_quote(sl_buf *out, const char *text);

/* Both take maps, and give a list in the order of the keys. */
sl_builtin_fn sl_template_keys, sl_template_values;
sl_builtin_fn sl_template_printf, sl_template_to_yaml;
