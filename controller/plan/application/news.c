#include "plan/application/news.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/release_log.h"
#include "plan/application/resource.h"

/* The first of its Rollouts that waits for a person. */
static sl_person_wait wait_of(app_context *app)
{
    sl_arena *arena = app->pass->arena;
    /* Its objects may then not be read. */
    if (sl_condition(app->next, "InvalidSpecError"))
        return (sl_person_wait){0};
    SL_JSON_EACH (entry, sl_json_at(app->status, "resources")) {
        if (!sl_equal(sl_json_str(entry, "kind"), sl_kind_rollout.name) ||
            !sl_equal(sl_json_str(entry, "health", "status"), "Suspended"))
            continue;
        const app_resource *rollout = app_resource_find(app, app_entry_identity(arena, entry));
        sl_person_wait wait = sl_person_wait_of_rollout(arena, rollout->live);
        if (!wait.command)
            continue;
        bool remote = !sl_empty(app->cluster->id);
        wait.where =
            sl_arena_format(arena, "%s%s%s: %s", rollout->title, remote ? " in the cluster " : "",
                            remote ? app->cluster->title : "", wait.where);
        return wait;
    }
    return (sl_person_wait){0};
}

sl_news app_news(app_context *app)
{
    sl_arena *arena = app->pass->arena;
    const json_t *health = sl_json_at(app->status, "health");
    const char *status = sl_json_str(health, "status");
    sl_news news = {.health = sl_equal(status, "Suspended") ? "Paused" : status,
                    .message = sl_json_str(health, "message"),
                    .since_ms = sl_json_time(health, "lastTransitionTime"),
                    .wait = wait_of(app)};
    sl_release_log present = app_present_release(arena, app->next);
    if (present.count == 0)
        return news;

    news.release =
        *sl_release_log_find(sl_release_log_read(arena, app->next, present), &present.items[0]);
    /* While a sync runs, and after one that failed, the health may be that of the release before.
     */
    sl_outcome outcome = news.release.outcome;
    if (outcome == SL_OUTCOME_FAILED || outcome == SL_OUTCOME_ABORTED) {
        news.health = "Degraded";
        news.message = news.release.cause;
        news.since_ms = news.release.finished_ms;
    } else if (outcome == SL_OUTCOME_UNDER_WAY && sl_json_at(app->next, "operation")) {
        news.health = "Progressing";
        news.message = present.items[0].cause;
    }
    return news;
}
