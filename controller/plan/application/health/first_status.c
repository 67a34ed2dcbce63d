#include "plan/application/health/first_status.h"

#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"

#define ANSWER_MS (5 * SL_SECOND)

typedef struct spec_change {
    int64_t generation;
    /* When, and at which version, that generation was seen to follow another; or 0. */
    int64_t at_ms;
    uint64_t version;
    bool seen; /* since app_awaited_retain() */
} spec_change;

SL_MEMO_SLOT(changes_of, sl_map, sl_memo_map_done)

static bool names_a_generation(const json_t *status)
{
    SL_JSON_EACH (condition, sl_json_at(status, "conditions"))
        if (sl_json_at(condition, "observedGeneration"))
            return true;
    return sl_json_at(status, "observedGeneration");
}

static bool has_just_changed(sl_pass *pass, const app_resource *resource)
{
    spec_change *change = sl_memo_map_get(changes_of(pass), resource->key, sizeof *change);
    int64_t generation = sl_generation(resource->live);
    if (change->generation && change->generation != generation)
        *change = (spec_change){.at_ms = pass->now_ms, .version = sl_version(resource->live)};
    change->generation = generation;
    change->seen = true;
    return change->version == sl_version(resource->live) &&
           !sl_wait_until(pass, change->at_ms + ANSWER_MS);
}

app_health app_await_status(app_context *app, const app_resource *resource, app_health health)
{
    const json_t *status = sl_json_at(resource->live, "status");
    bool is_custom = strchr(resource->group, '.') && !sl_ends_with(resource->group, ".k8s.io");
    if (!is_custom || !resource->ref.kind->has_status || names_a_generation(status))
        return health;
    if (status)
        return has_just_changed(app->pass, resource) && health.status == APP_HEALTHY
                   ? APP_UNSEEN_SPEC
                   : health;
    return health.status <= APP_HEALTHY &&
                   !sl_wait_until(app->pass, sl_created_ms(resource->live) + ANSWER_MS)
               ? (app_health){APP_PROGRESSING, "its controller has not seen it yet"}
               : health;
}

void app_awaited_retain(app_context *app)
{
    sl_map *changes = changes_of(app->pass);
    SL_MAP_EACH (entry, changes) {
        spec_change *change = entry->value;
        if (change->seen)
            change->seen = false;
        else
            free(sl_map_remove(changes, entry->key));
    }
}
