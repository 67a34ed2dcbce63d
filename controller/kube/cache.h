/* cache.h: keeps a store in step with any number of clusters, and sends requests to them. Loop
 * thread only. */
#pragma once

#include "kube/client.h"
#include "kube/watch.h"
#include "pass/store.h"

typedef struct sl_cache sl_cache;
typedef struct sl_sending sl_sending;

typedef struct sl_cache_options {
    const sl_kube_config *home; /* borrowed */
    const char *home_namespace; /* where cluster Secrets are; borrowed */
    bool by_namespace;          /* as in sl_store */
    /* The callback may read the store, and must defer all other work. */
    sl_store_cb *changed;
    sl_fence_fn *fence; /* optional */
    void *userdata;
} sl_cache_options;

sl_cache *sl_cache_new(uv_loop_t *loop, const sl_cache_options *options);
/* Callbacks that have not run get -ECANCELED before this returns. Accepts NULL. */
void sl_cache_close(sl_cache *cache);

sl_store *sl_cache_store(sl_cache *cache);
sl_client *sl_cache_client(sl_cache *cache, const char *name);

/* The object of that name in the table's own namespace, or NULL. The caller owns it. */
json_t *sl_cached_object(const sl_table *table, const char *name);

/* Starts to fill a table of the store, unless that is under way. Returns the table. */
sl_table *sl_cache_watch(sl_cache *cache, sl_table *table);
/* For a table that is being watched. */
void sl_cache_set_retry(sl_cache *cache, const sl_table *table, sl_watch_retry retry);
/* Stops watching a table and drops it. */
void sl_cache_forget(sl_cache *cache, sl_table *table);

/* As sl_client_send(), to the request's cluster. The store has taken in the reply when cb runs. */
sl_sending *sl_cache_send(sl_cache *cache, sl_lane lane, const sl_request *request, sl_reply_cb *cb,
                          void *userdata);
/* cb will not run. A request that was already sent still completes, so that the store gets its
 * reply. */
void sl_sending_cancel(sl_sending *sending);
