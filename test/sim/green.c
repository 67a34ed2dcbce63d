#include "green.h"

#include "api/meta.h"
#include "base/text.h"
#include "knowledge.h"
#include "people.h"
#include "pods.h"
#include "scenarios/parts.h"

/* Whether all the Rollout's pods serve with its image, and no others unless it directs its traffic.
 * A failure of pods counts if the controller had heard of it by that time. */
static bool runs_fully(world *w, const json_t *rollout, int64_t planned_ms)
{
    const char *image = sim_image_of(sim_template_holder(w, rollout));
    const json_t *strategy = sl_json_at(rollout, "spec", "strategy");
    bool directs_traffic = sl_json_at(strategy, "blueGreen") ||
                           sl_json_at(strategy, "canary", "trafficRouting", "plugins");
    int64_t serving = 0;
    sl_objects sets = sim_owned(w, rollout, &sl_kind_replica_set);
    SL_EACH (set, sets) {
        if (sl_equal(sim_image_of(set->json), image))
            serving += sim_serving_as_known(w, set->json, planned_ms);
        else if (sim_serving(set->json) > 0 && !directs_traffic)
            return false;
    }
    return rollout && serving >= sl_json_int(rollout, "spec", "replicas");
}

/* Whether a person has deleted one of its ReplicaSets, which the controller may not know yet. */
static bool has_lost_a_replica_set(const world *w, const json_t *rollout)
{
    SL_EACH (change, w->api.log)
        if (!change->after && !change->planned_ms && sim_is(change, &sl_kind_replica_set, NULL) &&
            sl_equal(sl_json_str(sl_controller_of(change->before), "uid"), sl_uid(rollout)))
            return true;
    return false;
}

void sim_check_green_write(world *w, const sim_change *change)
{
    const json_t *rollout = change->after;
    if (!sim_is(change, &sl_kind_rollout, NULL) || !sim_is_healthy(rollout) ||
        sl_json_at(change->before, "status") == sl_json_at(rollout, "status"))
        return;
    const json_t *holder = sim_template_holder(w, rollout);
    bool template_is_known =
        holder == rollout || (holder && sim_known(w, holder, change->planned_ms) == holder);
    if (template_is_known && !runs_fully(w, rollout, change->planned_ms) &&
        !has_lost_a_replica_set(w, rollout))
        sim_fail(w, "Rollout %s is called Healthy, but its pods do not all serve %s",
                 change->ref.name, sim_image_of(holder));
}

/* ---- At rest. In every scenario an Application deploys the Rollout that has its name. */

static bool succeeds(world *w, const sl_object *object)
{
    return sl_equal(sl_json_str(sim_status_tree(w, object->ref), "outcome"), "succeeded");
}

/* With a revision, it must also be the one that runs. */
static void check_runs(world *w, const sl_object *green, const char *name, const char *revision)
{
    const json_t *rollout = sim_get(w, &sl_kind_rollout, name);
    if (!runs_fully(w, rollout, w->now_ms) ||
        (revision && sim_variant(sim_image_of(rollout)) != sim_variant(revision)))
        sim_fail(w, "%s is green, but the pods of %s do not all serve %s",
                 sl_ref_text(&w->arena, green->ref), name, sl_or(revision, "its template"));
}

static void check_application(world *w, const sl_object *app)
{
    const json_t *status = sl_json_at(app->json, "status");
    bool synced = sl_equal(sl_json_str(status, "sync", "status"), "Synced");
    bool healthy = sl_equal(sl_json_str(status, "health", "status"), "Healthy");
    if (healthy && synced)
        check_runs(w, app, app->ref.name, sl_json_str(status, "sync", "revision"));
    if ((healthy && sim_get(w, &sl_kind_rollout, app->ref.name)) || succeeds(w, app))
        check_runs(w, app, app->ref.name, NULL);
}

static void check_set(world *w, const sl_object *set)
{
    const json_t *versions = sl_json_at(set->json, "status", "release", "versions");
    sl_objects apps =
        succeeds(w, set) ? sim_owned(w, set->json, &sl_kind_application) : (sl_objects){0};
    SL_EACH (app, apps)
        check_runs(w, set, app->ref.name, sl_json_str(json_array_get(versions, 0), "revision"));
}

void sim_check_green_at_rest(world *w)
{
    sl_objects all = sim_api_list(&w->api, &w->arena, (sl_ref){0});
    SL_EACH (object, all) {
        if (object->ref.kind == &sl_kind_application_set)
            check_set(w, object);
        else if (object->ref.kind == &sl_kind_application)
            check_application(w, object);
        else if (object->ref.kind == &sl_kind_rollout &&
                 (sim_is_healthy(object->json) || succeeds(w, object)))
            check_runs(w, object, object->ref.name, NULL);
    }
}
