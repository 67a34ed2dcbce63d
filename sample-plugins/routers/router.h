/* router.h: what the bundled routers share. Each is a config reader and two functions of that
 * config, from which ROUTER_PLUGIN() makes the three handlers. */
#pragma once

#include <sluice/plugin.h>

#include "base/json.h"
#include "base/text.h"
#include "common/options.h"

/* One call of Route. */
typedef struct router_call {
    const sluice_split *split;
    sl_arena *arena;
    sl_error *err;
    /* A router sets these to say that the split is not yet in effect, or to remark on it. */
    const char *waiting_for;
    const char *remark;
} router_call;

typedef struct router {
    size_t config_size;
    /* Fills in a zeroed config, and reports what is wrong to sluice_problem(). */
    void (*read)(const reader *in, const json_t *json, void *config);
    /* Calls sluice_need_object(), and returns the router's features. It may report problems. */
    unsigned (*describe)(const reader *in, const sluice_resource *rollout, const void *config);
    /* Changes the split's objects. It fails if one of them does not fit the config. */
    int (*route)(router_call *rc, const void *config);
    /* Optional: refuses a setHeaderRoute step that the router cannot carry out. */
    int (*check_header_route)(sl_arena *arena, const json_t *step, sl_error *err);
} router;

void router_validate(sluice_call *call, const sluice_validation *validation);
sluice_phase router_describe(sluice_call *call, const sluice_routing *routing);
sluice_phase router_route(sluice_call *call, const sluice_split *split);

#define ROUTER_PLUGIN(name, definition)                                                            \
    {                                                                                              \
        .type = (name), .version = SLUICE_VERSION, .userdata = (void *)(definition),               \
        .router_validate = router_validate, .router_describe = router_describe,                    \
        .router_route = router_route,                                                              \
    }

/* Reports a config that does not have just one of two fields, such as ingress and ingresses. */
void router_require_one(const reader *in, const char *one, bool has_one, const char *other,
                        bool has_other);

/* Lends the split's object. A NULL namespace is the Rollout's. */
int router_get(router_call *rc, const char *kind, const char *namespace_name, const char *name,
               json_t **ret);

/* "HTTPRoute shop/cart" */
const char *router_title(const router_call *rc, const json_t *object);

/* The object's namespace, which is the Rollout's unless it says otherwise. */
const char *router_namespace(const router_call *rc, const json_t *object);

const char *router_annotation(const json_t *object, const char *key);

/* Fails if the Rollout has no Services, or the split has a managed route beyond these features. */
int router_check_split(router_call *rc, unsigned features);

/* The Rollout's steps of one kind, such as "setHeaderRoute": an array of their bodies. */
json_t *router_steps(const router_call *rc, const char *kind);

/* A deep copy in the call's arena. */
json_t *router_copy(const router_call *rc, const json_t *value);
