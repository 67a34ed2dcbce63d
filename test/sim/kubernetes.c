#include "kubernetes.h"

#include "base/text.h"
#include "model/meta.h"

/* The status one step nearer to the spec, or NULL if it is there. */
static json_t *next_status(world *w, sl_arena *arena, const json_t *set)
{
    int64_t wanted = sl_json_int(set, "spec", "replicas");
    int64_t pods = sl_json_int(set, "status", "replicas");
    int64_t available = sl_json_int(set, "status", "availableReplicas");

    if (pods != wanted || sl_json_int(set, "status", "observedGeneration") != sl_generation(set))
        available = SL_MIN(available, wanted);
    else if (available < wanted && (!w->scenario->runs || w->scenario->runs(w, set)))
        available += 1 + sim_pick(w, wanted - available);
    else
        return NULL;
    return sl_arena_pack(arena, "{s:{s:I, s:I, s:I, s:I, s:I}}", "status", "observedGeneration",
                         (json_int_t)sl_generation(set), "replicas", (json_int_t)wanted,
                         "fullyLabeledReplicas", (json_int_t)wanted, "readyReplicas",
                         (json_int_t)available, "availableReplicas", (json_int_t)available);
}

static bool is_orphan(const json_t *object, sl_objects all)
{
    const char *owner = sl_json_str(sl_controller_of(object), "uid");
    SL_EACH (other, all)
        if (sl_equal(other->uid, owner))
            return false;
    return owner && !sl_being_deleted(object);
}

bool sim_kubernetes_step(world *w)
{
    SL_AUTO_ARENA arena = {0};
    sl_objects all = sim_api_list(&w->api, &arena, (sl_ref){0});
    size_t first = (size_t)sim_pick(w, (int64_t)all.count);
    for (size_t i = 0; i < all.count; i++) {
        const sl_object *object = &all.items[(first + i) % all.count];
        sl_request request = {SL_DELETE, object->ref};
        if (!is_orphan(object->json, all)) {
            bool is_set = sl_equal(object->ref.kind->name, "ReplicaSet");
            request = (sl_request){SL_MERGE, object->ref, "status",
                                   .body = is_set ? next_status(w, &arena, object->json) : NULL};
            if (!request.body)
                continue;
        }
        sim_api_serve(&w->api, &request, (sim_change){0});
        return true;
    }
    return false;
}
