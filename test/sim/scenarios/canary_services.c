/* No Service selects a ReplicaSet without ready pods by Sluice's doing. The steps themselves may
 * empty one, as a weight of 0 or 100 does: that counts only if the Service had somewhere to go. */
#include <string.h>

#include "knowledge.h"
#include "scenarios/canary.h"

static const char *const services[] = {STABLE_SERVICE, CANARY_SERVICE};

static const char *selected_hash(const json_t *service)
{
    return sl_json_str(service, "spec", "selector", SL_HASH_LABEL);
}

static const json_t *due_set(world *w, const char *service)
{
    bool aborted = sl_json_bool(rollout_of(w), "status", "abort");
    return aborted || sl_equal(service, STABLE_SERVICE) ? stable_set(w) : current_set(w);
}

static void check_switch(world *w, const sim_change *change)
{
    const canary *c = w->state;
    const char *hash = selected_hash(change->after);
    const json_t *set = set_with(w, hash);
    if (!hash || sl_equal(hash, selected_hash(change->before)))
        return;
    sim_note(w, SIM_SERVICE_SWITCHED);
    bool deleted_by_person = !set && (c->robbed || c->current.count > 1);
    if (!deleted_by_person && !sim_serving_as_known(w, set, change->planned_ms))
        sim_fail(w, "Service %s is switched to %s, which has no ready pod", change->ref.name, hash);
}

static void check_emptied(world *w, const sim_change *change)
{
    const canary *c = w->state;
    const char *hash = sl_label(change->before, SL_HASH_LABEL);
    /* If a person has acted since the controller last wrote, it may have planned for other roles.
     */
    if (!sim_serving(change->before) || sim_serving(change->after) || c->current.count > 1)
        return;
    /* An abort does not wait for Services that it cannot read, and says so. */
    if (sl_json_bool(rollout_of(w), "status", "abort") &&
        strstr(sl_or(sl_json_str(rollout_of(w), "status", "message"), ""), "cannot read Services"))
        return;
    for (size_t i = 0; i < SL_COUNT(services); i++) {
        const json_t *due = due_set(w, services[i]);
        if (sl_equal(selected_hash(sim_get(w, &sl_kind_service, services[i])), hash) &&
            sim_serving(due) && sim_serving(sim_known(w, due, change->planned_ms)))
            sim_fail(w, "%s loses its last pod before Service %s has moved to %s", change->ref.name,
                     services[i], sl_name(due));
    }
}

void canary_check_services(world *w, const sim_change *change)
{
    if (change->planned_ms && sim_is(change, &sl_kind_service, NULL))
        check_switch(w, change);
    if (change->planned_ms && sim_is(change, &sl_kind_replica_set, NULL))
        check_emptied(w, change);
}

void canary_check_services_at_rest(world *w)
{
    const char *stable = sl_label(stable_set(w), SL_HASH_LABEL);
    for (size_t i = 0; ((const canary *)w->state)->has_services && i < SL_COUNT(services); i++)
        if (!sl_equal(selected_hash(sim_get(w, &sl_kind_service, services[i])), stable))
            sim_fail(w, "at rest, Service %s does not select the stable pods", services[i]);
}
