#include "plan/rollout/pods/drain.h"

#include <string.h>

#include "api/meta.h"
#include "plan/replicaset/write.h"
#include "plan/rollout/pods/pods.h"
#include "plan/rollout/release.h"
#include "plan/rollout/resize.h"
#include "plan/rollout/traffic/services.h"

static const json_t *json_of(const sl_replica_set *set)
{
    return set->object ? set->object->json : NULL;
}

int64_t rollout_drain_deadline(const sl_replica_set *set)
{
    return sl_time_parse(sl_annotation(json_of(set), SL_SCALE_DOWN_DEADLINE_ANNOTATION));
}

static int64_t stored_size(const sl_replica_set *set)
{
    return sl_annotation_number(json_of(set), ROLLOUT_SCALE_DOWN_TO_ANNOTATION);
}

int64_t rollout_drain_staying(const sl_replica_set *set)
{
    int64_t serving = sl_replica_set_serving(set);
    return rollout_drain_deadline(set) ? SL_MIN(serving, stored_size(set)) : serving;
}

/* ---- Whether proxies can still be sending requests to the pods that go. */

/* A drain to another size was about other pods. */
static int64_t stored_unselected_ms(const sl_replica_set *set, const rollout_drain *drain)
{
    if (stored_size(set) != drain->size)
        return 0;
    return sl_time_parse(sl_annotation(json_of(set), ROLLOUT_UNSELECTED_ANNOTATION));
}

/* For a pass that sees the pods that go selected by nothing. A pass that does not put the time in
 * the drain starts it again. */
static bool has_been_unselected(const rollout_context *ro, const sl_replica_set *set,
                                rollout_drain *drain)
{
    int64_t stored_ms = stored_unselected_ms(set, drain);
    drain->unselected_ms = stored_ms ? stored_ms : ro->pass->now_ms;
    return sl_wait_until(ro->pass, drain->unselected_ms + ro->delays.switch_ms);
}

static bool is_selected(const rollout_context *ro, const sl_replica_set *set)
{
    const rollout_split *split = &ro->status.split;
    bool named = sl_equal(split->stable.hash, set->hash) || sl_equal(split->canary.hash, set->hash);
    return (split->exists && named) || rollout_services_select(ro, set).services;
}

/* While a split is not verified, the one before it may still hold. */
static bool routing_is_known(const rollout_context *ro)
{
    return !ro->status.split.exists || ro->status.split.verified;
}

/* Takes the pods that go out of the ReplicaSet's Services. Returns whether they are out, or cannot
 * be taken out. */
static bool leave_services(rollout_context *ro, const sl_replica_set *set, rollout_drain *drain)
{
    rollout_selection selection = rollout_services_select(ro, set);
    if (!selection.services)
        return has_been_unselected(ro, set, drain);
    drain->labels_pods = true;
    drain->narrows = selection.narrowed;
    if (!sl_wait_until(ro->pass, drain->deadline_ms - ro->delays.switch_ms))
        return false;

    int r = rollout_leavers_choose(ro, set, drain->size);
    if (r == -EINPROGRESS)
        drain->unselected_ms = stored_unselected_ms(set, drain);
    if (r == -EACCES)
        return true;
    drain->narrows |= r == 0;
    return r == 0 && selection.narrowed == selection.services &&
           has_been_unselected(ro, set, drain);
}

#define REFUSED "cannot take the pods that are to go out of their Service: "

/* A pass that only waits for a new list of pods meets no refusal, and keeps the last one. */
static void report_refusal(rollout_context *ro)
{
    const char *stored = ro->seen->stored.message;
    if (sl_skip_prefix(stored, REFUSED) && !ro->pass->refusal)
        ro->unfinished = sl_arena_strndup(ro->pass->arena, stored, strcspn(stored, ";"));
    else if (ro->pass->refusal)
        ro->unfinished = sl_sprintf(ro->pass, REFUSED "%s", ro->pass->refusal);
}

/* ---- One ReplicaSet. */

static bool is_former_stable(const rollout_context *ro, const sl_replica_set *set)
{
    return !rollout_goal_target(&ro->goal, set) &&
           sl_annotation(json_of(set), ROLLOUT_WAS_ACTIVE_ANNOTATION);
}

/* Of the former stable revisions that still have pods, the newest are the ones that may wait. */
static bool is_past_limit(const rollout_context *ro, const sl_replica_set *set)
{
    int64_t newer = 0;
    SL_EACH (other, ro->seen->sets)
        newer += other->requested && other->revision > set->revision && is_former_stable(ro, other);
    return is_former_stable(ro, set) && newer >= ro->seen->spec.scale_down.revision_limit;
}

static int64_t delay_for(const rollout_context *ro, const sl_replica_set *set, int64_t size)
{
    const rollout_set_target *target = rollout_goal_target(&ro->goal, set);
    if (is_former_stable(ro, set))
        return ro->delays.scale_down_ms;
    return target && !size ? target->delay_ms : ro->delays.drain_ms;
}

/* The stored drain, as far as it still leads to `size`. */
static rollout_drain drain_towards(const sl_replica_set *set, int64_t size)
{
    int64_t deadline_ms = rollout_drain_deadline(set), stored = stored_size(set);
    if (!deadline_ms || size >= set->requested || stored >= set->requested || (stored && !size))
        return (rollout_drain){0};
    return (rollout_drain){deadline_ms, SL_MAX(stored, size)};
}

static int64_t shrink(rollout_context *ro, const sl_replica_set *set, int64_t size,
                      rollout_drain *drain)
{
    bool selected = !size && is_selected(ro, set), known = routing_is_known(ro);
    /* No weight needs more than `replicas`. */
    known |= size && size >= ro->seen->spec.replicas;
    if (!set->ready && !selected)
        return size;
    if (!drain->deadline_ms && !known)
        return set->requested;
    if (!drain->deadline_ms)
        *drain = (rollout_drain){ro->pass->now_ms + delay_for(ro, set, size), size};

    /* Later moves between other ReplicaSets do not start its time again. */
    if (!drain->size && !selected)
        drain->unselected_ms = stored_unselected_ms(set, drain);

    bool due = is_past_limit(ro, set) || sl_wait_until(ro->pass, drain->deadline_ms);
    bool out = drain->size ? !ro->delays.switch_ms || leave_services(ro, set, drain)
                           : !selected && known && has_been_unselected(ro, set, drain);
    if (due && !out && drain->size)
        report_refusal(ro);
    return due && out && (known || !is_selected(ro, set)) ? drain->size : set->requested;
}

/* A Service stays narrow until the pods that were left out have gone. The ReplicaSet stops counting
 * them once they terminate, but some proxies would send them requests again. */
static bool awaits_deletion(const rollout_context *ro, const sl_replica_set *set)
{
    return set->existing > set->requested ||
           sl_json_int(json_of(set), "status", "observedGeneration") <
               sl_generation(json_of(set)) ||
           rollout_leavers_linger(ro, set);
}

static void decide_for(rollout_context *ro, const sl_replica_set *set, bool held)
{
    const rollout_set_target *target = rollout_goal_target(&ro->goal, set);
    sl_pod_group *pods = &ro->sizes.items[set->position];
    rollout_drain *drain = &ro->drains[set->position];
    int64_t size = target ? target->replicas : 0;
    /* A spec that cannot be acted on is not trusted to take stable pods away. */
    if (set == ro->stable && ro->seen->spec_error.message)
        size = SL_MAX(size, set->requested);
    /* With no replicas there is nothing for a Service to move on to. */
    bool stopping = !ro->seen->spec.replicas && target && !size;

    *drain = drain_towards(set, size);
    if (!held) {
        pods->target = size;
        pods->next = size >= set->requested || stopping ? size : shrink(ro, set, size, drain);
    }
    bool narrowed = rollout_services_select(ro, set).narrowed;
    if (pods->next < set->requested)
        *drain = (rollout_drain){.narrows = narrowed};
    else if (narrowed && (drain->deadline_ms ? held : awaits_deletion(ro, set)))
        drain->narrows = true;
    drain->labels_pods |= narrowed;
}

void rollout_drain_decide(rollout_context *ro, bool held)
{
    ro->sizes = rollout_sizes_unchanged(ro->seen, &ro->goal);
    ro->drains = SL_NEW(ro->pass->arena, rollout_drain, ro->seen->sets.count);
    SL_EACH (set, ro->seen->sets)
        decide_for(ro, set, held);
}

void rollout_drain_annotate(const rollout_context *ro, const sl_replica_set *set, json_t *draft)
{
    rollout_drain drain = ro->drains ? ro->drains[set->position] : (rollout_drain){0};
    json_t *annotations = sl_json_ensure(draft, "metadata", "annotations");
    if (drain.deadline_ms != rollout_drain_deadline(set))
        sl_json_set_time(annotations, SL_SCALE_DOWN_DEADLINE_ANNOTATION, drain.deadline_ms);
    sl_json_set_time(annotations, ROLLOUT_UNSELECTED_ANNOTATION, drain.unselected_ms);
    json_object_del(annotations, ROLLOUT_SCALE_DOWN_TO_ANNOTATION);
    if (drain.size)
        sl_replica_set_annotate_number(ro->pass, draft, ROLLOUT_SCALE_DOWN_TO_ANNOTATION,
                                       drain.size);
    /* So that a pod which starts meanwhile is in the narrowed Service. */
    sl_replica_set_label_pods(draft, SL_SERVING_LABEL, drain.labels_pods ? "true" : NULL);
}
