#include "kubernetes.h"

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "scenario.h"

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

/* Takes the status one step nearer to the spec. */
static void run_pods(void *subject)
{
    const pending_work *self = subject;
    world *w = self->world;
    const json_t *set = sim_api_get(&w->api, self->ref);
    json_int_t wanted = sl_json_int(set, "spec", "replicas"), generation = sl_generation(set);
    json_int_t available = sl_json_int(set, "status", "availableReplicas");

    if (sl_json_int(set, "status", "observedGeneration") != generation)
        available = SL_MIN(available, wanted);
    else if (available < wanted && (!w->scenario->runs || w->scenario->runs(set)))
        available += 1 + sim_pick(w, wanted - available);
    else
        return;

    json_t *patch = sim_pack(w, "{s:{s:I, s:I, s:I, s:I, s:I}}", "status", "observedGeneration",
                             generation, "replicas", wanted, "fullyLabeledReplicas", wanted,
                             "readyReplicas", available, "availableReplicas", available);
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
    if (!change->after || sl_being_deleted(change->after) ||
        (!change->before && owner_of(change->after)))
        schedule(w, change->ref, collect);
}
