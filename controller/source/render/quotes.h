/* quotes.h: helm and kustomize quote the YAML that they cannot read, which may be a Secret's value.
 * Sluice never sees that value, so it hides whatever stands where these errors quote. */
#pragma once

#include "base/arena.h"

/* The result lives in the arena. */
const char *sl_hide_yaml_quotes(sl_arena *arena, const char *error_output);
