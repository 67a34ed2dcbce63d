/* client.h: requests to one cluster. It signs them, keeps a few in flight at a time, and repeats
 * those that the server asks it to repeat, or whose connection it closes, as with HTTP/2's GOAWAY.
 * After a 429, requests for that kind wait and all others go on. Loop thread only. */
#pragma once

#include <uv.h>

#include "kube/config.h"
#include "pass/effect.h"

/* A request that takes longer has stalled, as in a slow admission webhook, and no longer holds up
 * its lane. */
#define SL_STALL_MS 2000

typedef struct sl_client sl_client;
typedef struct sl_exchange sl_exchange;

/* Each lane has its own queue and its own share of the requests in flight, so that a chart with a
 * thousand objects never stands in the way of an abort. */
typedef enum sl_lane {
    SL_LANE_WRITES,
    SL_LANE_CALLS,
    SL_LANE_LISTS,
    SL_LANE_EVENTS, /* one at a time, which keeps their order */
    SL_LANE_WATCHES,
    SL_LANE_BACKGROUND, /* the calls that no release waits for */
    SL_LANE_COUNT,
} sl_lane;

/* The reply is lent. */
typedef void sl_reply_cb(const sl_reply *reply, void *userdata);
/* One event of a watch. It is lent. */
typedef void sl_watch_event_cb(json_t *event, void *userdata);
/* Whether this process may change the cluster at this very moment. */
typedef bool sl_fence_fn(void *userdata);

/* Borrows config until it is closed. */
sl_client *sl_client_new(uv_loop_t *loop, const sl_kube_config *config);
/* A client that fails every request, giving `problem` as the reason. */
sl_client *sl_client_new_broken(uv_loop_t *loop, const char *problem);
/* Callbacks that have not run get -ECANCELED before this returns. Do not call it from one. */
void sl_client_close(sl_client *client);

/* If the fence returns false just before a write is sent, the write fails with -ECANCELED. */
void sl_client_set_fence(sl_client *client, sl_fence_fn *fence, void *userdata);
/* How many requests are queued or in flight in a lane. */
size_t sl_client_load(const sl_client *client, sl_lane which);

/* Copies what it needs. cb runs exactly once, later, unless the exchange is cancelled first. */
sl_exchange *sl_client_send(sl_client *client, sl_lane which, const sl_request *request,
                            sl_reply_cb *cb, void *userdata);
/* The same for a watch that the server will end within `life_ms`. cb gets no body. */
sl_exchange *sl_client_watch(sl_client *client, const sl_request *request, int64_t life_ms,
                             sl_watch_event_cb *on_event, sl_reply_cb *cb, void *userdata);

bool sl_exchange_sent(const sl_exchange *exchange);
void sl_exchange_cancel(sl_exchange *exchange);
