/* dependency.h: what `helm dependency build` does, but through our own client, so that helm gets no
 * credentials and reads nothing outside of the source. */
#pragma once

#include "source/render/tree.h"

/* Adds to charts/ of the chart in the tree's folder whatever it needs and lacks. */
int sl_dependencies_fetch(sl_tree *tree, sl_error *err);
