/* What is refused offline, and how templates become a run's spec. */
#include "base/json.h"
#include "plan/analysis/analysis.h"
#include "plan/step/analysis_template.h"
#include "support/scene.h"

#define WEB "provider: {web: {}}"
#define RUN(spec) "{kind: AnalysisRun, spec: {" spec "}}"
#define METRIC(fields) RUN("metrics: [{name: m, " fields "}]")
#define TEMPLATE(spec) "{kind: AnalysisTemplate, spec: {" spec "}}"

static const struct validation {
    const char *name, *object, *error;
} validations[] = {
    {"a plain run", METRIC(WEB)},
    {"no metrics", RUN("metrics: []"), "spec.metrics: must have at least one"},
    {"metrics of the wrong type", RUN("metrics: {}"), "spec.metrics: must be a list"},
    {"an unknown field", METRIC(WEB ", sucessCondition: x"),
     "spec.metrics[0].sucessCondition: is not supported"},
    {"no provider", METRIC("count: 1"), "spec.metrics[0].provider: must name exactly one"},
    {"two providers", METRIC("provider: {web: {}, job: {}}"), "exactly one"},
    {"two plugins", METRIC("provider: {plugin: {a/b: {}, c/d: {}}}"), "provider.plugin: must name"},
    {"a job without a pod", METRIC("provider: {job: {}}"), "job.spec.template.spec: is required"},
    {"a bad duration", METRIC(WEB ", interval: soon"), "spec.metrics[0].interval: "},
    {"a bad count", METRIC(WEB ", count: many"), "count: must be a whole number"},
    {"no way to end", METRIC(WEB ", failureLimit: -1"), "only with a consecutiveSuccessLimit"},
    {"a count below the limits", METRIC(WEB ", count: 1, failureLimit: 2"), "must be at least 2"},
    {"a bad condition", METRIC(WEB ", successCondition: 'result <'"),
     "spec.metrics[0].successCondition: column 9: "},
    {"a plugin's own condition", METRIC("provider: {plugin: {a/b: {}}}, successCondition: f(x)")},
    {"two of a name", RUN("metrics: [{name: m, " WEB "}, {name: m, " WEB "}]"),
     "spec.metrics[1].name: two metrics are named"},
    {"an undeclared argument", METRIC("provider: {web: {url: '{{args.url}}'}}"),
     "spec.metrics[0].provider.web.url: failed to resolve {{args.url}}"},
    {"an argument without a value", RUN("args: [{name: a}]"), "args.a was not resolved"},
    {"a rule for no metric", RUN("dryRun: [{metricName: x}], metrics: [{name: m, " WEB "}]"),
     "spec.dryRun[0].metricName: \"x\" matches no metric"},
    {"a bad pattern", TEMPLATE("dryRun: [{metricName: '('}]"), "regular expression"},
    {"a template may wait for arguments",
     TEMPLATE("args: [{name: k}], metrics: [{name: m, count: '{{args.k}}', successCondition: "
              "'result < {{args.other}}', " WEB "}]")},
    {"a template's defaults are checked",
     TEMPLATE("args: [{name: k, value: x}], metrics: [{name: m, count: '{{args.k}}', " WEB "}]"),
     "count: must be a whole number"},
    {"a template of templates", TEMPLATE("templates: [{templateName: a}]")},
    {"a template cannot terminate", TEMPLATE("terminate: true"),
     "spec.terminate: is not supported"},
};

static void check_validation(void **state)
{
    const struct validation *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_error err = {""};
    int r = sl_analysis_validate(&arena, sl_arena_json(&arena, yaml(row->object)), &err);
    assert_contains(err.text, row->error ? row->error : "");
    assert_int_equal(r, row->error ? -EINVAL : 0);
}

#define USE(templates) "templates: [" templates "]"
#define ARG(from) USE("{templateName: needs-x}") ", args: [{name: x, " from "}]"
#define PATH(path) ARG("valueFrom: {fieldRef: {fieldPath: \"" path "\"}}")
#define X_IS(value) "{args: [{name: x, value: '" value "', valueFrom: null}]}"

static const struct merge {
    const char *name, *block, *spec, *error;
    bool background, ahead;
} merges[] = {
    {"nested templates, each once", USE("{templateName: outer}, {templateName: x-is-1}"),
     "{metrics: [{name: outer}, {name: one}, {name: shared}], dryRun: [{metricName: shared}]}"},
    {"a default fills another template's argument",
     USE("{templateName: needs-x}, {templateName: x-is-1}"), X_IS("1")},
    {"the block overrides, and what is undeclared is dropped",
     USE("{templateName: x-is-1}") ", args: [{name: z, value: b}, {name: x, value: a}]", X_IS("a")},
    {"the stable hash", ARG("valueFrom: {podTemplateHashValue: Stable}"), X_IS("old")},
    {"the latest hash", ARG("valueFrom: {podTemplateHashValue: Latest}"), X_IS("new")},
    {"a label", PATH("metadata.labels['app.io/name']"), X_IS("cart")},
    {"a label that is not set", PATH("metadata.labels['none']"), X_IS("")},
    {"a number in a list", PATH("spec.ports[1].port"), X_IS("443")},
    {"a path to nothing", PATH("status.stableRS"), .error = "args.x: fieldPath status.stableRS"},
    {"a status still to come", PATH("status.stableRS"), "{args: [{name: x}]}", .ahead = true},
    {"a path to a list", PATH("spec.ports"), .error = "names no single value"},
    {"a missing template", USE("{templateName: shared}"),
     .error = "AnalysisTemplate 'shared' not found"},
    {"an argument left open", USE("{templateName: needs-x}"), .error = "args.x was not resolved"},
    {"defaults that disagree", USE("{templateName: x-is-1}, {templateName: endless}"),
     .error = "args.x is \"2\", but \"1\""},
    {"a step must end", USE("{templateName: endless}"), .error = "runs indefinitely"},
    {"the background need not", USE("{templateName: endless}"), "{metrics: [{interval: 1m}]}",
     .background = true},
};

static void add_template(scene *s, const sl_kind *kind, const char *name, const char *spec)
{
    scene_add(s, kind,
              sl_arena_format(&s->arena, "{metadata: {name: %s}, spec: {%s}}", name, spec));
}

static void no_plan(sl_pass *pass)
{
    (void)pass;
}

static void check_merge(void **state)
{
    const struct merge *row = *state;
    const sl_kind *local = &sl_kind_analysis_template;
    SCENE(s);
    scene_add(
        &s, &sl_kind_rollout,
        "{metadata: {name: cart, labels: {app.io/name: cart}}, spec: {ports: [{}, {port: 443}]}}");
    add_template(&s, local, "needs-x", "args: [{name: x}], metrics: [{name: needs, " WEB "}]");
    add_template(&s, local, "x-is-1",
                 "args: [{name: x, value: '1'}], metrics: [{name: one, " WEB "}]");
    add_template(&s, local, "endless",
                 "args: [{name: x, value: '2'}], metrics: [{name: e, interval: 1m, " WEB "}]");
    add_template(&s, local, "outer",
                 "metrics: [{name: outer, " WEB "}], templates: [{templateName: outer}, "
                 "{templateName: x-is-1}, {templateName: shared, clusterScope: true}]");
    add_template(&s, &sl_kind_cluster_analysis_template, "shared",
                 "dryRun: [{metricName: shared}], metrics: [{name: shared, " WEB "}]");
    scene_plan(&s, no_plan, &sl_kind_rollout, "cart");

    json_t *block = sl_arena_json(&s.arena, yaml(sl_arena_format(&s.arena, "{%s}", row->block)));
    sl_field *field = sl_field_root(&s.arena, block);
    sl_analysis_block_check(field, row->background);
    assert_int_equal(sl_field_check(field, NULL), 0);

    json_t *spec = NULL;
    sl_error err = {""};
    sl_analysis_use use = {block, "old", "new", row->background, row->ahead};
    int r = sl_analysis_spec_build(&s.pass, &use, &spec, &err);
    assert_contains(err.text, row->error ? row->error : "");
    assert_int_equal(r < 0, row->error != NULL);
    if (row->spec)
        assert_json_has(spec, row->spec);
}

int main(void)
{
    return RUN_ROWS(validations, check_validation) + RUN_ROWS(merges, check_merge);
}
