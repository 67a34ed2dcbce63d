/* Input: {router, request}: the name of a bundled router, and a RouteRequest as in plugin_call.h.
 */
#include "routers/routers.h"

#include "base/json.h"
#include "base/text.h"
#include "plugin_call.h"

static const struct {
    const char *name;
    const sluice_plugin *plugin;
} routers[] = {
    {"alb", &alb_router},     {"gateway-api", &gateway_api_router}, {"istio", &istio_router},
    {"nginx", &nginx_router}, {"traefik", &traefik_router},
};

/* The objects as the reply leaves them, or NULL unless it succeeded with a change. */
static json_t *route(sl_arena *arena, const sluice_plugin *plugin, const json_t *request)
{
    const json_t *reply = fuzz_call_plugin(arena, plugin, "RouterPlugin/Route", request);
    if (!sl_equal(sl_json_str(reply, "phase"), "PHASE_SUCCESSFUL"))
        return NULL;
    json_t *objects = sl_arena_pack(arena, "[]");
    SL_JSON_EACH (text, sl_json_at(reply, "objects_json"))
        json_array_append_new(objects, sl_json_load_stored(json_string_value(text)));
    return json_array_size(objects) ? objects : NULL;
}

static void try_router(sl_arena *arena, const sluice_plugin *plugin, json_t *request)
{
    json_t *config = fuzz_validate_request(arena, request);
    fuzz_call_plugin(arena, plugin, "RouterPlugin/Validate", config);
    fuzz_call_plugin(arena, plugin, "RouterPlugin/Describe", config);

    /* A router must also be able to read what it has written. */
    json_t *changed = route(arena, plugin, request);
    if (changed) {
        json_object_set(request, "objects_json", changed);
        route(arena, plugin, request);
    }
}

void fuzz_one(fuzz_input *in)
{
    const json_t *input = fuzz_mapping(in);
    for (size_t i = 0; i < SL_COUNT(routers); i++)
        if (sl_equal(sl_json_str(input, "router"), routers[i].name))
            try_router(in->arena, routers[i].plugin, sl_json_at(input, "request"));
}
