#include "kubernetes.h"

#include "api/kinds.h"
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "pods.h"
#include "scenario.h"
#include "scenarios/parts.h"

/* An object to look at again. */
typedef struct pending_work {
    world *world;
    sl_ref ref;
} pending_work;

static void schedule(world *w, sl_ref ref, sim_action *action)
{
    pending_work *added = SL_NEW(&w->arena, pending_work, 1);
    *added = (pending_work){w, ref};
    sim_after(w, sim_pick(w, sim_chance(w, 10) ? 2 * SL_SECOND : 60), action, added);
}

static void run_pods(void *subject)
{
    pending_work *self = subject;
    const json_t *set = sim_api_get(&self->world->api, self->ref);
    int64_t wait_ms = set ? sim_pods_run(self->world, set) : 0;
    if (wait_ms)
        sim_after(self->world, wait_ms, run_pods, self);
}

static void end_job(void *subject)
{
    const pending_work *self = subject;
    world *w = self->world;
    const json_t *job = sim_api_get(&w->api, self->ref);
    if (!job || sl_json_at(job, "status", "conditions") || sl_being_deleted(job))
        return;

    bool succeeds = w->scenario->job_succeeds(w, job);
    json_t *status = sim_pack(w, "{s:[{s:s, s:s}, {s:s, s:s, s:s*}]}", "conditions", "type",
                              succeeds ? "SuccessCriteriaMet" : "FailureTarget", "status", "True",
                              "type", succeeds ? "Complete" : "Failed", "status", "True", "message",
                              succeeds ? NULL : SIM_VERDICT);
    sl_json_set_time(status, "startTime", w->now_ms / SL_SECOND * SL_SECOND);
    sl_json_set(status, "completionTime", succeeds ? sl_json_at(status, "startTime") : NULL);
    json_t *patch = sim_pack(w, "{s:O}", "status", status);
    sim_api_serve(&w->api, &(sl_request){SL_MERGE, self->ref, "status", .body = patch}, 0);
}

/* ---- The garbage collector. */

static const char *owner_of(const json_t *object)
{
    return sl_json_str(sl_controller_of(object), "uid");
}

static void release(world *w, const sl_object *object)
{
    json_t *others = sim_pack(w, "[]");
    SL_JSON_EACH (finalizer, sl_json_at(object->json, "metadata", "finalizers"))
        if (!sl_equal(json_string_value(finalizer), SIM_FOREGROUND))
            json_array_append(others, finalizer);
    json_t *patch = sim_pack(w, "{s:{s:O}}", "metadata", "finalizers", others);
    sim_api_serve(&w->api, &(sl_request){SL_MERGE, object->ref, .body = patch}, 0);
}

/* Deletes one object that has lost its owner, or lets one go that has waited for its dependents. */
static void collect(void *subject)
{
    world *w = ((const pending_work *)subject)->world;
    SL_AUTO_ARENA arena = {0};
    sl_objects all = sim_api_list(&w->api, &arena, (sl_ref){0});
    SL_EACH (object, all) {
        const char *owner = owner_of(object->json);
        bool waiting = sl_finalizer(object->json, SIM_FOREGROUND);
        bool orphan = owner && !sl_being_deleted(object->json);
        SL_EACH (other, all) {
            waiting = waiting && !sl_equal(owner_of(other->json), object->uid);
            orphan = orphan &&
                     (!sl_equal(owner, other->uid) || sl_finalizer(other->json, SIM_FOREGROUND));
        }
        if (waiting)
            release(w, object);
        else if (orphan)
            sim_api_serve(&w->api, &(sl_request){SL_DELETE, object->ref}, 0);
        if (waiting || orphan)
            return;
    }
}

void sim_kubernetes_notice(world *w, const sim_change *change)
{
    if (sim_is(change, &sl_kind_replica_set, NULL))
        schedule(w, change->ref, run_pods);
    if (sim_is(change, &sim_kind_job, NULL) && !change->before)
        schedule(w, change->ref, end_job);
    if (!change->after || sl_being_deleted(change->after) ||
        (!change->before && owner_of(change->after)))
        schedule(w, change->ref, collect);
}
