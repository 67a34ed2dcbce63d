/* experiment_analysis.h: from the `analyses` of an Experiment, or of a canary's `experiment` step,
 * to the `analysis` blocks of analysis_template.h. */
#pragma once

#include "api/field.h"
#include "pass/pass.h"

/* The block for one of `holder`'s analyses, with those of its `dryRun` and `measurementRetention`
 * rules that match a metric of this analysis. `tags` is as in domain/experiment.h; with NULL, an
 * argument that has a tag gets a stand-in. Fails as sl_analysis_spec_build() does. */
int sl_experiment_analysis_block(sl_pass *pass, const json_t *holder, const json_t *analysis,
                                 json_t *tags, json_t **ret, sl_error *err);

/* Whether every analysis could be started, and every rule matches a metric of one of them. The
 * error begins with the path of the field. */
int sl_experiment_analyses_check(sl_pass *pass, sl_field *holder, sl_error *err);
