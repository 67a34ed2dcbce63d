#include "plan/application/spec.h"

#include <stddef.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "plan/source/operation.h"

#define MAX_HISTORY 100

static const struct flag_option {
    const char *prefix;
    size_t offset;
    bool inverted;
} flag_options[] = {
    {"CreateNamespace=", offsetof(app_sync_options, create_namespace)},
    {"ApplyOutOfSyncOnly=", offsetof(app_sync_options, out_of_sync_only)},
    {"RespectIgnoreDifferences=", offsetof(app_sync_options, respect_ignored)},
    {"FailOnSharedResource=", offsetof(app_sync_options, fail_on_shared)},
    {"Replace=", offsetof(app_sync_options, replace)},
    {"Force=", offsetof(app_sync_options, force)},
    {"PruneLast=", offsetof(app_sync_options, prune_last)},
    {"SkipDryRunOnMissingResource=", offsetof(app_sync_options, kind_may_be_missing)},
    {"ServerSideApply=", offsetof(app_sync_options, server_side)},
    {"Validate=", offsetof(app_sync_options, skip_validation), .inverted = true},
};

/* A misspelt value keeps the object, since a prune or a deletion goes on despite the error. */
static bool read_consent(const char *value, app_consent *ret)
{
    if (!value)
        return false;
    *ret = sl_equal(value, "true")      ? APP_CONSENT_GIVEN
           : sl_equal(value, "confirm") ? APP_CONSENT_ASK
                                        : APP_CONSENT_REFUSED;
    return sl_one_of(value, SL_STRINGS("true", "false", "confirm"));
}

static bool read_propagation(const char *value, const char **ret)
{
    static const char *const policies[][2] = {
        {"foreground", "Foreground"}, {"background", "Background"}, {"orphan", "Orphan"}};
    for (size_t i = 0; i < SL_COUNT(policies); i++) {
        if (sl_equal(value, policies[i][0])) {
            *ret = policies[i][1];
            return true;
        }
    }
    return false;
}

bool app_sync_option(app_sync_options *options, const char *text)
{
    for (size_t i = 0; i < SL_COUNT(flag_options); i++) {
        const char *value = sl_skip_prefix(text, flag_options[i].prefix);
        if (sl_one_of(value, SL_STRINGS("true", "false"))) {
            *(bool *)((char *)options + flag_options[i].offset) =
                sl_equal(value, "true") != flag_options[i].inverted;
            return true;
        }
    }
    const char *migrate = sl_skip_prefix(text, "ClientSideApplyMigration=");
    if (sl_one_of(migrate, SL_STRINGS("true", "false"))) {
        options->migrate = sl_equal(migrate, "true");
        options->never_migrate = !options->migrate;
        return true;
    }
    return read_consent(sl_skip_prefix(text, "Prune="), &options->to_prune) ||
           read_consent(sl_skip_prefix(text, "Delete="), &options->to_delete) ||
           read_propagation(sl_skip_prefix(text, "PrunePropagationPolicy="), &options->propagation);
}

static void parse_options(sl_field *holder, app_sync_options *options)
{
    sl_field *list = sl_field_at(holder, "syncOptions");
    for (size_t i = 0; i < sl_field_count(list); i++) {
        sl_field *item = sl_field_item(list, i);
        const char *text = sl_field_str(item, NULL, "");
        if (!app_sync_option(options, text))
            sl_field_fail(item, "\"%.64s\" is not supported", text);
    }
}

static app_retry parse_retry(sl_field *retry)
{
    sl_field_only(retry, SL_STRINGS("limit", "backoff", "refresh"));
    if (sl_field_bool(retry, "refresh", false))
        sl_field_fail(sl_field_at(retry, "refresh"),
                      "is not supported: a sync keeps its revision, and an automated one gives "
                      "way to a newer revision anyway");
    sl_field *backoff = sl_field_at(retry, "backoff");
    sl_field_only(backoff, SL_STRINGS("duration", "factor", "maxDuration"));
    return (app_retry){.limit = sl_field_int(retry, "limit", 0, INT32_MIN, INT32_MAX),
                       .first_ms = sl_field_duration(backoff, "duration", 5 * SL_SECOND),
                       .factor = sl_field_int(backoff, "factor", 2, 1, 1000),
                       .longest_ms = sl_field_duration(backoff, "maxDuration", 3 * SL_MINUTE)};
}

static void parse_policy(sl_field *policy, app_spec *spec)
{
    sl_field_only(policy,
                  SL_STRINGS("automated", "syncOptions", "retry", "managedNamespaceMetadata"));
    parse_options(policy, &spec->options);
    parse_retry(sl_field_at(policy, "retry"));

    sl_field *automated = sl_field_at(policy, "automated");
    sl_field_only(automated, SL_STRINGS("enabled", "prune", "selfHeal", "allowEmpty"));
    spec->automated = automated->value && sl_field_bool(automated, "enabled", true);
    spec->prune = sl_field_bool(automated, "prune", false);
    spec->self_heal = sl_field_bool(automated, "selfHeal", false);
    spec->allow_empty = sl_field_bool(automated, "allowEmpty", false);

    sl_field *metadata = sl_field_at(policy, "managedNamespaceMetadata");
    sl_field_only(metadata, SL_STRINGS("labels", "annotations"));
    sl_field_string_map(metadata, "labels");
    sl_field_string_map(metadata, "annotations");
    if (json_object_size(metadata->value) > 0 && spec->options.create_namespace)
        spec->namespace_metadata = metadata->value;
}

static app_ignore_rule parse_ignore_rule(sl_field *field)
{
    sl_field_only(field, SL_STRINGS("group", "kind", "namespace", "name", "jsonPointers",
                                    "jqPathExpressions", "managedFieldsManagers"));
    app_ignore_rule rule = {.group = sl_field_str(field, "group", ""),
                            .kind = sl_field_required(field, "kind"),
                            .namespace = sl_or(sl_field_str(field, "namespace", NULL), NULL),
                            .name = sl_or(sl_field_str(field, "name", NULL), NULL)};
    rule.paths = sl_field_ignored_paths(field);
    rule.managers = sl_field_strings(field, "managedFieldsManagers");
    return rule;
}

int app_spec_parse(sl_arena *arena, json_t *application, app_spec *ret, sl_error *err)
{
    sl_field *spec = sl_field_at(sl_field_root(arena, application), "spec");
    sl_field_only(spec, SL_STRINGS("project", "source", "sources", "destination", "syncPolicy",
                                   "ignoreDifferences", "revisionHistoryLimit", "info"));
    *ret = (app_spec){.options.propagation = "Foreground"};
    sl_field_str(spec, "project", NULL);
    ret->project = sl_project_name(spec->value);
    ret->sources = sl_sources_parse(spec);
    ret->destination = sl_destination_parse(sl_field_at(spec, "destination"));
    ret->history_limit = sl_field_int(spec, "revisionHistoryLimit", 10, 0, INT32_MAX);
    ret->history_limit = SL_MIN(ret->history_limit, MAX_HISTORY);
    parse_policy(sl_field_at(spec, "syncPolicy"), ret);

    sl_field *rules = sl_field_at(spec, "ignoreDifferences");
    for (size_t i = 0; i < sl_field_count(rules); i++)
        *SL_PUSH(arena, ret->ignored) = parse_ignore_rule(sl_field_item(rules, i));
    if (rules->value)
        ret->ignored_hash = sl_hash(SL_HASH_SEED, sl_json_digest(rules->value).hex);
    return sl_field_check(spec, err);
}

static void parse_strategy(sl_field *strategy, app_operation *operation)
{
    sl_field_only(strategy, SL_STRINGS("apply", "hook"));
    sl_field *apply = sl_field_at(strategy, "apply");
    operation->skip_hooks |= apply->value != NULL;
    operation->options.force |= sl_field_bool(apply, "force", false) ||
                                sl_field_bool(sl_field_at(strategy, "hook"), "force", false);
}

static json_t *parse_selection(sl_field *list)
{
    for (size_t i = 0; i < sl_field_count(list); i++) {
        sl_field *item = sl_field_item(list, i);
        sl_field_only(item, SL_STRINGS("group", "kind", "namespace", "name"));
        sl_field_required(item, "kind");
        sl_field_required(item, "name");
    }
    return sl_field_count(list) > 0 ? list->value : NULL;
}

static void check_revisions(sl_field *sync, size_t source_count)
{
    size_t named = sl_field_strings(sync, "revisions").count;
    if (named == 0)
        named = !sl_empty(sl_field_str(sync, "revision", NULL));
    if (named > 0 && named != source_count)
        sl_field_fail(sl_field_at(sync, "revisions"), "must have one for each of the %zu sources",
                      source_count);
}

bool app_operation_repairs(const json_t *operation)
{
    return sl_json_int(operation, "sync", "autoHealAttemptsCount") > 0 ||
           sl_operation_info(operation, SL_REPAIR_INFO);
}

int app_operation_parse(sl_arena *arena, json_t *application, const app_spec *spec,
                        app_operation *ret, sl_error *err)
{
    sl_field *operation = sl_field_at(sl_field_root(arena, application), "operation");
    sl_field_only(operation, SL_STRINGS("sync", "initiatedBy", "info", "retry"));
    sl_field *sync = sl_field_at(operation, "sync");
    sl_field_only(sync,
                  SL_STRINGS("revision", "revisions", "source", "sources", "prune", "dryRun",
                             "resources", "syncOptions", "syncStrategy", "autoHealAttemptsCount"));
    if (!sync->value)
        sl_field_fail(sync, "is required");

    *ret = (app_operation){.sources = spec->sources, .options = spec->options};
    if (sl_json_at(sync->value, "source") || json_array_size(sl_json_at(sync->value, "sources")))
        ret->sources = sl_sources_parse(sync);
    check_revisions(sync, ret->sources.count);
    ret->retry = parse_retry(sl_field_at(operation, "retry"));
    ret->automated = sl_field_bool(sl_field_at(operation, "initiatedBy"), "automated", false);
    ret->prune = sl_field_bool(sync, "prune", false);
    ret->dry_run = sl_field_bool(sync, "dryRun", false);
    ret->only = parse_selection(sl_field_at(sync, "resources"));
    ret->skip_hooks = ret->only || sl_field_int(sync, "autoHealAttemptsCount", 0, 0, INT32_MAX) > 0;
    ret->repairs = app_operation_repairs(operation->value);
    parse_options(sync, &ret->options);
    parse_strategy(sl_field_at(sync, "syncStrategy"), ret);
    return sl_field_check(operation, err);
}
