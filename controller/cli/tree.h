/* tree.h: a status tree, or a list of them, as text for a terminal or a pipe. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/buf.h"

/* `nodes` is an array of trees, of which those in trouble are drawn first. With `namespaces`, each
 * root is shown with its namespace. */
void sl_tree_draw(sl_buf *out, const json_t *nodes, bool colour, bool namespaces);
