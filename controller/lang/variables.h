/* variables.h: $NAME and ${NAME} in a text. "$$" is one "$"; an unknown name stays as it is. */
#pragma once

#include "base/arena.h"

typedef struct sl_variable {
    const char *name, *value; /* a value of NULL is empty */
} sl_variable;

/* `variables` ends with one that has no name. A value is not expanded again. */
const char *sl_variables_expand(sl_arena *arena, const char *text, const sl_variable *variables);
