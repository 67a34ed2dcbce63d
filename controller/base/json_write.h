/* json_write.h: writes the same bytes as jansson's compact writer, which is slow because it
 * looks for cycles by printing the address of every object and array. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/buf.h"

/* NULL is written as null. */
void sl_json_write(sl_buf *out, const json_t *value, bool sort_keys);
