#include "plan/source/tool.h"

#include "domain/source_tool.h"

static void check_strings(sl_field *object, const char *const *keys)
{
    for (; *keys; keys++)
        sl_field_str(object, *keys, NULL);
}

static void check_flags(sl_field *object, const char *const *keys)
{
    for (; *keys; keys++)
        sl_field_bool(object, *keys, false);
}

static void check_each(sl_field *object, const char *key, void (*check)(sl_field *))
{
    sl_field *list = sl_field_at(object, key);
    for (size_t i = 0; i < sl_field_count(list); i++)
        check(sl_field_item(list, i));
}

static void check_parameter(sl_field *parameter)
{
    sl_field_only(parameter, SL_STRINGS("name", "value", "forceString"));
    sl_field_required(parameter, "name");
    sl_field_str(parameter, "value", NULL);
    sl_field_bool(parameter, "forceString", false);
}

static void check_file_parameter(sl_field *parameter)
{
    sl_field_only(parameter, SL_STRINGS("name", "path"));
    sl_field_required(parameter, "name");
    sl_field_required(parameter, "path");
}

static void check_helm(sl_field *helm)
{
    sl_field_only(helm,
                  SL_STRINGS("releaseName", "namespace", "kubeVersion", "apiVersions", "valueFiles",
                             "ignoreMissingValueFiles", "values", "valuesObject", "parameters",
                             "fileParameters", "skipCrds", "skipTests", "skipSchemaValidation",
                             "version", "passCredentials"));
    if (sl_field_bool(helm, "passCredentials", false))
        sl_field_fail(sl_field_at(helm, "passCredentials"),
                      "is not supported: credentials go to the repository's own host alone");
    check_strings(helm, SL_STRINGS("releaseName", "namespace", "kubeVersion", "values"));
    check_flags(helm, SL_STRINGS("ignoreMissingValueFiles", "skipCrds", "skipTests",
                                 "skipSchemaValidation"));
    sl_field_choice(helm, "version", 0, SL_STRINGS("v3", "v4"));
    sl_field_strings(helm, "apiVersions");
    sl_field_strings(helm, "valueFiles");
    check_each(helm, "parameters", check_parameter);
    check_each(helm, "fileParameters", check_file_parameter);

    sl_field *values = sl_field_at(helm, "valuesObject");
    if (values->value && !json_is_object(values->value))
        sl_field_fail(values, "must be a mapping");
}

static void check_replicas(sl_field *replicas)
{
    sl_field_only(replicas, SL_STRINGS("name", "count"));
    sl_field_required(replicas, "name");
    sl_int_or_percent count =
        sl_field_int_or_percent(replicas, "count", (sl_int_or_percent){.percent = true});
    if (count.percent)
        sl_field_fail(sl_field_at(replicas, "count"), "must be a whole number");
}

static void check_patch(sl_field *patch)
{
    sl_field_only(patch, SL_STRINGS("patch", "path", "target", "options"));
    check_strings(patch, SL_STRINGS("patch", "path"));
    sl_field_string_map(patch, "target");
}

static void check_kustomize(sl_field *kustomize)
{
    sl_field_only(kustomize,
                  SL_STRINGS("namePrefix", "nameSuffix", "namespace", "images", "replicas",
                             "commonLabels", "labelWithoutSelector", "labelIncludeTemplates",
                             "forceCommonLabels", "commonAnnotations", "forceCommonAnnotations",
                             "patches", "components", "ignoreMissingComponents",
                             "commonAnnotationsEnvsubst", "kubeVersion", "apiVersions"));
    check_strings(kustomize, SL_STRINGS("namePrefix", "nameSuffix", "namespace", "kubeVersion"));
    check_flags(kustomize, SL_STRINGS("labelWithoutSelector", "labelIncludeTemplates",
                                      "forceCommonLabels", "forceCommonAnnotations",
                                      "ignoreMissingComponents", "commonAnnotationsEnvsubst"));
    sl_field_strings(kustomize, "apiVersions");
    sl_field_strings(kustomize, "images");
    sl_field_strings(kustomize, "components");
    sl_field_string_map(kustomize, "commonLabels");
    sl_field_string_map(kustomize, "commonAnnotations");
    check_each(kustomize, "replicas", check_replicas);
    check_each(kustomize, "patches", check_patch);
}

static void check_variable(sl_field *variable)
{
    sl_field_only(variable, SL_STRINGS("name", "value", "code"));
    sl_field_required(variable, "name");
    sl_field_str(variable, "value", NULL);
    sl_field_bool(variable, "code", false);
}

static void check_directory(sl_field *directory)
{
    sl_field_only(directory,
                  SL_STRINGS("recurse", "disableExtensionFilter", "include", "exclude", "jsonnet"));
    check_flags(directory, SL_STRINGS("recurse", "disableExtensionFilter"));
    sl_field_glob(directory, "include");
    sl_field_glob(directory, "exclude");
    sl_field *jsonnet = sl_field_at(directory, "jsonnet");
    sl_field_only(jsonnet, SL_STRINGS("extVars", "tlas", "libs"));
    check_each(jsonnet, "extVars", check_variable);
    check_each(jsonnet, "tlas", check_variable);
    sl_field_strings(jsonnet, "libs");
}

void sl_tool_check(sl_field *source, bool is_chart)
{
    sl_field *helm = sl_field_at(source, "helm"), *kustomize = sl_field_at(source, "kustomize"),
             *directory = sl_field_at(source, "directory");
    check_helm(helm);
    check_kustomize(kustomize);
    check_directory(directory);

    bool kustomizes = sl_source_asks_for(source->value, "kustomize");
    int for_git = kustomizes + sl_source_asks_for(source->value, "directory");
    if (for_git + sl_source_asks_for(source->value, "helm") > 1)
        sl_field_fail(source, "may have only one of helm, kustomize and directory");
    else if (is_chart && for_git)
        sl_field_fail(kustomizes ? kustomize : directory, "does not apply to a chart");
}
