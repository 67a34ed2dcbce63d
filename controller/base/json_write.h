/* json_write.h: jansson's values to compact text, byte for byte as jansson writes it, but in a
 * fraction of the time. Others use base/json.h. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/buf.h"

/* NULL is written as null. The value must not contain itself. */
void sl_json_write(sl_buf *out, const json_t *value, bool sort_keys);
