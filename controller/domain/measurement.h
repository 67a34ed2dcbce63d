/* measurement.h: the measurement that failed an analysis, as the AnalysisRun's message tells of it.
 * That message is all that reaches an Application or a set from a canary, which may be in another
 * cluster, and its Secrets are already redacted. */
#pragma once

#include "base/arena.h"

/* {metric, value, condition, conditionField} from a text that quotes such a message. All but the
 * first may be absent, as for a Job or a query that erred. NULL if the text names no metric. */
json_t *sl_measurement_in(sl_arena *arena, const char *text);
