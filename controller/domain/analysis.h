/* analysis.h: the spec of an AnalysisRun or of a template for one. docs/analysis.md has the
 * fields. */
#pragma once

#include "api/field.h"

typedef struct sl_analysis_metric {
    const char *name;
    json_t *written; /* the metric as it stands in the spec */
    /* These have the arguments filled in, but for those from Secrets. */
    const char *success_condition, *failure_condition;
    const char *plugin; /* NULL for the job provider */

    int64_t count; /* 0 for no end */
    int64_t interval_ms, initial_delay_ms;
    int64_t failure_limit; /* -1 for none */
    int64_t inconclusive_limit, error_limit;
    int64_t success_limit; /* 0 for none */
    int64_t keep;          /* how many measurements */
    bool dry_run;
} sl_analysis_metric;

typedef struct sl_analysis_secret_arg {
    const char *tag; /* "args.token" */
    const char *name, *key;
} sl_analysis_secret_arg;

typedef struct sl_analysis {
    SL_LIST(sl_analysis_metric) metrics;
    /* Data for the flat template syntax. An argument whose value is not in the spec stands for
     * itself: "args.token" is "{{args.token}}". */
    json_t *args;
    SL_LIST(sl_analysis_secret_arg) secret_args;
    bool terminate;
    /* -1 to keep the run. */
    int64_t ttl_success_ms, ttl_failure_ms, ttl_other_ms;
} sl_analysis;

/* Reads an AnalysisRun. Errors begin with the path of the field. *ret borrows from the object.
 * After an error only its times to live can be used, so that an invalid run still expires. */
int sl_analysis_parse(sl_arena *arena, json_t *run, sl_analysis *ret, sl_error *err);

/* Checks as much of an AnalysisTemplate or ClusterAnalysisTemplate as does not depend on the
 * arguments it is given, or on the templates that it is merged with. */
int sl_analysis_template_check(sl_arena *arena, json_t *template, sl_error *err);

/* Checks the shape of `dryRun` and `measurementRetention` under `holder`. */
void sl_analysis_rules_check(sl_field *holder);
/* The same, and of `templates`. */
void sl_analysis_lists_check(sl_field *holder);

/* The provider's own block within a metric. Lent. */
json_t *sl_analysis_provider_config(const sl_analysis_metric *metric, const json_t *metric_json);
