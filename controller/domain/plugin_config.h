/* plugin_config.h: a step's or metric's config as Validate sees it, for the controller and for
 * lint. Results live in the arena. */
#pragma once

#include "domain/analysis.h"

/* The ValidateRequest for a config, which may be NULL, that `object` has. A Secret is never read:
 * it is pending, and so is each string that still has a {{tag}}. */
json_t *sl_validate_request(sl_arena *arena, const json_t *object, const char *service,
                            const char *plugin, json_t *config);

/* The response's problems, but for those with a pending value, each as "PREFIX.field: message". */
sl_strings sl_validate_problems(sl_arena *arena, const json_t *request, const json_t *response,
                                const char *prefix);

/* Of a step's config, as "PREFIX.field: message": a secretKeyRef that can never be read, and what
 * looks like a misspelt reference or output, which would reach the plugin as it is. */
typedef struct sl_config_findings {
    sl_strings faults, warnings;
} sl_config_findings;

sl_config_findings sl_config_findings_of(sl_arena *arena, json_t *config, const char *prefix);

/* The metric's block for its plugin, with those of its arguments that `args` has filled in. */
json_t *sl_validate_metric_config(sl_arena *arena, const sl_analysis_metric *metric, json_t *args);
