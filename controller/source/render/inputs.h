/* inputs.h: a digest of all that a render was made from. Most commits of a large repository leave
 * a chart and its values alone, and must then leave its random values alone too. */
#pragma once

#include "source/render/helm_run.h"

/* Of the chart's files, its values and the other flags. */
const char *sl_inputs_of_chart(const sl_tree *tree, sl_helm_run run);

/* Of a source that has been rendered. For any but a chart, its manifests stand for its inputs. */
const char *sl_inputs_of(const sl_tree *tree);
