/* backends.h: a weighted list of Services, each {name, namespace, port, weight}, as Gateway API and
 * Traefik both write it. */
#pragma once

#include "routers/router.h"

typedef struct backend_list {
    json_t *entries;
    const char *namespace_name; /* of an entry that names none */
} backend_list;

/* The first entry for this Service of the Rollout's namespace, or NULL. */
json_t *backends_find(const router_call *rc, backend_list list, const char *service);

/* Whether the list has both the stable and the canary Service. */
bool backends_are_split(const router_call *rc, backend_list list);

/* Gives such a list the split's weights and experiments, and leaves other entries alone. */
void backends_weigh(const router_call *rc, backend_list list);
