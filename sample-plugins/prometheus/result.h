/* result.h: turns the answer to a query into a measurement. */
#pragma once

#include <sluice/plugin.h>

/* A scalar becomes a number. A vector or a matrix becomes one list of numbers, without labels,
 * which may be empty. Warnings go into the measurement's metadata. */
sluice_phase reply_with_result(sluice_call *call, const sluice_metric *metric,
                               const json_t *answer);
