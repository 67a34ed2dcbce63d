/* Input: a YAML document, which `sluice lint` and every offline validator check. It is also
 * read as a ConfigMap of settings, as a repository's Secret and as a pod. */
#include "base/json.h"
#include "base/yaml.h"
#include "cli/lint/lint.h"
#include "cli/manifests.h"
#include "domain/keyring.h"
#include "domain/pod_fault.h"
#include "fuzz.h"
#include "plan/analysis/analysis.h"
#include "plan/application/application.h"
#include "plan/application/health/script.h"
#include "plan/application/settings.h"
#include "plan/appset/appset.h"
#include "plan/chart/chart.h"
#include "plan/experiment/experiment.h"
#include "plan/rollout/rollout.h"
#include "plugin/config.h"

static int (*const validators[])(sl_arena *, json_t *, sl_error *) = {
    sl_rollout_validate, sl_analysis_validate, sl_application_validate, sl_app_project_validate,
    sl_appset_validate,  sl_chart_validate,    sl_experiment_validate,
};

static void lint(fuzz_input *in)
{
    json_auto_t *documents = NULL, *lines = NULL;
    sl_yaml_parse_all(in->text, in->length, &documents, &lines, NULL);
    linter l = {in->arena, .preview = true, .config_map = "sluice-config",
                .programs = sl_arena_pack(in->arena, "{}")};
    SL_JSON_EACH (document, documents)
        lint_object((lint_subject){&l, .object = document, .file = "a.yaml", .prefix = "",
                                   .lines = json_array_get(lines, document_index)});
}

static void read_settings(sl_arena *arena, json_t *data)
{
    sl_error err = {""};
    sl_plugin_config plugins = {0};
    fuzz_refused(sl_plugin_config_update(&plugins, data, &err), &err);
    sl_plugin_config_entries(&plugins, arena);
    sl_plugin_config_done(&plugins);

    app_settings settings = app_settings_parse(arena, data);
    app_settings_exclude(&settings, "https://a.example", "apps", "Deployment");
    json_t *scripts = sl_arena_pack(arena, "{}");
    fuzz_refused(app_scripts_add_argocd_cm(arena, scripts, data, &err), &err);
    REQUIRE(!app_script_for(arena, scripts, NULL, "", "Secret"));
}

static void read_as_repository(sl_arena *arena, json_t *object)
{
    json_t *secrets = sl_arena_pack(arena, "[O]", sl_manifest_stored_secret(arena, object));
    json_t *keyring = sl_keyring_of(arena, secrets, NULL, NULL, NULL);
    sl_repository repository = {.url = "https://git.example/team/shop"};
    sl_address address;
    sl_error err = {""};
    REQUIRE(sl_address_parse(arena, repository.url, &address, NULL) == 0);
    fuzz_refused(sl_repository_use_keyring(arena, &repository, keyring, &address, &err), &err);
}

static void read_as_pod(sl_arena *arena, const json_t *object)
{
    sl_pass pass = {arena, .now_ms = INT64_C(1772236830000)};
    sl_pod_fault fault = sl_pod_fault_of(&pass, object);
    REQUIRE(fault.rank <= SL_POD_STARTING || fault.what);
    sl_pass_done(&pass);
}

void fuzz_one(fuzz_input *in)
{
    json_t *object = fuzz_mapping(in);
    if (!object)
        return;
    json_auto_t *original = json_deep_copy(object);
    sl_error err = {""};
    for (size_t i = 0; i < SL_COUNT(validators); i++)
        fuzz_refused(validators[i](in->arena, object, &err), &err);

    lint(in);
    read_settings(in->arena, sl_json_at(object, "data"));
    read_as_repository(in->arena, object);
    read_as_pod(in->arena, object);

    SL_AUTO_BUF preview = {0};
    if (sl_appset_validate(in->arena, object, &err) == 0)
        fuzz_refused(sl_appset_preview(in->arena, object, &preview, &err), &err);
    /* The controller validates objects that its cache shares. */
    REQUIRE(json_equal(object, original));
}
