/* A router in C that shows what it was given, as router.py does. */
#include <sluice/plugin.h>
#include <string.h>

static bool asks(const json_t *config, const char *action)
{
    const char *given = json_string_value(json_object_get(config, "do"));
    return given && strcmp(given, action) == 0;
}

static sluice_phase unless_told_to_stop(sluice_call *call, const json_t *config, sluice_phase phase)
{
    if (asks(config, "quit"))
        return sluice_reply_fatal(call, "no use");
    return asks(config, "crash") ? sluice_reply_error(call, "crashed") : phase;
}

static sluice_phase describe(sluice_call *call, const sluice_routing *routing)
{
    static const struct {
        const char *name;
        unsigned feature;
    } claims[] = {
        {"external", SLUICE_EXTERNAL},
        {"header_routes", SLUICE_HEADER_ROUTES},
        {"mirror_routes", SLUICE_MIRROR_ROUTES},
        {"experiments", SLUICE_EXPERIMENTS},
        {"by_hash", SLUICE_BY_HASH},
        {"ping_pong", SLUICE_PING_PONG},
        {"needs_endpoints", SLUICE_NEEDS_ENDPOINTS},
    };
    unsigned features = 0;
    for (size_t i = 0; i < sizeof claims / sizeof *claims; i++)
        features |= asks(routing->config, claims[i].name) ? claims[i].feature : 0;

    json_auto_t *everything = json_object();
    sluice_need_object(call, &(sluice_object_ref){SLUICE_KEYS("a.io/v1"), "A",
                                                  .name = routing->resource.name, .created = true});
    sluice_need_object(call, &(sluice_object_ref){SLUICE_KEYS("b.io/v2", "b.io/v1"), "B",
                                                  routing->plugin_name, .selector = everything});
    return unless_told_to_stop(call, routing->config, sluice_reply_features(call, features));
}

static sluice_phase route(sluice_call *call, const sluice_split *split)
{
    json_t *spec = json_object_get(json_array_get(split->objects, 0), "spec");
    const int weights[] = {split->stable.weight, split->canary.weight,
                           split->experiments[0].weight};
    for (size_t i = 0; i < sizeof weights / sizeof *weights; i++)
        json_object_set_new(json_array_get(json_object_get(spec, "backends"), i), "weight",
                            json_integer(weights[i]));

    json_t *saw = json_pack("[s, s, i, I, s, s, s]", split->resource.name, split->plugin_name,
                            split->total_weight, (json_int_t)split->sequence, split->stable.hash,
                            split->canary.hash, split->former_experiments[0].service);
    for (size_t i = 0; i < split->n_routes; i++) {
        const sluice_managed_route *each = &split->routes[i];
        json_array_append_new(saw,
                              json_pack("[s, O?, O?]", each->name,
                                        each->kind == SLUICE_ROUTE_HEADER ? each->rule : NULL,
                                        each->kind == SLUICE_ROUTE_MIRROR ? each->rule : NULL));
    }
    json_array_append_new(split->objects, json_pack("{s:o}", "saw", saw));
    if (asks(split->config, ""))
        return sluice_reply_running(call, 2000, "lagging");
    return unless_told_to_stop(call, split->config, SLUICE_SUCCESSFUL);
}

static void validate(sluice_call *call, const sluice_validation *validation)
{
    sluice_refuse_unknown_keys(call, "", validation->config, SLUICE_KEYS("do"));
}

int main(void)
{
    return sluice_serve(&(sluice_plugin){
        .type = "probe",
        .router_validate = validate,
        .router_describe = describe,
        .router_route = route,
    });
}
