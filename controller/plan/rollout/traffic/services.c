#include "plan/rollout/traffic/services.h"

#include "api/meta.h"
#include "plan/rollout/rollout.h"

static const char *other_manager(const sl_pass *pass, const sl_object *service)
{
    const char *manager = sl_annotation(service->json, SL_MANAGED_BY_ANNOTATION);
    return sl_equal(manager, pass->self->ref.name) ? NULL : manager;
}

static sl_ref all_services(const sl_pass *pass)
{
    return sl_ref_in_namespace(pass, &sl_kind_service, NULL);
}

static const sl_object *service_named(sl_pass *pass, const char *name)
{
    return sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_service, name));
}

int rollout_services_check(const rollout_observed *seen, sl_error *err)
{
    SL_EACH (field, seen->spec.services) {
        const char *name = json_string_value((*field)->value);
        const char *problem = sl_unwatchable(seen->pass, all_services(seen->pass));
        if (problem)
            return sl_error_set(err, -EAGAIN, "%s: cannot read Service %s: %s",
                                sl_field_path(*field), name, problem);
        const sl_object *service = service_named(seen->pass, name);
        if (!service)
            return sl_error_set(err, -ENOENT, "%s: Service %s not found", sl_field_path(*field),
                                name);
        const char *manager = other_manager(seen->pass, service);
        if (manager)
            return sl_error_set(err, -EBUSY, "%s: Service %s is managed by Rollout %s",
                                sl_field_path(*field), name, manager);
    }
    return 0;
}

/* With no Rollout and no hash, restores the selector. */
static void set_selector(sl_pass *pass, const char *rollout, rollout_selector_change change)
{
    sl_patch(pass, change.service,
             sl_pack(pass, "{s:{s:{s:s?}}, s:{s:{s:s?, s:s?}}}", "metadata", "annotations",
                     SL_MANAGED_BY_ANNOTATION, rollout, "spec", "selector", SL_HASH_LABEL,
                     change.hash, SL_SERVING_LABEL, change.narrow ? "true" : NULL));
}

/* Before its first switch a Service may be sending all traffic to pods that are not ours, so that
 * one waits until the ReplicaSet can take it all. */
static bool can_serve(const rollout_context *ro, const sl_pod_group *pods, bool first_switch)
{
    int64_t serving = sl_group_serving(pods);
    return first_switch ? serving && serving >= pods->target : serving || !ro->seen->spec.replicas;
}

static const char *selected_hash(const sl_object *service)
{
    return sl_json_str(service->json, "spec", "selector", SL_HASH_LABEL);
}

static bool is_narrow(const sl_object *service)
{
    return sl_json_at(service->json, "spec", "selector", SL_SERVING_LABEL);
}

const char *rollout_service_hash(sl_pass *pass, const char *name)
{
    const sl_object *service =
        name && !sl_unwatchable(pass, all_services(pass)) ? service_named(pass, name) : NULL;
    return service ? selected_hash(service) : NULL;
}

/* A ReplicaSet keeps its pods until the Service has left it. Only an abort goes on past a Service
 * that the server refuses to switch. */
static void keep_selected_pods(rollout_context *ro, const sl_object *service)
{
    const sl_replica_set *set = sl_replica_set_by_hash(ro->seen->sets, selected_hash(service));
    if (!set || (ro->status.abort && sl_refusal_of(ro->pass, service->ref)))
        return;
    sl_pod_group *pods = &ro->sizes.items[set->position];
    pods->next = SL_MAX(pods->next, pods->requested);
}

static bool goal_names(const rollout_goal *goal, const char *service)
{
    SL_EACH (target, goal->services)
        if (sl_equal(target->service, service))
            return true;
    return false;
}

/* A spec with an error may hide the names of its Services, so an abort goes by their annotation. */
static void send_managed_services_to_stable(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    sl_objects services = sl_list(pass, all_services(pass));
    SL_EACH (service, services)
        if (sl_equal(sl_annotation(service->json, SL_MANAGED_BY_ANNOTATION),
                     pass->self->ref.name) &&
            !goal_names(&ro->goal, service->ref.name))
            *SL_PUSH(pass->arena, ro->goal.services) =
                (rollout_service_target){service->ref.name, ro->stable};
}

void rollout_services_find(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    if (!ro->goal.services.count && !ro->seen->spec_error.message)
        return;
    ro->services_unreadable = sl_unwatchable(pass, all_services(pass));
    if (!ro->services_unreadable && ro->seen->spec_error.message &&
        rollout_split_is_home(&ro->status.split))
        send_managed_services_to_stable(ro);
}

/* NULL if it is missing, another's, or cannot be read. */
static const sl_object *own_service(const rollout_context *ro, const char *name)
{
    const sl_object *service = ro->services_unreadable ? NULL : service_named(ro->pass, name);
    return service && !other_manager(ro->pass, service) ? service : NULL;
}

rollout_selection rollout_services_select(const rollout_context *ro, const sl_replica_set *set)
{
    rollout_selection selection = {ro->services_unreadable && ro->goal.services.count};
    SL_EACH (target, ro->goal.services) {
        const sl_object *service = own_service(ro, target->service);
        bool selects = service && sl_equal(selected_hash(service), set->hash);
        selection.services += selects || (service && target->set == set);
        selection.narrowed += selects && is_narrow(service);
    }
    return selection;
}

void rollout_services_decide(rollout_context *ro)
{
    SL_EACH (target, ro->goal.services) {
        const sl_object *service = own_service(ro, target->service);
        if (!service)
            continue;
        const char *hash = selected_hash(service);
        const sl_replica_set *set = target->set;
        if (!target->at_once && !can_serve(ro, &ro->sizes.items[set->position], !hash))
            set = sl_replica_set_by_hash(ro->seen->sets, hash);
        if (!set)
            continue;
        bool narrow = ro->drains && ro->drains[set->position].narrows;
        if (sl_equal(hash, set->hash) && is_narrow(service) == narrow)
            continue;
        *SL_PUSH(ro->pass->arena, ro->selector_changes) =
            (rollout_selector_change){service, set->hash, narrow};
        if (!sl_equal(hash, set->hash) && !ro->drains)
            keep_selected_pods(ro, service);
    }
}

void rollout_services_switch(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    SL_EACH (change, ro->selector_changes) {
        sl_begin_independent_writes(pass);
        set_selector(pass, pass->self->ref.name, *change);
        if (!sl_equal(selected_hash(change->service), change->hash))
            sl_emit_event(pass, SL_NORMAL, "SwitchService",
                          "Switched selector for service '%s' from '%s' to '%s'",
                          change->service->ref.name, sl_or(selected_hash(change->service), ""),
                          change->hash);
    }
}

/* Looks at every field of the strategy, so that a Service is also left alone for a Rollout that is
 * refused or is another controller's. */
static bool mentions(json_t *strategy, const char *name)
{
    const char *key;
    json_t *value;
    json_object_foreach (strategy, key, value)
        if (sl_ends_with(key, "Service") ? sl_equal(json_string_value(value), name)
                                         : mentions(value, name))
            return true;
    return false;
}

/* A typo can hide a Service's name, so only a spec that has been accepted lets a Service go. */
static bool has_let_go(const json_t *rollout, const char *service)
{
    rollout_status status = rollout_status_read(rollout);
    return !mentions(sl_json_at(rollout, "spec", "strategy"), service) &&
           status.observed_generation >= sl_generation(rollout) &&
           !status.conditions[ROLLOUT_INVALID_SPEC].status;
}

void sl_rollout_service_plan(sl_pass *pass)
{
    const char *manager = sl_annotation(pass->self->json, SL_MANAGED_BY_ANNOTATION);
    if (!manager)
        return;
    const sl_object *rollout = sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_rollout, manager));
    if (rollout && !has_let_go(rollout->json, pass->self->ref.name))
        return;
    set_selector(pass, NULL, (rollout_selector_change){pass->self});
    sl_emit_event(pass, SL_NORMAL, "RestoreService", "Restored the selector, as Rollout %s %s",
                  manager, rollout ? "no longer names this Service" : "is gone");
}
