/* source_tool.h: which tool a source's own options choose. Planners and the render job must agree
 * on it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Whether its `helm`, `kustomize` or `directory` sets anything. Argo CD's forms and generators
 * write such things as `directory: {recurse: false}`, which choose nothing. */
bool sl_source_asks_for(const json_t *source, const char *tool);
