#include "plan/appset/health.h"

#include "base/text.h"
#include "domain/pod_cause.h"
#include "plan/appset/release/messages.h"

/* From best to worst. */
typedef enum level {
    HEALTHY,
    PROGRESSING,
    SUSPENDED,
    OUT_OF_SYNC,
    MISSING,
    UNKNOWN,
    ERROR,
    DEGRADED,
} level;

static const char *const names[] = {"Healthy", "Progressing", "Suspended", "OutOfSync",
                                    "Missing", "Unknown",     "Error",     "Degraded"};

typedef struct finding {
    level level;
    const char *why;
} finding;

/* Only a status that is about the Application's present spec can be Healthy or Degraded. */
static level level_of(const appset_observed *observed)
{
    const appset_operation *last = &observed->operation;
    bool has_tried = appset_content_is(last->content, observed->compared);
    if (last->busy)
        return PROGRESSING;
    if (last->failed && observed->compared.sources && has_tried)
        return DEGRADED;
    if (observed->has_error)
        return ERROR;
    bool about_to_sync = observed->out_of_sync && observed->automated && !has_tried;
    if (!observed->compared.sources || about_to_sync)
        return PROGRESSING;

    switch (observed->health) {
    case APPSET_HEALTHY:
        return observed->in_sync ? HEALTHY : OUT_OF_SYNC;
    case APPSET_MOVING:
        return observed->suspended ? SUSPENDED : PROGRESSING;
    case APPSET_DEGRADED:
        return DEGRADED;
    case APPSET_HEALTH_OTHER:
        break;
    }
    return observed->out_of_sync ? MISSING : UNKNOWN;
}

static finding examine(const appset_plan *plan, const appset_member *member)
{
    const appset_app *app = member->app;
    if (plan->waves && member->verdict.state == APPSET_STATE_HEALTHY && !app->observed->has_error)
        return (finding){HEALTHY};
    if (appset_app_error(app))
        return (finding){ERROR, appset_app_error(app)};
    if (!app->live || app->observed->deleting)
        return (finding){PROGRESSING, app->live ? "it is being deleted" : "it is being created"};
    if (!plan->waves && app->desired && app->desired->spec != app->observed->spec)
        return (finding){PROGRESSING, "it is being updated"};

    level found = level_of(app->observed);
    if (plan->waves && found == HEALTHY)
        return (finding){OUT_OF_SYNC, sl_or(member->verdict.why, "it lacks the release")};
    return (finding){found, app->observed->note};
}

static finding worst_application(const appset_plan *plan)
{
    finding worst = {HEALTHY};
    const appset_member *named = NULL;
    size_t count = 0, healthy = 0;
    SL_EACH (member, plan->members) {
        if (member->app->left_out || (member->verdict.exempt && !appset_app_error(member->app)))
            continue;
        finding found = examine(plan, member);
        count++;
        healthy += found.level == HEALTHY;
        if (found.level > worst.level ||
            (found.level == worst.level && sl_has_cause(found.why) && !sl_has_cause(worst.why))) {
            worst = found;
            named = member;
        }
    }
    const char *counts = sl_sprintf(plan->pass, "%zu of %zu Applications Healthy", healthy, count);
    worst.why = named ? sl_sprintf(plan->pass, "%s; %s: %s", counts, named->app->name,
                                   appset_spell_out(plan, named, worst.why))
                      : counts;
    return worst;
}

static finding examine_set(const appset_plan *plan)
{
    const appset_release *release = &plan->release;
    if (appset_has_stopped(release))
        return (finding){DEGRADED};
    if (appset_under_way(release))
        return (finding){release->phase == APPSET_PHASE_PAUSED ? SUSPENDED : PROGRESSING};
    bool is_staged = plan->in->spec.strategy.staging != APPSET_STAGES_NOTHING;
    if (!plan->waves && (is_staged || !plan->in->usable))
        return (finding){UNKNOWN};
    return worst_application(plan);
}

json_t *appset_health_json(const appset_plan *plan)
{
    finding found = examine_set(plan);
    json_t *json = sl_pack(plan->pass, "{s:s}", "status", names[found.level]);
    sl_json_set_str(json, "message", found.why);
    return json;
}
