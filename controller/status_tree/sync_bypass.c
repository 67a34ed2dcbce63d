#include "status_tree/sync_bypass.h"

#include "api/meta.h"
#include "plan/appset/apps/observed.h"
#include "plan/appset/appset.h"
#include "plan/appset/release/release.h"
#include "plan/appset/spec.h"

static bool leaves_sync_to_person(sl_arena *arena, const json_t *set, const json_t *application)
{
    appset_strategy strategy =
        appset_strategy_parse(sl_field_root(arena, sl_json_at(set, "spec", "strategy")));
    size_t wave = appset_wave_of(&strategy, sl_json_at(application, "metadata", "labels"), 0);
    if (strategy.staging != APPSET_STAGES_SYNCS || wave == APPSET_NO_WAVE)
        return true;

    appset_release release = appset_release_read(arena, sl_json_at(set, "status"));
    if (release.current.generation < sl_generation(set))
        return false;
    if (release.phase == APPSET_PHASE_HEALTHY)
        return true;
    if (!appset_under_way(&release) || release.paused_ms || wave > release.wave ||
        wave >= release.waves.count)
        return false;

    /* In a wave that has opened, the set waits for a person if maxUpdate is 0, and after a hotfix.
     */
    appset_operation last = appset_observed_of(arena, application).operation;
    return appset_wave_cap(&strategy, wave, 1) == 0 ||
           (last.manual && last.whole && last.started_ms >= release.waves.items[wave].started_ms);
}

const char *sl_set_bypassed_by_sync(sl_pass *pass, const json_t *application)
{
    const char *name = sl_appset_staging(pass, application);
    if (!name)
        return NULL;
    sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_application_set, name);
    const sl_object *set = sl_unwatchable(pass, ref) ? NULL : sl_get(pass, ref);
    return set && leaves_sync_to_person(pass->arena, set->json, application) ? NULL : name;
}
