/* tool.h: checks the options that a source has for the tool that renders it, so that a mistake is
 * named before anything is fetched, and the render job can take them as they are. */
#pragma once

#include "api/field.h"

/* Checks `helm`, `kustomize` and `directory`. Errors stay in the field. */
void sl_tool_check(sl_field *source, bool is_chart);
