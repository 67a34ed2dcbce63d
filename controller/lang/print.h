/* print.h: values as text, spelt exactly as Go spells them. */
#pragma once

#include "lang/value.h"

typedef enum sl_float_style {
    SL_FLOAT_GO,      /* as %v: 0.25, 1e+06 */
    SL_FLOAT_DECIMAL, /* with an exponent only when very large or small, as in JSON: 1000000 */
} sl_float_style;

/* The fewest digits that read back as the same number; or NaN, +Inf or -Inf. */
void sl_print_float(sl_buf *out, double number, sl_float_style style);

/* As %v: text, [1 2], map[a:1], <nil>. It stops with an error once `out` is longer than a string
 * may be. */
void sl_print(sl_work *work, sl_buf *out, sl_value value);
/* The same as a string. */
const char *sl_value_text(sl_work *work, sl_value value);
