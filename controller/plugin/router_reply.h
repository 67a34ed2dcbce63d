/* router_reply.h: what makes the replies to Describe and Route valid. Both checks take a decoded
 * reply and fail with -EBADMSG. Their errors quote nothing of it, since it may hold a secret.
 *
 * Neither reply is redacted beyond its message. Its objects go to the cluster, where a hidden value
 * would break the route. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/macro.h"

#define SL_ROUTER_MAX_OBJECTS 64
#define SL_ROUTER_MAX_OBJECT_BYTES SL_MIB
#define SL_ROUTER_MAX_OBJECT_DEPTH 64

/* Each ObjectRef names an Ingress or a custom resource, and has either a name that is safe in a URL
 * or a selector. */
int sl_router_check_description(const json_t *reply, sl_error *err);

/* Each of objects_json is an object with a kind and a name, and none is there twice. */
int sl_router_check_objects(const json_t *reply, sl_error *err);
