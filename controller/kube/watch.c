#include "kube/watch.h"

#include <inttypes.h>
#include <malloc.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "io/handle.h"

/* A page is parsed as a whole, and takes some fifteen times its size until it is stored. */
#define PAGE_SIZE "100"
/* An idle watch sends nothing, so the server ending it on time is its only sign of life. */
#define SHORTEST_LIFE_S 90
#define LIFE_SPREAD_S 30
#define FIRST_RETRY_MS 100
#define LONGEST_RETRY_MS (5 * SL_SECOND)
#define RARE_RETRY_MS SL_MINUTE
/* Longer than a connection may take to be made. */
#define SURELY_OPEN_MS (20 * SL_SECOND)

struct sl_watch {
    uv_timer_t timer;
    sl_client *client;
    sl_table *table;
    sl_exchange *exchange;
    bool must_list;   /* there is no version to resume from */
    bool forbidden;   /* the last watch was refused; a list may work even so */
    int64_t failures; /* in a row */
    int64_t opened_ms;
    sl_watch_retry retry;
};

static void resume(uv_timer_t *timer);
static void list_page(sl_watch *watch, const char *token);

static void retry_later(sl_watch *watch)
{
    sl_watch_retry retry = sl_table_is_refused(watch->table) ? watch->retry : SL_RETRY_SOON;
    int64_t longest_ms = retry == SL_RETRY_RARELY ? RARE_RETRY_MS : LONGEST_RETRY_MS;
    if (retry == SL_RETRY_NOT_YET)
        uv_timer_stop(&watch->timer);
    else
        sl_timer_in(&watch->timer, resume,
                    sl_backoff_ms(++watch->failures, FIRST_RETRY_MS, longest_ms));
}

static bool sluice_has_crd_of(const sl_kind *kind)
{
    return sl_skip_prefix(kind->api_version, "argoproj.io/") &&
           sl_one_of(kind->plural, SL_STRINGS("rollouts", "experiments", "analysisruns",
                                              "analysistemplates", "clusteranalysistemplates",
                                              "applications", "applicationsets", "appprojects"));
}

static void mark_failed(sl_watch *watch, const sl_reply *reply)
{
    SL_AUTO_ARENA arena = {0};
    const sl_kind *kind = watch->table->scope.kind;
    const char *problem = reply->error;
    if (reply->code == -ENOENT && sluice_has_crd_of(kind))
        problem = sl_arena_format(&arena,
                                  "the CRD %s.argoproj.io is not installed: run `sluice install "
                                  "--crds %s | kubectl apply --server-side -f -`. Without that "
                                  "name, it prints all of Sluice's CRDs, which replace Argo's",
                                  kind->plural, kind->plural);
    else if (reply->code == -ENOENT)
        problem = sl_arena_format(&arena, "the API server does not serve %s in %s", kind->plural,
                                  kind->api_version);
    watch->must_list = true;
    watch->table->denied = reply->code == -EACCES && !reply->unauthenticated;
    watch->table->unserved = reply->code == -ENOENT;
    sl_table_set_state(watch->table, SL_TABLE_FAILED, problem);
}

static sl_request request_for(const sl_watch *watch, json_t *query)
{
    sl_json_set_str(query, "labelSelector", watch->table->scope.kind->selector);
    return (sl_request){SL_GET, watch->table->scope, .query = query};
}

static void on_page(const sl_reply *reply, void *userdata)
{
    sl_watch *watch = userdata;
    watch->exchange = NULL;
    if (reply->code < 0) {
        if (reply->code != -ESTALE)
            mark_failed(watch, reply);
        retry_later(watch);
        return;
    }

    SL_JSON_EACH (item, json_object_get(reply->body, "items"))
        sl_table_list_item(watch->table, item);
    const char *token = sl_json_str(reply->body, "metadata", "continue");
    if (!sl_empty(token)) {
        list_page(watch, token);
        return;
    }
    sl_table_list_end(watch->table, sl_version(reply->body));
    watch->must_list = false;
    sl_timer_in(&watch->timer, resume, 0);
    if (!watch->forbidden)
        sl_table_set_state(watch->table, SL_TABLE_READY, NULL);
}

static void list_page(sl_watch *watch, const char *token)
{
    if (!token)
        sl_table_list_begin(watch->table);
    json_auto_t *query = json_pack("{s:s, s:s*}", "limit", PAGE_SIZE, "continue", token);
    sl_request request = request_for(watch, query);
    watch->exchange = sl_client_send(watch->client, SL_LANE_LISTS, &request, on_page, watch);
}

static void expire(sl_watch *watch)
{
    sl_log(SL_LOG_DEBUG, watch->table->scope.kind->plural, "watch expired, so listing again");
    watch->must_list = true;
}

static void on_event(json_t *event, void *userdata)
{
    sl_watch *watch = userdata;
    const char *type = sl_json_str(event, "type");
    json_t *object = sl_json_at(event, "object");

    /* An expired version arrives as an ERROR event inside a successful response. */
    if (!sl_one_of(type, SL_STRINGS("ADDED", "MODIFIED", "DELETED", "BOOKMARK"))) {
        sl_exchange_cancel(SL_TAKE(watch->exchange));
        expire(watch);
        retry_later(watch);
        return;
    }
    watch->failures = 0;
    watch->table->version = SL_MAX(watch->table->version, sl_version(object));
    if (sl_equal(type, "DELETED"))
        sl_table_remove(watch->table, object);
    else if (!sl_equal(type, "BOOKMARK"))
        sl_table_put(watch->table, object);
}

static void on_end(const sl_reply *reply, void *userdata)
{
    sl_watch *watch = userdata;
    watch->exchange = NULL;
    watch->forbidden = reply->code == -EACCES;
    if (reply->code != -ETIMEDOUT && sl_monotonic_ms() - watch->opened_ms > SURELY_OPEN_MS)
        watch->failures = 0;

    /* One broken connection is routine. After a second, the table can no longer be trusted. */
    if (reply->code == -ESTALE)
        expire(watch);
    else if (reply->code < 0 && (watch->failures > 0 || watch->forbidden))
        mark_failed(watch, reply);
    retry_later(watch);
}

/* A server sends nothing when it accepts a watch, but refuses one at once. So silence means
 * success. */
static void on_not_refused(uv_timer_t *timer)
{
    sl_watch *watch = timer->data;
    watch->forbidden = false;
    sl_table_set_state(watch->table, SL_TABLE_READY, NULL);
}

static void resume(uv_timer_t *timer)
{
    sl_watch *watch = timer->data;
    if (watch->must_list) {
        list_page(watch, NULL);
        return;
    }
    malloc_trim(0); /* give back the memory that parsing the list took */

    int64_t life_s = SHORTEST_LIFE_S + (int64_t)(uv_hrtime() % LIFE_SPREAD_S);
    json_auto_t *query =
        json_pack("{s:s, s:s, s:o, s:o}", "watch", "true", "allowWatchBookmarks", "true",
                  "timeoutSeconds", json_sprintf("%" PRId64, life_s), "resourceVersion",
                  json_sprintf("%" PRIu64, watch->table->version));
    sl_request request = request_for(watch, query);
    watch->opened_ms = sl_monotonic_ms();
    watch->exchange =
        sl_client_watch(watch->client, &request, life_s * SL_SECOND, on_event, on_end, watch);
    if (watch->forbidden)
        sl_timer_in(timer, on_not_refused, SL_STALL_MS);
}

sl_watch *sl_watch_start(uv_loop_t *loop, sl_client *client, sl_table *table)
{
    sl_watch *watch = sl_alloc(sizeof *watch);
    *watch = (sl_watch){.client = client, .table = table, .must_list = true};
    sl_timer_init(loop, &watch->timer, watch);
    list_page(watch, NULL);
    return watch;
}

void sl_watch_distrust(sl_watch *watch, const char *problem)
{
    if (watch->table->state == SL_TABLE_FAILED && !watch->forbidden)
        return;
    if (watch->exchange)
        sl_exchange_cancel(SL_TAKE(watch->exchange));
    mark_failed(watch, &(sl_reply){-EIO, problem});
    retry_later(watch);
}

void sl_watch_set_retry(sl_watch *watch, sl_watch_retry retry)
{
    if (watch->retry == retry)
        return;
    if (watch->retry == SL_RETRY_NOT_YET)
        watch->failures = 0;
    watch->retry = retry;
    if (!watch->exchange && sl_table_is_refused(watch->table))
        retry_later(watch);
}

void sl_watch_stop(sl_watch *watch)
{
    if (watch->exchange)
        sl_exchange_cancel(watch->exchange);
    sl_handle_free(&watch->timer);
}
