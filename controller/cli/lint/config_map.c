/* The ConfigMaps of Sluice and of Argo, which are told by their names. */
#include "api/meta.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "domain/argocd_cm.h"
#include "lang/glob.h"
#include "plan/application/health/script.h"
#include "plan/application/settings.h"
#include "plan/notify/receivers.h"
#include "plan/rollout/delays.h"

#define MOST_NAMED 6

static json_t *data_of(const lint_subject *subject)
{
    return sl_json_at(subject->object, "data");
}

static sl_strings keys_of(const lint_subject *subject)
{
    sl_strings keys = {0};
    const char *key;
    json_t *value;
    json_object_foreach (data_of(subject), key, value)
        if (!sl_empty(json_string_value(value)))
            *SL_PUSH(subject->arena, keys) = key;
    return keys;
}

static void check_receiver(lint_subject *subject, const sl_receiver *to)
{
    const char *path = sl_field_path(to->field);
    if (!sl_empty(to->url) && !sl_skip_prefix(to->url, "https://") &&
        !sl_skip_prefix(to->url, "http://"))
        lint_fault(subject, "data.%s.url: must begin with https:// or http://", path);
    bool sets = sl_contains(to->kinds, sl_kind_application_set.name);
    if (!sets && sl_contains(to->phases, "Halted"))
        lint_warn(subject, "data.%s.phases: only sets are Halted; other kinds are Degraded", path);
    if (sets && to->kinds.count == 1 && sl_contains(to->phases, "Degraded"))
        lint_warn(subject, "data.%s.phases: no set is Degraded; add Halted, or other kinds", path);
}

static void check_receivers(lint_subject *subject)
{
    const char *text = sl_or(sl_json_str(data_of(subject), SL_NOTIFICATIONS_KEY), "");
    sl_receivers all = {0};
    sl_error why;
    if (sl_receivers_parse(subject->arena, text, &all, &why) < 0)
        lint_fault(subject, "data.%s", why.text);
    SL_EACH (to, all)
        check_receiver(subject, to);
}

static bool check_delay(lint_subject *subject, const char *key)
{
    if (!sl_one_of(key, SL_STRINGS(ROLLOUT_DRAIN_DELAY_KEY, ROLLOUT_SWITCH_DELAY_KEY,
                                   ROLLOUT_SCALE_DOWN_DELAY_KEY)))
        return false;
    int64_t ms = 0;
    sl_error why;
    if (sl_duration_parse(sl_json_str(data_of(subject), key), &ms, &why) < 0)
        lint_fault(subject, "data.%s: %s", key, why.text);
    else if (ms < 0)
        lint_fault(subject, "data.%s: must not be negative", key);
    return true;
}

static void check_own(lint_subject *subject)
{
    check_receivers(subject);
    sl_strings keys = keys_of(subject);
    SL_EACH (key, keys) {
        bool known = sl_one_of(*key, SL_STRINGS("pluginDefaults", "notifications",
                                                "credentialHelpers", "git.user", "git.email"));
        SL_EACH_PLUGIN_KIND (kind)
            known |= sl_equal(*key, kind->config_key);
        if (!known && !check_delay(subject, *key))
            lint_warn(subject, "data.%s: is ignored, as Sluice has no such setting", *key);
    }
}

static void check_health_scripts(lint_subject *subject)
{
    json_t *table = sl_arena_json(subject->arena, json_object()), *script;
    sl_error why;
    if (app_scripts_add_argocd_cm(subject->arena, table, data_of(subject), &why) < 0)
        lint_fault(subject, "data.%s", why.text);
    const char *kind;
    json_object_foreach (table, kind, script) {
        sl_script_input input = {sl_json_str(script, "source"), .only_compile = true};
        sl_script_output output;
        if (sl_script_run(subject->arena, input, &output, &why) < 0)
            lint_fault(subject, "data: the health check of %s: %s", kind, why.text);
        else if (sl_equal(kind, "Secret"))
            lint_warn(
                subject,
                "data: the health check of Secret is ignored, so that no value can reach a status");
    }
}

static void check_argocd_cm(lint_subject *subject)
{
    check_health_scripts(subject);
    sl_strings keys = keys_of(subject), for_people = {0};
    SL_EACH (key, keys) {
        const char *cause = NULL;
        if (sl_argocd_cm_effect(subject->arena, data_of(subject), *key, &cause) ==
            SL_SETTING_FOR_PEOPLE)
            *SL_PUSH(subject->arena, for_people) = *key;
        else if (cause)
            lint_warn(subject, "data.%s: %s", *key, cause);
        sl_error why;
        if (app_settings_check(*key, sl_json_str(data_of(subject), *key), &why) < 0)
            lint_fault(subject, "data.%s", sl_skip_prefix(why.text, SL_ARGOCD_CM ": "));
    }
    if (for_people.count)
        lint_warn(subject, "data: Sluice has no API server or users, so it ignores %s",
                  sl_join_some(subject->arena, for_people, MOST_NAMED));
}

/* Argo CD's flags that change what is deployed. Its others tune its own processes. */
static const struct {
    const char *key;
    const char *harmless; /* a pattern of the values that ask for what Sluice does */
    const char *cause;
} parameters[] = {
    {"{application,applicationsetcontroller}.namespaces", "",
     "list those namespaces in --application-namespaces"},
    {"applicationsetcontroller.policy", "sync",
     "each set goes by its own syncPolicy.applicationsSync, so Applications may be changed and "
     "deleted"},
    {"applicationsetcontroller.dryrun", "false", "sets change their Applications"},
    {"applicationsetcontroller.enable.progressive.syncs", "true",
     "a set with a RollingSync strategy is always staged"},
    {"applicationsetcontroller.enable.new.git.file.globbing", "false",
     "`*` in a git generator's files also matches a slash"},
    {"applicationsetcontroller.global.preserved.*", "", "give each set preservedFields"},
    {"controller.sync.timeout.seconds", "0", "a sync has no time limit"},
    {"controller.sync.wave.delay.seconds", "{0,2}",
     "a wave starts as soon as the one before is Healthy"},
    {"hydrator.enabled", "false", "Sluice has no source hydrator"},
    {"reposerver.allow.oob.symlinks", "false",
     "a link that leads out of its repository is refused"},
};

static void check_parameters(lint_subject *subject)
{
    sl_strings keys = keys_of(subject);
    SL_EACH (key, keys)
        for (size_t i = 0; i < SL_COUNT(parameters); i++)
            if (sl_glob_match(parameters[i].key, *key) &&
                !sl_glob_match(parameters[i].harmless, sl_json_str(data_of(subject), *key)))
                lint_warn(subject, "data.%s: is ignored: %s", *key, parameters[i].cause);
}

static void check_notifications(lint_subject *subject)
{
    sl_strings keys = keys_of(subject), services = {0};
    SL_EACH (key, keys)
        if (sl_glob_match("{service.*,subscriptions}", *key))
            *SL_PUSH(subject->arena, services) = *key;
    if (services.count)
        lint_warn(subject,
                  "data: Sluice ignores %s; list receivers under `notifications` in its ConfigMap",
                  sl_join_some(subject->arena, services, MOST_NAMED));
}

static void check_rbac(lint_subject *subject)
{
    if (!sl_empty(sl_json_str(data_of(subject), "policy.csv")))
        lint_warn(subject, "data.policy.csv: is ignored, as Kubernetes' own access control decides "
                           "who may do what");
}

static void check_gpg_keys(lint_subject *subject)
{
    if (keys_of(subject).count)
        lint_warn(subject, "data: is ignored, as Sluice does not verify the signatures of commits");
}

static const struct {
    const char *name;
    lint_check_fn *check;
} config_maps[] = {
    {"argo-rollouts-config", check_own},
    {SL_ARGOCD_CM, check_argocd_cm},
    {"argocd-cmd-params-cm", check_parameters},
    {"{argocd-notifications-cm,argo-rollouts-notification-configmap}", check_notifications},
    {"argocd-rbac-cm", check_rbac},
    {"argocd-gpg-keys-cm", check_gpg_keys},
};

static lint_check_fn *check_for(const linter *l, const char *name)
{
    for (size_t i = 0; i < SL_COUNT(config_maps); i++)
        if (sl_glob_match(config_maps[i].name, name))
            return config_maps[i].check;
    return sl_equal(name, l->config_map) ? check_own : NULL;
}

bool lint_reads_config_map(const linter *l, const char *name)
{
    return check_for(l, name);
}

void lint_config_map(lint_subject *subject)
{
    lint_plugin_lists(subject);
    lint_check_fn *check = check_for(subject->linter, sl_name(subject->object));
    if (check)
        check(subject);
}
