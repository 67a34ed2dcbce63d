/* schema.h: helm would follow a reference in values.schema.json to any file or URL, so Sluice
 * checks the references first. */
#pragma once

#include "source/render/tree.h"

/* Fails with -EPERM if the schema of the chart in the tree's folder, or of one of its subcharts,
 * refers to anything but itself. */
int sl_schemas_confine(const sl_tree *tree, sl_error *err);
