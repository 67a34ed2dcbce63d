/* Rollouts and analyses, the plugins that they name, and the lists that those are in. */
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "cli/lint.h"
#include "plan/analysis/analysis.h"
#include "plan/rollout/rollout.h"
#include "plugin/config.h"

static void note_use(lint_subject *subject, const sl_field *field, const char *name,
                     sl_plugin_kind_id kind, bool may_be_builtin)
{
    linter *l = subject->linter;
    if (sl_empty(name) || strstr(name, "{{") || sl_one_of(name, sl_plugin_kinds[kind].bundled))
        return;
    const char *path = sl_arena_strdup(l->arena, sl_field_path(field));
    *SL_PUSH(l->arena, l->plugin_uses) =
        (lint_plugin_use){lint_where(subject, path), path, sl_arena_strdup(l->arena, name),
                          &sl_plugin_kinds[kind], may_be_builtin};
}

void lint_note_step_plugins(lint_subject *subject, sl_field *steps)
{
    for (size_t i = 0; i < sl_field_count(steps); i++) {
        sl_field *name = sl_field_at(sl_field_at(sl_field_item(steps, i), "plugin"), "name");
        note_use(subject, name, json_string_value(name->value), SL_STEP_PLUGINS, false);
    }
}

void lint_rollout(lint_subject *subject)
{
    lint_validate(subject, subject->object, sl_rollout_validate, LINT_ALL);
    sl_field *spec = sl_field_at(sl_field_root(subject->arena, subject->object), "spec");
    sl_field *canary = sl_field_at(sl_field_at(spec, "strategy"), "canary");
    lint_note_step_plugins(subject, sl_field_at(canary, "steps"));

    const char *instance = sl_label(subject->object, SL_INSTANCE_ID_LABEL);
    if (subject->pass && !sl_empty(instance))
        lint_warn(subject,
                  "metadata.labels." SL_INSTANCE_ID_LABEL
                  ": only a controller with --instance-id %s manages it",
                  instance);
}

void lint_analysis(lint_subject *subject)
{
    lint_validate(subject, subject->object, sl_analysis_validate, LINT_ALL);
    sl_field *spec = sl_field_at(sl_field_root(subject->arena, subject->object), "spec");
    sl_field *metrics = sl_field_at(spec, "metrics");
    for (size_t i = 0; i < sl_field_count(metrics); i++) {
        sl_field *provider = sl_field_at(sl_field_item(metrics, i), "provider");
        sl_field *plugins = sl_field_at(provider, "plugin");
        sl_field *holder = plugins->value ? plugins : provider;
        const char *name = json_object_iter_key(json_object_iter(holder->value));
        if (name && (holder == plugins || !sl_equal(name, "job")))
            note_use(subject, sl_field_at(holder, name), name, SL_METRIC_PLUGINS,
                     holder == provider);
    }
}

void lint_plugin_lists(lint_subject *subject)
{
    linter *l = subject->linter;
    sl_plugin_config config = {0};
    sl_error err;
    if (sl_plugin_config_update(&config, sl_json_at(subject->object, "data"), &err) < 0)
        lint_fault(subject, "data.%s", err.text);
    sl_plugin_specs entries = sl_plugin_config_entries(&config, subject->arena);
    SL_EACH (entry, entries)
        *SL_PUSH(l->arena, l->plugins[entry->kind->id]) = sl_arena_strdup(l->arena, entry->name);
    sl_plugin_config_done(&config);
}

/* Without the cluster, the plugin may be in a list that lint has not been given. */
void lint_plugin_uses(linter *l)
{
    SL_EACH (use, l->plugin_uses) {
        if (sl_contains(l->plugins[use->kind->id], use->name) ||
            !(l->knows_all_plugins || use->may_be_builtin))
            continue;
        lint_add(l, l->knows_all_plugins, use->where,
                 sl_arena_format(l->arena, "%s: %s; it needs a plugin named %s in %s", use->path,
                                 use->may_be_builtin ? "is not one of the built-in providers "
                                                       "prometheus, web and job"
                                                     : "is not configured",
                                 use->name, use->kind->config_key));
    }
}
