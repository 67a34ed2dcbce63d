/* status.applicationStatus as its readers want it: by name, and with no gaps. */
#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/appset.h"
#include "plan/appset/release/release.h"
#include "plan/appset/spec.h"

json_t *sl_appset_app_statuses(sl_arena *arena, json_t *set, sl_objects applications)
{
    json_t *statuses = sl_arena_json(arena, json_object());
    SL_JSON_EACH (entry, sl_json_at(set, "status", "applicationStatus"))
        json_object_set(statuses, sl_or(sl_json_str(entry, "application"), ""), entry);

    appset_release release = appset_release_read(arena, sl_json_at(set, "status"));
    appset_strategy strategy =
        appset_strategy_parse(sl_field_root(arena, sl_json_at(set, "spec", "strategy")));
    SL_EACH (application, applications) {
        const char *name = application->ref.name;
        size_t wave =
            appset_wave_of(&strategy, sl_json_at(application->json, "metadata", "labels"), 0);
        if (wave == APPSET_NO_WAVE || json_object_get(statuses, name))
            continue;
        bool waits = appset_under_way(&release) && wave > release.wave;
        json_object_set_new(statuses, name,
                            json_pack("{s:s, s:s*}", "step",
                                      sl_arena_format(arena, "%zu", wave + 1), "status",
                                      waits ? "Waiting" : NULL));
    }
    return statuses;
}
