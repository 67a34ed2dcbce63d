/* Rollouts, Experiments and analyses, and the steps and gates that name plugins. */

#include "plan/rollout/rollout.h"
#include "api/meta.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "domain/plugin_config.h"
#include "lang/outputs.h"
#include "lang/template.h"
#include "plan/analysis/analysis.h"
#include "plan/experiment/experiment.h"

static void check_no_outputs(lint_subject *subject, sl_field *field)
{
    const char *output = sl_output_first_named(subject->arena, field->value);
    if (output)
        lint_fault(subject, "%s: {{outputs.%.64s}}: no plugin step comes before it",
                   sl_field_path(field), output);
}

void lint_note_step_plugins(lint_subject *subject, sl_field *steps, bool *has_outputs)
{
    for (size_t i = 0; i < sl_field_count(steps); i++) {
        sl_field *step = sl_field_item(steps, i), *plugin = sl_field_at(step, "plugin");
        sl_field *name = sl_field_at(plugin, "name"), *config = sl_field_at(plugin, "config");
        if (!*has_outputs) {
            check_no_outputs(subject, config);
            check_no_outputs(subject, sl_field_at(sl_field_at(step, "analysis"), "args"));
        }
        sl_config_findings findings =
            sl_config_findings_of(subject->arena, config->value, sl_field_path(config));
        SL_EACH (fault, findings.faults)
            lint_fault(subject, "%s", *fault);
        SL_EACH (warning, findings.warnings)
            lint_warn(subject, "%s", *warning);
        *has_outputs |= plugin->value != NULL;
        lint_plugin_use use = {.name = json_string_value(name->value),
                               .kind = &sl_plugin_kinds[SL_STEP_PLUGINS]};
        lint_note_plugin(subject, use, name, config, config->value);
    }
}

void lint_rollout(lint_subject *subject)
{
    lint_validate(subject, subject->object, sl_rollout_validate, LINT_ALL);
    sl_field *spec = sl_field_at(sl_field_root(subject->arena, subject->object), "spec");
    sl_field *canary = sl_field_at(sl_field_at(spec, "strategy"), "canary");
    lint_note_step_plugins(subject, sl_field_at(canary, "steps"), &(bool){false});
    lint_note_routers(subject, canary);

    const char *instance = sl_label(subject->object, SL_INSTANCE_ID_LABEL);
    if (subject->pass && !sl_empty(instance))
        lint_warn(subject,
                  "metadata.labels." SL_INSTANCE_ID_LABEL
                  ": only a controller with --instance-id %s manages it",
                  instance);
}

void lint_experiment(lint_subject *subject)
{
    lint_validate(subject, subject->object, sl_experiment_validate, LINT_ALL);
}

/* Only a warning, since the templates of one analysis share their arguments. */
static void check_declared_args(lint_subject *subject, json_t *spec)
{
    json_t *args = sl_arena_pack(subject->arena, "{}");
    SL_JSON_EACH (arg, sl_json_at(spec, "args"))
        sl_json_set_str(
            args, sl_arena_format(subject->arena, "args.%s", sl_or(sl_json_str(arg, "name"), "")),
            "1");
    json_t *metrics =
        sl_arena_pack(subject->arena, "{s:O?}", "metrics", sl_json_at(spec, "metrics"));
    json_auto_t *filled = NULL;
    sl_error why;
    if (sl_template_render_json(metrics, args, (sl_template_options){.missing = SL_MISSING_ERROR},
                                &filled, &why) == -EINVAL)
        lint_warn(subject, "spec.%s; declare it in spec.args, or runs of this template alone fail",
                  why.text);
}

void lint_analysis(lint_subject *subject)
{
    lint_validate(subject, subject->object, sl_analysis_validate, LINT_ALL);
    sl_field *spec = sl_field_at(sl_field_root(subject->arena, subject->object), "spec");
    if (sl_ends_with(sl_json_str(subject->object, "kind"), "Template") &&
        !sl_json_at(spec->value, "templates"))
        check_declared_args(subject, spec->value);
    sl_field *metrics = sl_field_at(spec, "metrics");
    for (size_t i = 0; i < sl_field_count(metrics); i++) {
        sl_field *provider = sl_field_at(sl_field_item(metrics, i), "provider");
        sl_field *plugins = sl_field_at(provider, "plugin");
        sl_field *holder = plugins->value ? plugins : provider;
        const char *name = json_object_iter_key(json_object_iter(holder->value));
        if (!name || (holder == provider && sl_equal(name, "job")))
            continue;
        if (holder == provider)
            lint_result_shape(subject, sl_field_item(metrics, i), name);
        sl_field *config = sl_field_at(holder, name);
        lint_plugin_use use = {.name = name,
                               .kind = &sl_plugin_kinds[SL_METRIC_PLUGINS],
                               .may_be_builtin = holder == provider};
        lint_note_plugin(subject, use, config, config, config->value);
    }
}
