/* Input: what a repository has Sluice fetch or look up. That is a kustomization, one of its
 * entries, the pins of a release, kustomize's build options, a list of submodules as Git prints it,
 * or the path of a chart's `lookup`. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/build_options.h"
#include "domain/remote_resource.h"
#include "fuzz.h"
#include "source/gitmodules.h"
#include "source/render/kustomization.h"
#include "source/render/kustomize_chart.h"
#include "source/render/stand_in_api.h"

#define PARENT "https://git.example/team/shop"
#define COMMIT "000000000000000000000000000000000000002f"
#define MAX_SUBMODULES 8

static void check_remote(sl_arena *arena, sl_remote_resource resource)
{
    REQUIRE(sl_remote_resource_title(arena, resource));
    sl_pin pin;
    const char *pins =
        sl_pin_format(arena, resource, (sl_pin){COMMIT, resource.chart ? "sha256:0" : NULL});
    REQUIRE(!resource.url ||
            (sl_pin_find(arena, pins, resource, &pin) && sl_equal(pin.revision, COMMIT)));

    sl_remote_access access = {NULL, sl_arena_pack(arena, "[s]", "*"),
                               &(sl_repository){.url = PARENT}};
    sl_repository *repository = NULL;
    sl_error err = {""};
    int r = sl_remote_resource_open(arena, access, resource, !resource.url, &repository, &err);
    fuzz_refused(r, &err);
}

static void check_entry(sl_arena *arena, const char *text)
{
    sl_remote_resource resource;
    if (sl_remote_resource_parse(arena, text, &resource))
        check_remote(arena, resource);
}

static void check_kustomization(sl_arena *arena, json_t *kustomization)
{
    sl_error err = {""};
    sl_references references = {0};
    if (!fuzz_refused(sl_kustomization_references(arena, kustomization, &references, &err), &err))
        SL_EACH (reference, references)
            check_entry(arena, reference->target);

    sl_kustomize_charts charts = {0};
    sl_kustomize_charts_of_generator(arena, sl_arena_pack(arena, "[O]", kustomization), "a",
                                     &charts);
    if (fuzz_refused(sl_kustomize_charts_take(arena, kustomization, &charts, &err), &err))
        return;
    /* kustomize would run helm for a chart that was left in. */
    REQUIRE(!sl_kustomization_get(kustomization, "helmCharts"));
    SL_EACH (chart, charts) {
        sl_remote_resource resource;
        sl_kustomize_chart_path(arena, chart);
        if (sl_kustomize_chart_remote(arena, chart, &resource))
            check_remote(arena, resource);
    }
}

static void check_submodules(fuzz_input *in)
{
    SL_AUTO_BUF settings = {0};
    sl_buf_append(&settings, in->text, in->length);
    sl_gitmodules modules = sl_gitmodules_read(in->arena, &settings, PARENT, MAX_SUBMODULES);
    REQUIRE(modules.count <= MAX_SUBMODULES);
    SL_EACH (module, modules)
        if (module->url)
            check_remote(in->arena, (sl_remote_resource){.url = module->url});
}

static void check_lookup(sl_arena *arena, const char *path)
{
    const char *kinds[] = {"v1/Secret", "apps/v1", "apps/v1/Deployment"}, *type = NULL;
    json_t *objects = sl_arena_pack(arena, "[{s:s, s:s, s:{s:s, s:s}}]", "apiVersion", "v1", "kind",
                                    "Secret", "metadata", "namespace", "shop", "name", "db");
    sl_stand_in_view view = {
        "1.34.3", {kinds, SL_COUNT(kinds)}, objects, sl_arena_pack(arena, "[]")};
    sl_stand_in_api api = sl_stand_in_api_of(arena, view);
    json_auto_t *body = sl_stand_in_answer(&api, arena, path, "APIGroupDiscoveryList", &type);
    /* The planner must learn of each object that a chart has seen. */
    REQUIRE(!sl_json_at(body, "metadata") || json_array_size(view.lookups) == 1);
}

void fuzz_one(fuzz_input *in)
{
    sl_arena *arena = in->arena;
    json_t *kustomization = fuzz_mapping(in);
    if (kustomization)
        check_kustomization(arena, kustomization);
    check_entry(arena, in->text);
    check_submodules(in);
    check_lookup(arena, in->text);

    sl_pin pin;
    sl_pin_find(arena, in->text, (sl_remote_resource){.url = PARENT}, &pin);
    sl_digest_without_pins(arena, in->text);
    sl_build_options options = sl_build_options_parse(arena, in->text);
    SL_EACH (flag, options.flags)
        REQUIRE(!sl_skip_prefix(*flag, "--enable-exec") &&
                !sl_skip_prefix(*flag, "--helm-command"));
}
