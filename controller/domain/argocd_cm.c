#include "domain/argocd_cm.h"

#include "base/json.h"
#include "base/text.h"
#include "domain/build_options.h"
#include "lang/glob.h"

const json_t *sl_argocd_cm(sl_pass *pass)
{
    return sl_config_map_data(pass, SL_ARGOCD_CM);
}

/* The first row whose pattern matches counts. */
static const struct setting {
    const char *pattern;
    sl_setting_effect effect;
    const char *cause;
    const char *harmless; /* a value that asks for what Sluice does */
} settings[] = {
    {"resource.customizations", SL_SETTING_APPLIES},
    {"resource.customizations.{health,useOpenLibs,ignoreDifferences}.*", SL_SETTING_APPLIES},
    {"resource.{inclusions,exclusions}", SL_SETTING_APPLIES},
    {"application.{resourceTrackingMethod,instanceLabelKey}", SL_SETTING_APPLIES},
    {SL_BUILD_OPTIONS, SL_SETTING_APPLIES},
    /* Only what an apply would change is drift, and an object at rest costs nothing. */
    {"resource.{compareoptions,ignoreResourceUpdatesEnabled}", SL_SETTING_APPLIES},
    {"resource.customizations.ignoreResourceUpdates.*", SL_SETTING_APPLIES},

    {"installationID", SL_SETTING_MISSED,
     "Sluice cannot tell its objects from those of another installation's Application of the same "
     "name"},
    {"application.sync.impersonation.enabled", SL_SETTING_MISSED,
     "every sync has the rights of the controller, or of its cluster Secret", "false"},
    {"globalProjects", SL_SETTING_MISSED,
     "a project inherits nothing; copy the global project's rules into each"},
    {"cluster.inClusterEnabled", SL_SETTING_MISSED,
     "Applications may deploy to Sluice's own cluster, unless their projects forbid it", "true"},
    {"{helm,kustomize,jsonnet}.enable", SL_SETTING_MISSED, "the tool is always used", "true"},
    {"kustomize.{path,version,buildOptions}.*", SL_SETTING_MISSED,
     "there is one kustomize, the installed one"},
    {"helm.valuesFileSchemes", SL_SETTING_MISSED,
     "a value file may be at any http or https URL that its project allows, and at no other"},
    {"configManagementPlugins", SL_SETTING_MISSED, "Sluice runs no config management plugin"},
    {"{repositories,repository.credentials,helm.repositories}", SL_SETTING_MISSED,
     "credentials come from repository Secrets alone"},
    {"resource.customizations.knownTypeFields.*", SL_SETTING_MISSED,
     "a custom resource's fields are compared as the API server stores them"},
    {"resource.respectRBAC", SL_SETTING_MINOR, "Sluice watches only the kinds that are deployed"},
    {"timeout.{,hard.}reconciliation*", SL_SETTING_MINOR,
     "sources are looked at every --chart-interval"},
    {"{sourceHydrator,commit.author}.*", SL_SETTING_MINOR, "Sluice has no source hydrator"},
    {"webhook.*", SL_SETTING_MINOR, "Sluice's webhook has its own Secret, sluice-webhook"},

    {"{url,additionalUrls,passwordPattern}", SL_SETTING_FOR_PEOPLE},
    {"{accounts,admin,dex,exec,extension,ga,help,oidc,server,statusbadge,ui,users}.*",
     SL_SETTING_FOR_PEOPLE},
    {"{application,project,resource}.links", SL_SETTING_FOR_PEOPLE},
    {"application.{allowedNodeLabels,sync.*}", SL_SETTING_FOR_PEOPLE},
    {"resource.{customizations.actions.*,customLabels,*EventLabelKeys,sensitive.*}",
     SL_SETTING_FOR_PEOPLE},

    {"{resource,application,kustomize,helm}.*", SL_SETTING_MISSED, "Sluice has no such setting"},
    {"*", SL_SETTING_MINOR, "Sluice has no such setting"},
};

sl_setting_effect sl_argocd_cm_effect(sl_arena *arena, const json_t *data, const char *key,
                                      const char **ret_cause)
{
    sl_strings refused = {0};
    if (sl_equal(key, SL_BUILD_OPTIONS))
        refused = sl_build_options_parse(arena, sl_json_str(data, key)).refused;
    if (refused.count) {
        *ret_cause = sl_arena_format(arena, "is ignored in part: kustomize runs without %s",
                                     sl_join(arena, refused, ", "));
        return SL_SETTING_MISSED;
    }

    const struct setting *setting = settings;
    while (!sl_glob_match(setting->pattern, key))
        setting++;
    const char *value = sl_json_str(data, key);
    bool applies = sl_empty(value) || sl_equal(value, setting->harmless);
    *ret_cause = applies || !setting->cause
                     ? NULL
                     : sl_arena_format(arena, "is ignored: %s", setting->cause);
    return applies ? SL_SETTING_APPLIES : setting->effect;
}
