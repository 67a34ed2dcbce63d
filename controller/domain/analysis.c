#include "domain/analysis.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "lang/condition.h"
#include "lang/template.h"

#define DEFAULT_ERROR_LIMIT 4
#define DEFAULT_KEEP 10
#define MAX_METRICS 100
#define MAX_ARGS_OR_RULES 200

/* ---- Arguments. */

static void parse_arg(sl_field *arg, bool is_template, sl_analysis *out)
{
    sl_field *from = sl_field_at(arg, "valueFrom");
    sl_field *secret = sl_field_at(from, "secretKeyRef");
    sl_field_only(arg, SL_STRINGS("name", "value", "valueFrom"));
    sl_field_only(from, SL_STRINGS("secretKeyRef", "fieldRef"));
    sl_field_only(secret, SL_STRINGS("name", "key"));

    const char *tag = sl_arena_format(arg->arena, "args.%s", sl_field_required(arg, "name"));
    const char *value = sl_field_str(arg, "value", NULL);
    if (secret->value)
        *SL_PUSH(arg->arena, out->secret_args) = (sl_analysis_secret_arg){
            tag, sl_field_required(secret, "name"), sl_field_required(secret, "key")};
    else if (!value && !is_template)
        sl_field_fail(arg, "%s was not resolved: it has no value", tag);

    if (!value || secret->value)
        value = sl_arena_format(arg->arena, "{{%s}}", tag);
    json_object_set_new(out->args, tag, json_string(value));
}

/* ---- One metric. In a template, a field that still waits for an argument cannot be checked. */

static bool has_tag(const json_t *value)
{
    return json_is_string(value) && strstr(json_string_value(value), "{{");
}

static bool numbers_are_known(const json_t *metric)
{
    const char *const *keys =
        SL_STRINGS("count", "interval", "initialDelay", "failureLimit", "inconclusiveLimit",
                   "consecutiveErrorLimit", "consecutiveSuccessLimit");
    while (*keys && !has_tag(json_object_get(metric, *keys)))
        keys++;
    return !*keys;
}

/* An argument can only give a string, so "3" will do for 3. */
static int64_t parse_limit(sl_field *metric, const char *key, int64_t fallback, int64_t least)
{
    sl_field *field = sl_field_at(metric, key);
    int64_t number = 0;
    if (json_is_string(field->value) && sl_parse_int(json_string_value(field->value), &number))
        field->value = sl_arena_json(field->arena, json_integer(number));
    return sl_field_int(field, NULL, fallback, least, INT32_MAX);
}

static void parse_numbers(sl_field *metric, sl_analysis_metric *out)
{
    out->count = parse_limit(metric, "count", 0, 0);
    out->failure_limit = parse_limit(metric, "failureLimit", 0, -1);
    out->inconclusive_limit = parse_limit(metric, "inconclusiveLimit", 0, 0);
    out->error_limit = parse_limit(metric, "consecutiveErrorLimit", DEFAULT_ERROR_LIMIT, 0);
    out->success_limit = parse_limit(metric, "consecutiveSuccessLimit", 0, 0);
    out->initial_delay_ms = sl_field_duration(metric, "initialDelay", 0);
    out->interval_ms = sl_field_duration(metric, "interval", -1);

    int64_t needed =
        SL_MAX(SL_MAX(out->failure_limit, 0) + out->success_limit, out->inconclusive_limit);
    if (out->failure_limit < 0 && !out->success_limit)
        sl_field_fail(sl_field_at(metric, "failureLimit"),
                      "can be -1 only with a consecutiveSuccessLimit");
    if (out->count && out->count < needed)
        sl_field_fail(sl_field_at(metric, "count"),
                      "must be at least %" PRId64 ": failureLimit plus consecutiveSuccessLimit, "
                      "and no less than inconclusiveLimit",
                      needed);
    if (out->interval_ms < 0 && out->count > 1)
        sl_field_fail(sl_field_at(metric, "interval"), "is required when count is more than 1");
    if (out->interval_ms < 0) {
        out->count = 1;
        out->interval_ms = 0;
    }
}

/* Returns whether the provider is one whose conditions only Sluice will ever apply. */
static bool parse_provider(sl_field *provider, sl_analysis_metric *out)
{
    sl_field *plugins = sl_field_at(provider, "plugin");
    sl_field *holder = plugins->value ? plugins : provider;
    if (json_object_size(provider->value) != 1 || json_object_size(holder->value) != 1) {
        sl_field_fail(holder, "must name exactly one provider");
        return false;
    }

    out->plugin = json_object_iter_key(json_object_iter(holder->value));
    if (holder == plugins || !sl_equal(out->plugin, "job"))
        return holder == provider;

    out->plugin = NULL;
    sl_field *job = sl_field_at(provider, "job");
    sl_field_only(job, SL_STRINGS("metadata", "spec"));
    sl_field_string_map(sl_field_at(job, "metadata"), "labels");
    sl_field_string_map(sl_field_at(job, "metadata"), "annotations");
    sl_field *pod = sl_field_at(sl_field_at(job, "spec"), "template");
    if (!sl_field_at(pod, "spec")->value)
        sl_field_fail(sl_field_at(pod, "spec"), "is required");
    return false;
}

static const char *parse_condition(sl_field *metric, const char *key, bool check)
{
    sl_field *field = sl_field_at(metric, key);
    const char *text = sl_field_str(field, NULL, NULL);
    sl_error why;
    if (check && !sl_empty(text) && !has_tag(field->value) && sl_condition_check(text, &why) < 0)
        sl_field_fail(field, "%s", why.text);
    return sl_or(text, NULL);
}

static sl_analysis_metric parse_metric(sl_field *metric, bool is_template)
{
    sl_field_only(metric, SL_STRINGS("name", "provider", "count", "interval", "initialDelay",
                                     "successCondition", "failureCondition", "failureLimit",
                                     "inconclusiveLimit", "consecutiveErrorLimit",
                                     "consecutiveSuccessLimit"));
    sl_analysis_metric out = {sl_field_required(metric, "name"), .keep = DEFAULT_KEEP};
    if (!is_template || numbers_are_known(metric->value))
        parse_numbers(metric, &out);

    /* A plugin written for Argo applies the conditions itself, and knows all of expr-lang. */
    bool ours = parse_provider(sl_field_at(metric, "provider"), &out);
    out.success_condition = parse_condition(metric, "successCondition", ours);
    out.failure_condition = parse_condition(metric, "failureCondition", ours);
    return out;
}

/* ---- The spec. */

static int parse_metrics(sl_field *spec, bool is_template, sl_analysis *out, sl_error *err)
{
    sl_arena *arena = spec->arena;
    sl_field *args = sl_field_at(spec, "args");
    out->args = sl_arena_json(arena, json_object());
    for (size_t i = 0; i < sl_field_count_at_most(args, MAX_ARGS_OR_RULES); i++)
        parse_arg(sl_field_item(args, i), is_template, out);

    sl_field *written = sl_field_at(spec, "metrics");
    sl_field_count_at_most(written, MAX_METRICS);
    json_t *filled = sl_arena_pack(arena, "{s:{s:O?}}", "spec", "metrics", written->value);
    sl_template_options options = {SL_TEMPLATE_FLAT,
                                   is_template ? SL_MISSING_NO_VALUE : SL_MISSING_ERROR};
    int r = sl_field_check(spec, err);
    if (r < 0 || (r = sl_template_render_json(filled, out->args, options, &filled, err)) < 0)
        return r;

    sl_field *metrics = sl_field_at(spec, "metrics");
    metrics->value = sl_json_at(sl_arena_json(arena, filled), "spec", "metrics");
    for (size_t i = 0; i < sl_field_count(metrics); i++) {
        sl_field *field = sl_field_item(metrics, i);
        sl_analysis_metric metric = parse_metric(field, is_template);
        metric.written = json_array_get(written->value, i);
        if (sl_json_find(metrics->value, "name", metric.name) != field->value)
            sl_field_fail(sl_field_at(field, "name"), "two metrics are named \"%s\"", metric.name);
        *SL_PUSH(arena, out->metrics) = metric;
    }
    return 0;
}

static void check_rules(sl_field *rules, bool with_limit)
{
    for (size_t i = 0; i < sl_field_count_at_most(rules, MAX_ARGS_OR_RULES); i++) {
        sl_field *rule = sl_field_item(rules, i);
        sl_field_only(rule, SL_STRINGS("metricName", with_limit ? "limit" : NULL));
        sl_field_int(rule, "limit", 0, 0, INT32_MAX);
        sl_error why;
        if (sl_regex_test(sl_field_required(rule, "metricName"), "", &why) < 0)
            sl_field_fail(sl_field_at(rule, "metricName"), "%s", why.text);
    }
}

void sl_analysis_rules_check(sl_field *holder)
{
    check_rules(sl_field_at(holder, "dryRun"), false);
    check_rules(sl_field_at(holder, "measurementRetention"), true);
}

void sl_analysis_lists_check(sl_field *holder)
{
    sl_field *templates = sl_field_at(holder, "templates");
    for (size_t i = 0; i < sl_field_count(templates); i++) {
        sl_field *reference = sl_field_item(templates, i);
        sl_field_only(reference, SL_STRINGS("templateName", "clusterScope"));
        sl_field_required(reference, "templateName");
        sl_field_bool(reference, "clusterScope", false);
    }
    sl_analysis_rules_check(holder);
}

static void apply_rules(sl_field *rules, bool dry_run, sl_analysis *out)
{
    for (size_t i = 0; i < sl_field_count_at_most(rules, MAX_ARGS_OR_RULES); i++) {
        sl_field *rule = sl_field_item(rules, i);
        const char *pattern = sl_field_required(rule, "metricName");
        int64_t limit = sl_json_int(rule->value, "limit");
        bool used = false;
        SL_EACH (metric, out->metrics) {
            if (sl_regex_test(pattern, metric->name, NULL) <= 0)
                continue;
            used = true;
            metric->dry_run |= dry_run;
            metric->keep = limit > 0 ? limit : metric->keep;
        }
        if (!used)
            sl_field_fail(sl_field_at(rule, "metricName"), "\"%s\" matches no metric", pattern);
    }
}

static int64_t parse_ttl(sl_field *strategy, const char *key, int64_t fallback_ms)
{
    int64_t seconds = sl_field_int(strategy, key, -1, 0, INT32_MAX);
    return seconds < 0 ? fallback_ms : seconds * SL_SECOND;
}

int sl_analysis_parse(sl_arena *arena, json_t *run, sl_analysis *ret, sl_error *err)
{
    sl_field *spec = sl_field_at(sl_field_root(arena, run), "spec");
    sl_field_only(spec, SL_STRINGS("metrics", "args", "terminate", "dryRun", "measurementRetention",
                                   "ttlStrategy"));

    sl_field *ttl = sl_field_at(spec, "ttlStrategy");
    sl_field_only(
        ttl, SL_STRINGS("secondsAfterCompletion", "secondsAfterSuccess", "secondsAfterFailure"));
    *ret = (sl_analysis){.terminate = sl_field_bool(spec, "terminate", false),
                         .ttl_other_ms = parse_ttl(ttl, "secondsAfterCompletion", -1)};
    ret->ttl_success_ms = parse_ttl(ttl, "secondsAfterSuccess", ret->ttl_other_ms);
    ret->ttl_failure_ms = parse_ttl(ttl, "secondsAfterFailure", ret->ttl_other_ms);

    int r = parse_metrics(spec, false, ret, err);
    if (r < 0)
        return r;
    if (!ret->metrics.count)
        sl_field_fail(sl_field_at(spec, "metrics"), "must have at least one metric");
    sl_analysis_lists_check(spec);
    apply_rules(sl_field_at(spec, "dryRun"), true, ret);
    apply_rules(sl_field_at(spec, "measurementRetention"), false, ret);
    return sl_field_check(spec, err);
}

int sl_analysis_template_check(sl_arena *arena, json_t *template, sl_error *err)
{
    sl_field *spec = sl_field_at(sl_field_root(arena, template), "spec");
    sl_field_only(spec,
                  SL_STRINGS("metrics", "args", "templates", "dryRun", "measurementRetention"));
    sl_analysis_lists_check(spec);
    int r = parse_metrics(spec, true, &(sl_analysis){0}, err);
    return r < 0 ? r : sl_field_check(spec, err);
}

json_t *sl_analysis_provider_config(const sl_analysis_metric *metric, const json_t *metric_json)
{
    const json_t *provider = sl_json_at(metric_json, "provider");
    const json_t *plugins = sl_json_at(provider, "plugin");
    return sl_json_at(plugins ? plugins : provider, sl_or(metric->plugin, "job"));
}
