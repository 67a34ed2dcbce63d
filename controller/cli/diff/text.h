/* text.h: a diff's result as text for a terminal or a pipe. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Prints all but the errors. */
void sl_diff_print(const json_t *result, bool colour);
