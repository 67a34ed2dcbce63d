/* schema.h: helm would follow a reference in values.schema.json to any file or URL, so Sluice
 * checks the references first. */
#pragma once

#include "source/render/tree.h"

/* 1 if the schema of the chart in the tree's folder, or of one of its subcharts, refers to anything
 * but itself, so that helm must not validate the values. Otherwise 0, or a failure. */
int sl_schemas_lead_out(const sl_tree *tree, sl_error *err);
