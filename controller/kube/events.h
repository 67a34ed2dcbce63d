/* events.h: Kubernetes events. Delivery is best effort: an event that cannot be sent is only
 * logged. */
#pragma once

#include "kube/client.h"

/* The request that creates the event. It lives as long as the arena. */
sl_request sl_event_request(sl_arena *arena, const json_t *object, const sl_event *event);

/* Logs the event and queues it. `object` is what it is about. */
void sl_event_send(sl_client *client, const json_t *object, const sl_event *event);
