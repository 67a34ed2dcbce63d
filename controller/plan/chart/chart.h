/* chart.h: pins the newest allowed version of a chart in an Application or in an ApplicationSet's
 * template. docs/charts.md is its manual, and describes the state that it keeps. */
#pragma once

#include "base/error.h"
#include "pass/pass.h"

#define SL_CHART_STATE "sluice.dev/chart-state"

void sl_chart_plan(sl_pass *pass);

/* Checks the annotations of an Application or an ApplicationSet. One without any is valid. */
int sl_chart_validate(sl_arena *arena, json_t *object, sl_error *err);

/* `sluice chart allow`: lets a version that was refused be offered again, or with NULL all. */
int sl_chart_allow(sl_pass *pass, const char *version, sl_error *err);

/* For people: an array with {chart, constraint, version, newest, message, error, passedOver} for
 * each chart that the object follows. Any of them may be absent. */
json_t *sl_chart_report(sl_arena *arena, json_t *object);
/* Whether a reason in passedOver ends by itself. */
bool sl_chart_reason_is_temporary(const char *reason);
