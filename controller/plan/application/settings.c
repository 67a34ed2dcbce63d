#include "plan/application/settings.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "domain/argocd_cm.h"
#include "lang/glob.h"

#define CUSTOMIZATIONS "resource.customizations"
#define IGNORE_PREFIX CUSTOMIZATIONS ".ignoreDifferences."
#define INCLUSIONS "resource.inclusions"
#define EXCLUSIONS "resource.exclusions"
#define TRACKING_METHOD "application.resourceTrackingMethod"
#define LABEL_KEY "application.instanceLabelKey"

static sl_field *read_yaml(sl_arena *arena, const char *text)
{
    json_t *value = NULL;
    sl_error why;
    text = sl_or(text, "");
    int r = sl_yaml_parse(text, strlen(text), &value, &why);
    sl_field *root = sl_field_root(arena, sl_arena_json(arena, value));
    if (json_is_null(root->value))
        root->value = NULL;
    if (r < 0)
        sl_field_fail(root, "%s", why.text);
    return root;
}

static const char *error_of(const sl_field *root, const char *key)
{
    sl_error why;
    return sl_field_check(root, &why) < 0
               ? sl_arena_format(root->arena, SL_ARGOCD_CM ": %s: %s", key, why.text)
               : NULL;
}

/* `kind` is KIND, or GROUP and KIND with the separator between them. */
static void add_rule(sl_arena *arena, app_settings *settings, const char *key, const char *kind,
                     char separator, const char *text)
{
    sl_field *root = read_yaml(arena, text);
    sl_field_only(root, SL_STRINGS("jsonPointers", "jqPathExpressions", "managedFieldsManagers"));
    const char *middle = strchr(kind, separator);
    app_ignore_rule rule = {.group = middle ? sl_arena_strndup(arena, kind, (size_t)(middle - kind))
                                            : "",
                            .kind = sl_arena_strdup(arena, middle ? middle + 1 : kind),
                            .paths = sl_field_ignored_paths(root),
                            .managers = sl_field_strings(root, "managedFieldsManagers")};
    rule.error = error_of(root, key);
    *SL_PUSH(arena, settings->ignored) = rule;
    settings->hash = sl_hash(sl_hash(settings->hash, kind), text);
}

/* A key of its own replaces what the older, common key says of the same kind. */
static void add_common_rules(sl_arena *arena, app_settings *settings, const json_t *data)
{
    sl_field *root = read_yaml(arena, sl_json_str(data, CUSTOMIZATIONS));
    if (root->value && !json_is_object(root->value))
        sl_field_fail(root, "must be a mapping from GROUP/KIND to customizations");
    const char *kind;
    json_t *unused;
    json_object_foreach (root->value, kind, unused) {
        const char *text = sl_field_str(sl_field_at(root, kind), "ignoreDifferences", NULL);
        const char *suffix =
            sl_equal(kind, "*/*") ? "all" : sl_arena_own(arena, sl_replace_all(kind, "/", "_"));
        if (text && !json_object_get(data, sl_arena_format(arena, IGNORE_PREFIX "%s", suffix)))
            add_rule(arena, settings, sl_arena_format(arena, CUSTOMIZATIONS ": %s", kind), kind,
                     '/', text);
    }
    settings->error = sl_or(settings->error, error_of(root, CUSTOMIZATIONS));
}

static app_kind_filters read_filters(sl_arena *arena, app_settings *settings, const json_t *data,
                                     const char *key)
{
    sl_field *list = read_yaml(arena, sl_json_str(data, key));
    app_kind_filters filters = {0};
    for (size_t i = 0; i < sl_field_count(list); i++) {
        sl_field *item = sl_field_item(list, i);
        sl_field_only(item, SL_STRINGS("apiGroups", "kinds", "clusters"));
        app_kind_filter filter = {sl_field_globs(item, "apiGroups"), sl_field_globs(item, "kinds"),
                                  sl_field_globs(item, "clusters")};
        *SL_PUSH(arena, filters) = filter;
    }
    const char *error = error_of(list, key);
    settings->error = sl_or(settings->error, error);
    return error ? (app_kind_filters){0} : filters;
}

/* Argo CD 2 tracks by the label unless it is told otherwise, and Argo CD 3 by the annotation. */
static void read_tracking(app_settings *settings, const json_t *data)
{
    const char *method = sl_json_str(data, TRACKING_METHOD);
    settings->sets_label = sl_one_of(method, SL_STRINGS("label", "annotation+label"));
    if (!sl_equal(method, "annotation"))
        settings->tracking_label =
            sl_or(sl_json_str(data, LABEL_KEY), "app.kubernetes.io/instance");
}

app_settings app_settings_parse(sl_arena *arena, const json_t *data)
{
    app_settings settings = {0};
    read_tracking(&settings, data);
    if (!data)
        return settings;

    add_common_rules(arena, &settings, data);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)data, key, value) {
        const char *kind = sl_skip_prefix(key, IGNORE_PREFIX);
        if (kind)
            add_rule(arena, &settings, key, sl_equal(kind, "all") ? "*_*" : kind, '_',
                     json_string_value(value));
    }
    settings.included = read_filters(arena, &settings, data, INCLUSIONS);
    settings.excluded = read_filters(arena, &settings, data, EXCLUSIONS);
    return settings;
}

int app_settings_check(const char *key, const char *value, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    app_settings settings = app_settings_parse(&arena, sl_arena_pack(&arena, "{s:s?}", key, value));
    const char *error = settings.error;
    SL_EACH (rule, settings.ignored)
        error = sl_or(error, rule->error);
    return error ? sl_error_set(err, -EINVAL, "%s", error) : 0;
}

static bool any_matches(sl_strings patterns, const char *text)
{
    SL_EACH (pattern, patterns)
        if (sl_glob_match(*pattern, text))
            return true;
    return patterns.count == 0;
}

static bool covers(app_kind_filters filters, const char *server, const char *group,
                   const char *kind)
{
    SL_EACH (filter, filters)
        if (any_matches(filter->clusters, server) && any_matches(filter->groups, group) &&
            any_matches(filter->kinds, kind))
            return true;
    return false;
}

bool app_settings_exclude(const app_settings *settings, const char *server, const char *group,
                          const char *kind)
{
    bool limited = false;
    SL_EACH (filter, settings->included)
        limited |= any_matches(filter->clusters, server);
    return covers(settings->excluded, server, group, kind) ||
           (limited && !covers(settings->included, server, group, kind));
}
