#include "kube/cache.h"

#include "api/meta.h"
#include "base/alloc.h"
#include "base/text.h"
#include "domain/cluster.h"
#include "io/handle.h"
#include "kube/watch.h"

typedef struct remote {
    sl_client *client;
    sl_kube_config config;
    sl_digest made_from; /* the digest of its Secret's data */
    sl_arena arena;
} remote;

struct sl_cache {
    uv_timer_t review;
    sl_cache_options options;
    sl_store store;
    sl_client *home;
    sl_map remotes; /* by the name of their Secret */
    sl_map watches; /* by the id of their table */
};

struct sl_sending {
    sl_cache *cache;
    sl_exchange *exchange;
    sl_reply_cb *cb;
    void *userdata;
    sl_verb verb;
    sl_ref written;  /* its kind is NULL unless the reply is an object for the store */
    const char *uid; /* of the object that a delete is meant for */
    sl_reply failure;
    sl_arena arena;
};

sl_store *sl_cache_store(sl_cache *cache)
{
    return &cache->store;
}

static sl_ref secrets_ref(const sl_cache *cache)
{
    return (sl_ref){NULL, &sl_kind_cluster_secret, cache->options.home_namespace};
}

/* A new reference, or NULL. */
json_t *sl_cached_object(const sl_table *table, const char *name)
{
    const sl_entry *entry = sl_table_get(table, table->scope.namespace, name);
    return entry ? sl_json_load_stored(entry->text) : NULL;
}

static json_t *cluster_secret(sl_cache *cache, const char *name)
{
    sl_table *secrets = sl_store_table(&cache->store, secrets_ref(cache));
    return sl_cached_object(sl_cache_watch(cache, secrets), name);
}

/* A Secret for the cluster that Sluice runs in gives only a login. */
static void point_home(const sl_kube_config *home, sl_kube_config *config)
{
    if (!sl_one_of(config->server, SL_STRINGS(SL_IN_CLUSTER_SERVER, SL_IN_CLUSTER_SERVER "/")))
        return;
    config->server = home->server;
    config->server_name = home->server_name;
    config->proxy = home->proxy;
    config->tls = (sl_tls){home->tls.ca, .insecure = home->tls.insecure};
}

static remote *remote_new(sl_cache *cache, const char *name)
{
    remote *cluster = sl_alloc(sizeof *cluster);
    json_auto_t *secret = cluster_secret(cache, name);
    cluster->made_from = sl_json_digest(sl_json_at(secret, "data"));

    sl_error err;
    int r = secret ? sl_kube_config_from_secret(&cluster->arena, secret, &cluster->config, &err)
                   : sl_error_set(&err, -ENOENT, "there is no cluster Secret %s in %s", name,
                                  cache->options.home_namespace);
    point_home(cache->options.home, &cluster->config);
    cluster->client = r < 0 ? sl_client_new_broken(cache->review.loop, err.text)
                            : sl_client_new(cache->review.loop, &cluster->config);
    sl_client_set_fence(cluster->client, cache->options.fence, cache->options.userdata);
    return cluster;
}

static void remote_free(void *pointer)
{
    remote *cluster = pointer;
    sl_client_close(cluster->client);
    sl_arena_done(&cluster->arena);
    free(cluster);
}

sl_client *sl_cache_client(sl_cache *cache, const char *name)
{
    if (sl_empty(name))
        return cache->home;
    remote *cluster = sl_map_get(&cache->remotes, name);
    if (!cluster) {
        cluster = remote_new(cache, name);
        sl_map_put(&cache->remotes, name, cluster);
    }
    return cluster->client;
}

sl_table *sl_cache_watch(sl_cache *cache, sl_table *table)
{
    if (!sl_map_get(&cache->watches, table->id)) {
        sl_client *client = sl_cache_client(cache, table->scope.cluster);
        sl_map_put(&cache->watches, table->id, sl_watch_start(cache->review.loop, client, table));
    }
    return table;
}

void sl_cache_set_retry(sl_cache *cache, const sl_table *table, sl_watch_retry retry)
{
    sl_watch_set_retry(sl_map_get(&cache->watches, table->id), retry);
}

void sl_cache_forget(sl_cache *cache, sl_table *table)
{
    sl_watch *watch = sl_map_remove(&cache->watches, table->id);
    if (watch)
        sl_watch_stop(watch);
    sl_table_set_state(table, SL_TABLE_LOADING, "dropped"); /* wakes its readers */
    sl_store_drop(&cache->store, table);
}

/* A changed Secret may name another server, with unrelated resource versions. So the old server's
 * tables are dropped, and the next pass that needs one loads it again. */
static void review_remotes(uv_timer_t *timer)
{
    sl_cache *cache = timer->data;
    SL_MAP_EACH (slot, &cache->remotes) {
        const remote *cluster = slot->value;
        json_auto_t *secret = cluster_secret(cache, slot->key);
        if (sl_equal(sl_json_digest(sl_json_at(secret, "data")).hex, cluster->made_from.hex))
            continue;
        SL_MAP_EACH (entry, &cache->store.tables) {
            sl_table *table = entry->value;
            if (sl_equal(table->scope.cluster, slot->key))
                sl_cache_forget(cache, table);
        }
        remote_free(sl_map_remove(&cache->remotes, slot->key));
    }
}

static void on_change(const sl_table *table, const sl_entry *before, const sl_entry *after,
                      void *userdata)
{
    sl_cache *cache = userdata;
    const sl_entry *entry = after ? after : before;
    if (entry && sl_map_get(&cache->remotes, entry->name) &&
        table == sl_store_find(&cache->store, secrets_ref(cache)))
        sl_timer_in(&cache->review, review_remotes, 0);
    cache->options.changed(table, before, after, cache->options.userdata);
}

sl_cache *sl_cache_new(uv_loop_t *loop, const sl_cache_options *options)
{
    sl_cache *cache = sl_alloc(sizeof *cache);
    sl_timer_init(loop, &cache->review, cache);
    cache->options = *options;
    cache->store =
        (sl_store){.by_namespace = options->by_namespace, .changed = on_change, .userdata = cache};
    cache->home = sl_client_new(loop, options->home);
    sl_client_set_fence(cache->home, options->fence, options->userdata);
    return cache;
}

static void stop_watch(void *watch)
{
    sl_watch_stop(watch);
}

void sl_cache_close(sl_cache *cache)
{
    if (!cache)
        return;
    sl_map_done(&cache->watches, stop_watch);
    sl_map_done(&cache->remotes, remote_free);
    sl_client_close(cache->home);
    sl_store_done(&cache->store);
    sl_handle_free(&cache->review);
}

/* A resource can have several tables: whole and as metadata, by namespace, by label. */
static bool concerns(const sl_table *table, sl_ref ref)
{
    const sl_ref *scope = &table->scope;
    return sl_equal(scope->kind->plural, ref.kind->plural) &&
           sl_equal(scope->kind->api_version, ref.kind->api_version) &&
           sl_equal(scope->cluster, ref.cluster) &&
           (!scope->namespace || sl_equal(scope->namespace, ref.namespace)) &&
           (!scope->kind->selector || sl_equal(scope->kind->selector, ref.kind->selector));
}

/* `object` is what the server now has, or NULL if it has nothing. */
static void take_in(sl_table *table, const sl_sending *sending, const json_t *object)
{
    if (object)
        sl_table_wrote(table, object);
    else
        sl_table_deleted(table, sending->written.namespace, sending->written.name, sending->uid);
}

static void sending_free(sl_sending *sending)
{
    sl_arena_done(&sending->arena);
    free(sending);
}

static void conclude(sl_sending *sending, const sl_reply *reply)
{
    if (sending->cb)
        sending->cb(reply, sending->userdata);
    sending_free(sending);
}

static void on_reread(const sl_reply *reply, void *userdata)
{
    sl_sending *sending = userdata;
    sl_cache *cache = sending->cache;
    json_t *object = json_array_get(sl_json_at(reply->body, "items"), 0);
    SL_MAP_EACH (slot, &cache->store.tables) {
        if (!concerns(slot->value, sending->written))
            continue;
        sl_watch *watch = sl_map_get(&cache->watches, slot->key);
        if (reply->code == 0)
            take_in(slot->value, sending, object);
        else if (watch)
            sl_watch_distrust(watch, reply->error);
    }
    conclude(sending, &sending->failure);
}

/* A write that got no clear answer may have happened. A planner that did not know could repeat it,
 * and remove pods twice. So the object is read again before the failure is reported. */
static void reread(sl_sending *sending, const sl_reply *failure)
{
    sending->failure = *failure;
    sending->failure.error = sl_arena_strdup(&sending->arena, failure->error);
    /* The writer may want only its metadata, but other tables hold all of it. */
    sl_kind whole = *sending->written.kind;
    whole.metadata_only = false;
    sl_request request = {SL_GET, sending->written};
    request.ref.kind = &whole;
    request.query = sl_arena_pack(&sending->arena, "{s:s+}", "fieldSelector",
                                  "metadata.name=", request.ref.name);
    request.ref.name = NULL;
    sending->exchange = sl_client_send(sl_cache_client(sending->cache, request.ref.cluster),
                                       SL_LANE_LISTS, &request, on_reread, sending);
}

static void on_reply(const sl_reply *reply, void *userdata)
{
    sl_sending *sending = userdata;
    if (sending->written.name && (reply->code == -ETIMEDOUT || reply->code == -EIO)) {
        reread(sending, reply);
        return;
    }
    /* The server answers a delete with the object if finalizers keep it, and for some kinds even if
     * it is gone. */
    bool gone = sending->verb == SL_DELETE && !sl_being_deleted(reply->body);
    bool tells = sending->written.kind && (reply->code == 0 || reply->code == -ENOENT);
    SL_MAP_EACH (slot, &sending->cache->store.tables)
        if (tells && concerns(slot->value, sending->written))
            take_in(slot->value, sending, gone ? NULL : reply->body);
    conclude(sending, reply);
}

sl_sending *sl_cache_send(sl_cache *cache, sl_lane lane, const sl_request *request, sl_reply_cb *cb,
                          void *userdata)
{
    sl_sending *sending = sl_alloc(sizeof *sending);
    *sending = (sl_sending){cache, .cb = cb, .userdata = userdata, .verb = request->verb};
    if (request->verb != SL_GET && !request->dry_run && !request->path &&
        sl_one_of(request->subresource, SL_STRINGS("", "status"))) {
        sending->written = sl_ref_copy(&sending->arena, request->ref);
        sending->uid =
            sl_arena_strdup(&sending->arena, sl_json_str(request->body, "preconditions", "uid"));
    }
    sending->exchange = sl_client_send(sl_cache_client(cache, request->ref.cluster), lane, request,
                                       on_reply, sending);
    return sending;
}

void sl_sending_cancel(sl_sending *sending)
{
    sending->cb = NULL;
    if (sl_exchange_sent(sending->exchange) || sending->failure.code < 0)
        return;
    sl_exchange_cancel(sending->exchange);
    sending_free(sending);
}
