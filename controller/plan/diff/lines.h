/* lines.h: the lines in which two texts differ. */
#pragma once

#include "base/arena.h"

typedef struct diff_line {
    char sign;  /* '-' removed, '+' added, ' ' kept; or '@', before each stretch */
    size_t row; /* in the old text, counted from 1 */
    const char *text;
} diff_line;

typedef SL_LIST(diff_line) diff_lines;

/* NULL has no lines. A last line break ends a line, and begins none. */
sl_strings diff_split_lines(sl_arena *arena, const char *text);

/* The changed lines, each stretch with the two lines around it. Removed lines come before the added
 * ones that take their place. */
diff_lines diff_lines_between(sl_arena *arena, sl_strings from, sl_strings to);
