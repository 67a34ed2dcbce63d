#include "plan/step/experiment_analysis.h"

#include <string.h>

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "domain/analysis.h"
#include "lang/template.h"
#include "plan/step/analysis_template.h"

#define RULE_LISTS SL_STRINGS("dryRun", "measurementRetention")

static int fill_args(sl_pass *pass, const json_t *written, json_t *tags, json_t *args,
                     sl_error *err)
{
    SL_JSON_EACH (arg, written) {
        const char *value = sl_json_str(arg, "value");
        /* An argument that gives nothing leaves the template's default in force. */
        if (!value && !sl_json_at(arg, "valueFrom"))
            continue;
        json_t *copy = sl_keep(pass, json_copy(arg));
        json_array_append(args, copy);
        if (!value || !strstr(value, "{{"))
            continue;
        char *filled = NULL;
        sl_template_options options = {.missing = SL_MISSING_ERROR};
        if (tags && sl_template_render(value, tags, options, &filled, err) < 0)
            return sl_error_wrap(err, -EINVAL, "args.%s", sl_json_str(arg, "name"));
        json_object_set_new(copy, "value",
                            json_string(tags ? sl_arena_own(pass->arena, filled) : "1"));
    }
    return 0;
}

static bool matches_a_metric(const json_t *rule, const sl_analysis *run)
{
    SL_EACH (metric, run->metrics)
        if (sl_regex_test(sl_or(sl_json_str(rule, "metricName"), ""), metric->name, NULL) > 0)
            return true;
    return false;
}

int sl_experiment_analysis_block(sl_pass *pass, const json_t *holder, const json_t *analysis,
                                 json_t *tags, json_t **ret, sl_error *err)
{
    json_t *block = sl_pack(pass, "{s:[{s:O*, s:O*}], s:[], s:O*}", "templates", "templateName",
                            sl_json_at(analysis, "templateName"), "clusterScope",
                            sl_json_at(analysis, "clusterScope"), "args", "analysisRunMetadata",
                            sl_json_at(holder, "analysisRunMetadata"));
    sl_analysis_use use = {block, .background = !sl_json_bool(analysis, "requiredForCompletion"),
                           .ahead = !tags};
    json_t *spec = NULL;
    sl_analysis run;
    int r = fill_args(pass, sl_json_at(analysis, "args"), tags, sl_json_at(block, "args"), err);
    if (r < 0 || (r = sl_analysis_spec_build(pass, &use, &spec, err)) < 0 ||
        (r = sl_analysis_parse(pass->arena, sl_pack(pass, "{s:O}", "spec", spec), &run, err)) < 0)
        return r;

    for (const char *const *list = RULE_LISTS; *list; list++) {
        json_t *rules = sl_pack(pass, "[]");
        SL_JSON_EACH (rule, sl_json_at(holder, *list))
            if (matches_a_metric(rule, &run))
                json_array_append(rules, rule);
        sl_json_set(block, *list, rules);
    }
    *ret = block;
    return 0;
}

static bool some_block_has(const json_t *blocks, const char *list, const char *pattern)
{
    SL_JSON_EACH (block, blocks)
        if (sl_json_find(sl_json_at(block, list), "metricName", pattern))
            return true;
    return false;
}

int sl_experiment_analyses_check(sl_pass *pass, sl_field *holder, sl_error *err)
{
    sl_field *analyses = sl_field_at(holder, "analyses");
    if (!sl_field_count(analyses))
        return 0;
    const char *problem =
        sl_unwatchable(pass, sl_ref_in_namespace(pass, &sl_kind_analysis_run, NULL));
    if (problem)
        return sl_error_set(err, -EAGAIN, "%s: cannot read AnalysisRuns: %s",
                            sl_field_path(analyses), problem);

    json_t *blocks = sl_pack(pass, "[]");
    SL_JSON_EACH (analysis, analyses->value) {
        json_t *block = NULL;
        int r = sl_experiment_analysis_block(pass, holder->value, analysis, NULL, &block, err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s[%zu]", sl_field_path(analyses), analysis_index);
        json_array_append(blocks, block);
    }
    for (const char *const *list = RULE_LISTS; *list; list++)
        SL_JSON_EACH (rule, sl_json_at(holder->value, *list))
            if (!some_block_has(blocks, *list, sl_json_str(rule, "metricName")))
                return sl_error_set(err, -EINVAL, "%s.%s[%zu].metricName: \"%s\" matches no metric",
                                    sl_field_path(holder), *list, rule_index,
                                    sl_json_str(rule, "metricName"));
    return 0;
}
