/* Applications, the sets that make them, and their projects. */
#include <string.h>

#include "api/meta.h"
#include "base/buf.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/yaml.h"
#include "cli/lint/lint.h"
#include "domain/repository.h"
#include "plan/application/application.h"
#include "plan/application/inspect.h"
#include "plan/appset/appset.h"
#include "plan/appset/inspect.h"
#include "plan/chart/chart.h"
#include "plan/chart/proposal.h"

static bool has_tag(const char *text)
{
    return text && strstr(text, "{{");
}

/* ---- What passes validation, and then fails or has no effect. */

static void check_value_file(lint_subject *subject, sl_field *file, const json_t *sources)
{
    const char *text = sl_or(json_string_value(file->value), "");
    if (sl_regex_test("(?i)^(?!https?:)[a-z][\\w+.-]*://", text, NULL) == 1)
        lint_fault(subject, "%s: a URL must begin with https:// or http://", sl_field_path(file));
    if (sl_regex_test("^\\$(?!ARGOCD_|KUBE_)[\\w-]+/", text, NULL) != 1)
        return;
    const char *ref = sl_arena_strndup(subject->arena, text + 1, strcspn(text, "/") - 1);
    SL_JSON_EACH (source, sources)
        if (sl_equal(sl_json_str(source, "ref"), ref) || has_tag(sl_json_str(source, "ref")))
            return;
    lint_fault(subject, "%s: no source has the ref \"%.64s\"", sl_field_path(file), ref);
}

static void check_helm(lint_subject *subject, sl_field *helm, const json_t *sources)
{
    const char *path = sl_field_path(helm), *values = sl_json_str(helm->value, "values");
    json_auto_t *parsed = NULL;
    sl_error err;
    if (!sl_empty(values) && sl_json_at(helm->value, "valuesObject"))
        lint_warn(subject, "%s.values: is ignored, as there is a valuesObject", path);
    else if (values && !has_tag(values) &&
             sl_yaml_parse_all(values, strlen(values), &parsed, NULL, &err) < 0)
        lint_warn(subject, "%s.values: helm may not read it: %s", path, err.text);

    sl_field *files = sl_field_at(helm, "valueFiles");
    for (size_t i = 0; i < sl_field_count(files); i++)
        check_value_file(subject, sl_field_item(files, i), sources);
    files = sl_field_at(helm, "fileParameters");
    for (size_t i = 0; i < sl_field_count(files); i++)
        check_value_file(subject, sl_field_at(sl_field_item(files, i), "path"), sources);
}

static void check_source(lint_subject *subject, sl_field *source, const json_t *sources)
{
    const char *path = sl_field_path(source), *url = sl_json_str(source->value, "repoURL"),
               *chart = sl_or(sl_json_str(source->value, "chart"), NULL),
               *folder = sl_json_str(source->value, "path");
    check_helm(subject, sl_field_at(source, "helm"), sources);
    if (sl_empty(url) || has_tag(url) || has_tag(chart))
        return;

    /* Only a warning, since a kustomization may yet replace the address. A cluster's Applications
     * get the real check. */
    sl_repository *repository = NULL;
    sl_error err;
    if (subject->file &&
        sl_repository_open(subject->arena, NULL, url, chart, &repository, &err) < 0)
        lint_warn(subject, "%s.repoURL: would be refused: %s", path, err.text);
    bool names_chart = sl_skip_prefix(url, "oci://");
    if (names_chart && chart && !sl_ends_with(url, sl_arena_format(subject->arena, "/%s", chart)))
        lint_warn(subject, "%s.chart: is ignored, as an oci:// repoURL names the chart itself",
                  path);
    if (!names_chart && chart && !sl_one_of(folder, SL_STRINGS("", ".")))
        lint_warn(subject, "%s.path: is ignored, as there is a chart", path);
}

static bool may_create_namespace(const json_t *policy)
{
    SL_JSON_EACH (option, sl_json_at(policy, "syncOptions"))
        if (sl_equal(json_string_value(option), "CreateNamespace=true") ||
            has_tag(json_string_value(option)))
            return true;
    return false;
}

static void check_effects(lint_subject *subject, json_t *application)
{
    sl_field *spec = sl_field_at(sl_field_root(subject->arena, application), "spec");
    sl_field *sources = sl_field_at(spec, "sources"), *source = sl_field_at(spec, "source");
    for (size_t i = 0; i < sl_field_count(sources); i++)
        check_source(subject, sl_field_item(sources, i), sources->value);
    if (sl_field_count(sources) == 0)
        check_source(subject, source, NULL);
    else if (!sl_empty(sl_json_str(source->value, "repoURL")))
        lint_warn(subject, "spec.source: is ignored, as there are sources");

    const json_t *policy = sl_json_at(spec->value, "syncPolicy");
    if (json_object_size(sl_json_at(policy, "managedNamespaceMetadata")) &&
        !may_create_namespace(policy))
        lint_warn(subject, "spec.syncPolicy.managedNamespaceMetadata: is ignored without the sync "
                           "option CreateNamespace=true");

    SL_JSON_EACH (rule, sl_json_at(spec->value, "ignoreDifferences"))
        if (!json_array_size(sl_json_at(rule, "jsonPointers")) &&
            !json_array_size(sl_json_at(rule, "jqPathExpressions")) &&
            !json_array_size(sl_json_at(rule, "managedFieldsManagers")))
            lint_warn(subject, "spec.ignoreDifferences[%zu]: names no field, so it ignores nothing",
                      rule_index);
}

/* ---- In a cluster. */

static void check_namespace(lint_subject *subject)
{
    const char *namespace = sl_namespace(subject->object);
    if (!sl_equal(namespace, subject->pass->settings->home_namespace))
        lint_warn(subject,
                  "metadata.namespace: is ignored unless --application-namespaces lists %s",
                  namespace);
}

/* Argo CD may find a plugin by itself, and then only the status names it. */
static void check_source_types(lint_subject *subject)
{
    const json_t *status = sl_json_at(subject->object, "status");
    bool plugin = sl_equal(sl_json_str(status, "sourceType"), "Plugin");
    SL_JSON_EACH (type, sl_json_at(status, "sourceTypes"))
        plugin |= sl_equal(json_string_value(type), "Plugin");
    if (plugin)
        lint_fault(subject, "status.sourceType: Argo CD renders it with a config management "
                            "plugin, which Sluice would not run");
}

void lint_application(lint_subject *subject)
{
    lint_validate(subject, subject->object, sl_application_validate, LINT_ALL);
    lint_validate(subject, subject->object, sl_chart_validate, LINT_ALL);
    lint_validate(subject, subject->object, sl_chart_proposal_validate, LINT_ALL);
    bool generated = lint_is_generated(subject);
    if (!generated)
        check_effects(subject, subject->object);
    if (!subject->pass)
        return;

    sl_error err;
    if (subject->follows_references && sl_application_check_references(subject->pass, &err) < 0)
        lint_fault(subject, "%s", err.text);
    check_source_types(subject);
    if (!generated)
        check_namespace(subject);
}

/* ---- Sets. */

/* A tag may render to nothing, which is how one template serves both charts and folders, or
 * clusters by name and by address. */
static void drop_if_tagged(json_t *holder, const char *key)
{
    if (has_tag(sl_json_str(holder, key)))
        json_object_del(holder, key);
}

static json_t *without_optional_tags(sl_arena *arena, json_t *template)
{
    json_t *copy = sl_arena_json(arena, json_deep_copy(template));
    json_t *destination = sl_json_at(copy, "spec", "destination");
    drop_if_tagged(sl_json_at(copy, "spec", "source"), "chart");
    SL_JSON_EACH (source, sl_json_at(copy, "spec", "sources"))
        drop_if_tagged(source, "chart");
    if (!sl_empty(sl_json_str(destination, "server")))
        drop_if_tagged(destination, "name");
    if (!sl_empty(sl_json_str(destination, "name")))
        drop_if_tagged(destination, "server");
    return copy;
}

static void check_sample(json_t *application, sl_sample_kind kind, void *userdata)
{
    SL_AUTO_ARENA arena = {0};
    lint_subject template = *(lint_subject *)userdata;
    template.arena = &arena;
    template.under = "spec.template.";
    if (kind == SL_SAMPLE_RENDERED)
        lint_validate(&template, application, sl_application_validate, LINT_ALL);
    else
        lint_validate(&template, without_optional_tags(&arena, application),
                      sl_application_validate,
                      kind == SL_SAMPLE_TEMPLATE ? LINT_UNTAGGED : LINT_UNSUPPORTED);
    if (kind == SL_SAMPLE_TEMPLATE && sl_empty(sl_name(application)))
        lint_fault(&template, "metadata.name: is required");
    if (kind != SL_SAMPLE_PATCHED)
        check_effects(&template, application);
    lint_annotations(&template, application);
}

/* Argo CD stages a set only if its progressive syncs are on, and then it says so in the status. */
static void check_staging(lint_subject *subject)
{
    const json_t *status = sl_json_at(subject->object, "status");
    const char *type = sl_json_str(subject->object, "spec", "strategy", "type");
    if (sl_one_of(type, SL_STRINGS("RollingSync", "RollingUpdate")) &&
        sl_json_at(status, "resources") && !sl_json_at(status, "applicationStatus"))
        lint_warn(subject, "spec.strategy: Argo CD does not stage this set, and Sluice would");
}

static void preview(lint_subject *subject)
{
    linter *l = subject->linter;
    SL_AUTO_BUF text = {0};
    sl_error err;
    if (sl_appset_preview(subject->arena, subject->object, &text, &err) < 0)
        lint_fault(subject, "%s", err.text);
    else
        *SL_PUSH(l->arena, l->output) =
            sl_arena_format(l->arena, "%s: ApplicationSet %s:\n%s",
                            sl_or(subject->file, sl_namespace(subject->object)),
                            sl_or(sl_name(subject->object), ""), sl_buf_text(&text));
}

void lint_application_set(lint_subject *subject)
{
    size_t faults = subject->linter->faults;
    lint_validate(subject, subject->object, sl_appset_validate, LINT_ALL);
    lint_validate(subject, subject->object, sl_chart_validate, LINT_ALL);
    lint_validate(subject, subject->object, sl_chart_proposal_validate, LINT_ALL);
    sl_strings warnings = sl_appset_inspect(subject->arena, subject->object, check_sample, subject);
    SL_EACH (warning, warnings)
        lint_warn(subject, "%s", *warning);

    sl_field *spec = sl_field_at(sl_field_root(subject->arena, subject->object), "spec");
    for (const char *const *key = SL_STRINGS("rollingSync", "rollingUpdate"); *key; key++) {
        sl_field *waves = sl_field_at(sl_field_at(sl_field_at(spec, "strategy"), *key), "steps");
        bool has_outputs = false;
        for (size_t i = 0; i < sl_field_count(waves); i++)
            lint_note_step_plugins(subject, sl_field_at(sl_field_item(waves, i), "gates"),
                                   &has_outputs);
    }
    if (subject->pass) {
        check_namespace(subject);
        check_staging(subject);
    }
    if (subject->follows_references) {
        sl_strings found = sl_appset_check_references(subject->pass);
        SL_EACH (fault, found)
            lint_fault(subject, "%s", *fault);
    }
    if (subject->linter->preview && subject->linter->faults == faults)
        preview(subject);
}

/* ---- Projects. */

void lint_project(lint_subject *subject)
{
    const json_t *spec = sl_json_at(subject->object, "spec");
    lint_validate(subject, subject->object, sl_app_project_validate, LINT_ALL);
    if (json_array_size(sl_json_at(spec, "roles")))
        lint_warn(subject, "spec.roles: is ignored, as Kubernetes' own access control decides who "
                           "may do what");
    if (sl_json_at(spec, "orphanedResources"))
        lint_warn(subject, "spec.orphanedResources: is ignored, as Sluice does not look for them");
    const char *home = subject->pass ? subject->pass->settings->home_namespace : NULL;
    if (home && !sl_equal(sl_namespace(subject->object), home))
        lint_warn(subject, "metadata.namespace: is ignored, as projects are read from %s", home);
}
