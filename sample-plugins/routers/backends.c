#include "routers/backends.h"

static bool names_service(const router_call *rc, backend_list list, const json_t *entry,
                          const char *service)
{
    return *service && sl_equal(sl_json_str(entry, "name"), service) &&
           sl_equal(sl_or(sl_json_str(entry, "namespace"), list.namespace_name),
                    rc->split->resource.namespace_name);
}

json_t *backends_find(const router_call *rc, backend_list list, const char *service)
{
    SL_JSON_EACH (entry, list.entries)
        if (names_service(rc, list, entry, service))
            return entry;
    return NULL;
}

bool backends_are_split(const router_call *rc, backend_list list)
{
    return backends_find(rc, list, rc->split->stable.service) &&
           backends_find(rc, list, rc->split->canary.service);
}

static void set_weight(const router_call *rc, backend_list list, const sluice_destination *to)
{
    SL_JSON_EACH (entry, list.entries)
        if (names_service(rc, list, entry, to->service))
            json_object_set_new(entry, "weight", json_integer(to->weight));
}

static void remove_service(const router_call *rc, backend_list list, const char *service)
{
    for (size_t i = json_array_size(list.entries); i-- > 0;)
        if (names_service(rc, list, json_array_get(list.entries, i), service))
            json_array_remove(list.entries, i);
}

static void add_experiment(const router_call *rc, backend_list list, const sluice_destination *to)
{
    json_t *entry = router_copy(rc, backends_find(rc, list, rc->split->canary.service));
    sl_json_set_str(entry, "name", to->service);
    json_array_append(list.entries, entry);
}

void backends_weigh(const router_call *rc, backend_list list)
{
    const sluice_split *split = rc->split;
    for (size_t i = 0; i < split->n_former_experiments; i++)
        remove_service(rc, list, split->former_experiments[i].service);
    for (size_t i = 0; i < split->n_experiments; i++) {
        const sluice_destination *to = &split->experiments[i];
        /* Traefik drops a whole route for one Service without endpoints, even at weight 0. */
        if (to->weight == 0)
            remove_service(rc, list, to->service);
        else if (!backends_find(rc, list, to->service))
            add_experiment(rc, list, to);
        set_weight(rc, list, to);
    }
    set_weight(rc, list, &split->stable);
    set_weight(rc, list, &split->canary);
}
