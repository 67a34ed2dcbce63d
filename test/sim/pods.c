#include "pods.h"

#include "api/meta.h"
#include "knowledge.h"
#include "scenario.h"

typedef struct pod_failure {
    uint64_t version; /* of the ReplicaSet before it */
    int64_t lost;
} pod_failure;

/* Of one ReplicaSet. */
typedef struct pod_record {
    int64_t ready_ms;      /* no further pod is ready before then */
    int64_t down_since_ms; /* since when a failure has left it short of pods, or 0 */
    SL_LIST(pod_failure) failures;
} pod_record;

static pod_record *record_of(world *w, const json_t *set)
{
    if (!sl_map_get(&w->pods, sl_uid(set)))
        sl_map_put(&w->pods, sl_uid(set), SL_NEW(&w->arena, pod_record, 1));
    return sl_map_get(&w->pods, sl_uid(set));
}

static void delay_readiness(world *w, pod_record *pods, int64_t ms)
{
    pods->ready_ms = SL_MAX(pods->ready_ms, ms == SIM_NEVER ? ms : w->now_ms + ms);
}

static void write_status(world *w, const json_t *set, json_int_t available)
{
    json_int_t wanted = sl_json_int(set, "spec", "replicas");
    if (available >= wanted)
        record_of(w, set)->down_since_ms = 0;
    json_t *patch =
        sim_pack(w, "{s:{s:I, s:I, s:I, s:I, s:I}}", "status", "observedGeneration",
                 (json_int_t)sl_generation(set), "replicas", wanted, "fullyLabeledReplicas", wanted,
                 "readyReplicas", available, "availableReplicas", available);
    sl_ref ref = sim_ref(&sl_kind_replica_set, sl_name(set));
    sim_api_serve(&w->api, &(sl_request){SL_MERGE, ref, "status", .body = patch}, 0);
}

int64_t sim_pods_run(world *w, const json_t *set)
{
    pod_record *pods = record_of(w, set);
    int64_t wanted = sl_json_int(set, "spec", "replicas"), serving = sim_serving(set);
    if (sl_json_int(set, "status", "observedGeneration") != sl_generation(set)) {
        if (wanted > sl_json_int(set, "status", "replicas") && w->scenario->startup_ms)
            delay_readiness(w, pods, w->scenario->startup_ms(w, set));
        write_status(w, set, serving);
    } else if (serving < wanted && pods->ready_ms != SIM_NEVER) {
        if (w->now_ms < pods->ready_ms)
            return pods->ready_ms - w->now_ms;
        write_status(w, set, serving + 1 + sim_pick(w, wanted - serving));
    }
    return 0;
}

void sim_pods_fail(world *w, int64_t ms)
{
    sl_objects sets = sim_owned(w, NULL, &sl_kind_replica_set), running = {sets.items};
    SL_EACH (set, sets)
        if (sim_serving(set->json) > 0)
            running.items[running.count++] = *set;
    if (running.count == 0)
        return;

    const json_t *set = running.items[sim_pick(w, (int64_t)running.count)].json;
    int64_t left = sim_chance(w, 70) ? 0 : sim_pick(w, sim_serving(set));
    pod_record *pods = record_of(w, set);
    *SL_PUSH(&w->arena, pods->failures) = (pod_failure){sl_version(set), sim_serving(set) - left};
    delay_readiness(w, pods, ms);
    pods->down_since_ms = pods->down_since_ms ? pods->down_since_ms : w->now_ms;
    sim_note(w, SIM_PODS_FAIL);
    write_status(w, set, left);
}

bool sim_pods_have_failed(const world *w, const json_t *set)
{
    const pod_record *pods = sl_map_get(&w->pods, sl_uid(set));
    return pods && pods->failures.count;
}

int64_t sim_pods_down_since(const world *w, const json_t *set)
{
    const pod_record *pods = sl_map_get(&w->pods, sl_uid(set));
    return pods ? pods->down_since_ms : 0;
}

int64_t sim_serving(const json_t *set)
{
    return SL_MIN(sl_json_int(set, "spec", "replicas"),
                  sl_json_int(set, "status", "availableReplicas"));
}

int64_t sim_serving_as_known(const world *w, const json_t *set, int64_t planned_ms)
{
    const pod_record *pods = set ? sl_map_get(&w->pods, sl_uid(set)) : NULL;
    if (!pods)
        return 0;
    int64_t serving = sim_serving(set);
    SL_EACH (failure, pods->failures)
        if (sl_version(sim_known(w, set, planned_ms)) <= failure->version)
            serving += failure->lost;
    return SL_MIN(serving, sl_json_int(set, "spec", "replicas"));
}
