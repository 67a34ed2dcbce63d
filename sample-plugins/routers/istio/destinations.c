/* The weighted destinations of one route of a VirtualService. */
#include <string.h>

#include "routers/istio/istio.h"

static const char *host_of(const json_t *destination)
{
    return sl_or(sl_json_str(destination, "host"), "");
}

static bool same_label(const char *a, const char *b)
{
    size_t length = strcspn(a, ".");
    return length > 0 && length == strcspn(b, ".") && strncmp(a, b, length) == 0;
}

/* A host is a Service's name, alone or followed by its namespace and a domain. */
static bool is_host_of(const istio_call *ic, const json_t *destination, const char *service)
{
    const char *host = host_of(destination), *domain = strchr(host, '.');
    const char *given = strchr(service, '.');
    return same_label(host, service) &&
           (!domain ||
            same_label(domain + 1, given ? given + 1 : ic->rc->split->resource.namespace_name));
}

bool istio_is_side(const istio_call *ic, const json_t *destination, istio_side side)
{
    const sluice_split *split = ic->rc->split;
    if (!ic->cfg->destination_rule)
        return is_host_of(ic, destination,
                          side == ISTIO_STABLE ? split->stable.service : split->canary.service);
    return is_host_of(ic, destination, ic->subset_host) &&
           sl_equal(sl_json_str(destination, "subset"),
                    side == ISTIO_STABLE ? ic->cfg->stable_subset : ic->cfg->canary_subset);
}

/* Argo Rollouts looks only at a subset's name, or at a host up to its first dot. */
static bool resembles_side(const istio_call *ic, const json_t *destination, istio_side side)
{
    const sluice_split *split = ic->rc->split;
    if (!ic->cfg->destination_rule)
        return same_label(host_of(destination),
                          side == ISTIO_STABLE ? split->stable.service : split->canary.service);
    return sl_equal(sl_json_str(destination, "subset"),
                    side == ISTIO_STABLE ? ic->cfg->stable_subset : ic->cfg->canary_subset);
}

json_t *istio_find_side(const istio_call *ic, const json_t *route, istio_side side)
{
    json_t *similar = NULL;
    SL_JSON_EACH (entry, json_object_get(route, "route")) {
        const json_t *destination = json_object_get(entry, "destination");
        if (istio_is_side(ic, destination, side))
            return entry;
        if (!similar && resembles_side(ic, destination, side))
            similar = entry;
    }
    return similar;
}

bool istio_is_own_route(const istio_call *ic, const json_t *virtual_service, const json_t *route)
{
    const char *own = ic->rc->split->resource.namespace_name;
    const char *domain = strchr(
        host_of(json_object_get(istio_find_side(ic, route, ISTIO_CANARY), "destination")), '.');
    return sl_equal(router_namespace(ic->rc, virtual_service), own) ||
           (domain && same_label(domain + 1, own));
}

/* An absent weight is 0, and stays absent. */
static void set_weight(json_t *entry, int64_t weight)
{
    if (sl_json_int(entry, "weight") != weight)
        json_object_set_new(entry, "weight", json_integer(weight));
}

/* An experiment's Service has the ports of the Rollout's Services and of its pods. Where there are
 * no such Services, the canary's port may be none of them. */
static void use_pod_port(const istio_call *ic, json_t *port)
{
    const json_t *pod = sl_json_at(ic->rc->split->resource.object, "spec", "template", "spec");
    int64_t given = sl_json_int(port, "number"), chosen = 0;
    SL_JSON_EACH (container, json_object_get(pod, "containers")) {
        SL_JSON_EACH (each, json_object_get(container, "ports")) {
            if (sl_json_int(each, "containerPort") == given)
                return;
            if (!chosen || sl_equal(sl_json_str(each, "name"), "http"))
                chosen = sl_json_int(each, "containerPort");
        }
    }
    if (given && chosen)
        sl_json_set_int(port, "number", chosen);
}

static json_t *add_experiment(const istio_call *ic, json_t *route, const char *service)
{
    const json_t *canary = json_object_get(istio_find_side(ic, route, ISTIO_CANARY), "destination");
    json_t *entry = router_copy(ic->rc, istio_find_side(ic, route, ISTIO_CANARY));
    json_t *destination = json_object_get(entry, "destination");
    const char *domain = strchr(host_of(canary), '.');
    const char *own = ic->rc->split->resource.namespace_name;
    if (domain && !same_label(domain + 1, own))
        domain = sl_arena_format(ic->rc->arena, ".%s.svc.cluster.local", own);
    json_object_set_new(destination, "host", json_sprintf("%s%s", service, sl_or(domain, "")));
    json_object_del(destination, "subset");
    if (!*ic->rc->split->canary.service)
        use_pod_port(ic, json_object_get(destination, "port"));
    json_array_append(json_object_get(route, "route"), entry);
    return entry;
}

static void set_experiment(const istio_call *ic, json_t *route, const char *service, int weight)
{
    json_t *entries = json_object_get(route, "route"), *found = NULL;
    for (size_t i = json_array_size(entries); i-- > 0;) {
        json_t *entry = json_array_get(entries, i);
        if (!is_host_of(ic, json_object_get(entry, "destination"), service) ||
            entry == istio_find_side(ic, route, ISTIO_STABLE) ||
            entry == istio_find_side(ic, route, ISTIO_CANARY))
            continue;
        if (weight > 0)
            found = entry;
        else
            json_array_remove(entries, i);
    }
    if (weight > 0 && *service)
        set_weight(found ? found : add_experiment(ic, route, service), weight);
}

void istio_weigh(const istio_call *ic, json_t *route)
{
    const sluice_split *split = ic->rc->split;
    for (size_t i = 0; i < split->n_former_experiments; i++)
        set_experiment(ic, route, split->former_experiments[i].service, 0);
    for (size_t i = 0; i < split->n_experiments; i++)
        set_experiment(ic, route, split->experiments[i].service, split->experiments[i].weight);

    /* Additional subsets keep their weights, at the stable side's expense. */
    int64_t stable = split->stable.weight;
    SL_JSON_EACH (entry, json_object_get(route, "route"))
        if (stable > 0 &&
            sl_contains(ic->cfg->additional_subsets, sl_json_str(entry, "destination", "subset")))
            stable -= sl_json_int(entry, "weight");
    set_weight(istio_find_side(ic, route, ISTIO_STABLE), stable > 0 ? stable : 0);
    set_weight(istio_find_side(ic, route, ISTIO_CANARY), split->canary.weight);
}
