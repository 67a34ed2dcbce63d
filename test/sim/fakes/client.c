/* kube/client.h, over a network that delays, refuses and loses what it carries. */
#include "kube/client.h"

#include <inttypes.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "controller.h"
#include "fakes/fakes.h"
#include "knowledge.h"
#include "promises.h"

#define TIMEOUT_MS (35 * SL_SECOND)
#define WATCH_GRACE_MS (10 * SL_SECOND)

/* All the connections of one process. */
typedef struct sim_network {
    world *world;
    bool cut;
    int64_t cause_ms;         /* of the exchange whose callback is running */
    int64_t stalled_until_ms; /* no watch event comes before then */
    TAILQ_HEAD(, sl_exchange) exchanges;
} sim_network;

struct sl_client {
    sim_network *network;
    const char *problem; /* why every request fails */
    size_t load[SL_LANE_COUNT];
};

struct sl_exchange {
    sl_client *client;
    world *world;
    sl_lane lane;
    sl_arena arena;
    sl_request request;
    sl_reply reply;
    sl_reply_cb *cb;
    void *userdata;
    int64_t started_ms, cause_ms;
    bool sent, arrived;
    TAILQ_ENTRY(sl_exchange) link;

    /* Of a watch. */
    sl_watch_event_cb *on_event;
    uint64_t version; /* how far it has come */
    int64_t ends_ms;
    bool caught_up;
};

static const sl_reply timed_out = {-ETIMEDOUT, "the API server does not answer" SIM_INJECTED},
                      reset = {-EIO, "connection reset by peer" SIM_INJECTED};

void sl_exchange_cancel(sl_exchange *exchange)
{
    sim_cancel(exchange->world, exchange);
    TAILQ_REMOVE(&exchange->client->network->exchanges, exchange, link);
    exchange->client->load[exchange->lane]--;
    sl_arena_done(&exchange->arena);
    free(exchange);
}

static void land(void *subject)
{
    sl_exchange done = *(sl_exchange *)subject;
    sim_network *network = done.client->network;
    sl_exchange_cancel(subject);

    done.reply.started_ms = done.started_ms;
    if (!done.request.dry_run)
        sim_tell(done.world, done.reply.body);
    network->cause_ms = done.cause_ms;
    done.cb(&done.reply, done.userdata);
    network->cause_ms = 0;
}

static void answer(sl_exchange *exchange, sl_reply reply)
{
    world *w = exchange->world;
    exchange->reply = reply;
    sim_after(w, reply.code == -ETIMEDOUT ? TIMEOUT_MS : sim_latency_ms(w), land, exchange);
}

/* ---- Watches. */

static void deliver(void *subject);

/* `object` is taken over. The callback may cancel the exchange. */
static void emit(sl_exchange *watch, const char *type, json_t *object)
{
    json_auto_t *event = json_pack("{s:s, s:o}", "type", type, "object", object);
    watch->on_event(event, watch->userdata);
}

static void end_watch(void *subject)
{
    sl_exchange *watch = subject;
    watch->caught_up = false;
    answer(watch, (sl_reply){0});
    emit(watch, "BOOKMARK",
         json_pack("{s:{s:o}}", "metadata", "resourceVersion",
                   json_sprintf("%" PRIu64, watch->version)));
}

static int64_t lag_ms(world *w)
{
    return sim_pick(w, 100 << sim_pick(w, 7));
}

static void await_change(sl_exchange *watch)
{
    world *w = watch->world;
    bool was_caught_up = watch->caught_up;
    watch->caught_up = !sim_api_next_change(&w->api, watch->request.ref, &watch->version);
    if (!watch->caught_up)
        sim_after(w, sim_strikes(w, SIM_WATCH_LAGS) ? lag_ms(w) : sim_pick(w, 20), deliver, watch);
    else if (!was_caught_up)
        sim_after(w, watch->ends_ms - w->now_ms, end_watch, watch);
}

/* The only way in which Kubernetes drops events: it says so, and a list must make up for them. */
static void expire(void *subject)
{
    answer(subject, (sl_reply){0});
    emit(subject, "ERROR", json_pack("{s:i}", "code", 410));
}

static void deliver(void *subject)
{
    sl_exchange *watch = subject;
    world *w = watch->world;
    if (w->now_ms < w->network->stalled_until_ms) {
        sim_after(w, w->network->stalled_until_ms - w->now_ms + sim_pick(w, 500), deliver, watch);
    } else if (sim_strikes(w, SIM_WATCH_BREAKS)) {
        answer(watch, reset);
    } else if (sim_strikes(w, SIM_WATCH_GOES_SILENT)) {
        watch->reply = timed_out;
        sim_after(w, watch->ends_ms + WATCH_GRACE_MS - w->now_ms, land, watch);
    } else if (sim_strikes(w, SIM_EVENTS_DROPPED)) {
        sim_after(w, lag_ms(w), expire, watch);
    } else {
        const sim_change *change =
            sim_api_next_change(&w->api, watch->request.ref, &watch->version);
        watch->version += !sim_strikes(w, SIM_EVENT_REPEATED);
        await_change(watch);
        sim_tell(w, sim_change_object(change));
        emit(watch, sim_change_type(change), json_incref(sim_change_object(change)));
    }
}

void sim_network_notice(world *w)
{
    sl_exchange *exchange;
    TAILQ_FOREACH (exchange, &w->network->exchanges, link)
        if (exchange->caught_up && !w->network->cut)
            await_change(exchange);
}

void sim_network_break_unreadable(world *w)
{
    sl_exchange *watch;
    TAILQ_FOREACH (watch, &w->network->exchanges, link) {
        if (watch->caught_up && !w->network->cut &&
            sim_read_result(w, watch->request.ref.kind->plural) < 0) {
            watch->caught_up = false;
            answer(watch, reset);
        }
    }
}

/* ---- Requests. */

static bool is_write(const sl_request *request)
{
    return request->verb != SL_GET && !request->dry_run;
}

static sl_reply serve(sl_exchange *exchange)
{
    world *w = exchange->world;
    const sl_request *request = &exchange->request;
    if (is_write(request)) {
        w->last_write_ms = w->now_ms;
        sim_check_public(w, request->body, request->ref.kind->name);
    }
    if (exchange->lane == SL_LANE_EVENTS)
        return (sl_reply){.body = sim_pack(w, "{}")};

    sl_reply reply = sim_api_serve(&w->api, request, exchange->cause_ms);
    if (reply.code < 0 && is_write(request))
        sim_trace(w, "a write to %s fails: %s", sl_ref_text(&w->arena, request->ref), reply.error);
    return reply;
}

static sim_fault failure_of_read(const sl_exchange *exchange)
{
    if (exchange->request.path)
        return SIM_DISCOVERY_FAILS;
    if (sl_equal(exchange->request.ref.kind->name, sl_kind_lease.name))
        return SIM_LEASE_POLL_FAILS;
    if (exchange->on_event)
        return SIM_WATCH_REFUSED;
    return sl_empty(exchange->request.ref.name) ? SIM_LIST_FAILS : SIM_GET_FAILS;
}

static int result_of_read(const sl_exchange *exchange)
{
    const sl_request *request = &exchange->request;
    world *w = exchange->world;
    int code = sim_read_result(w, request->path ? SIM_DISCOVERY : request->ref.kind->plural);
    return code == 0 && failure_of_read(exchange) == SIM_GET_FAILS
               ? sim_read_result(w, SIM_SINGLE_OBJECTS)
               : code;
}

/* Its code is 0 if the request gets through. */
static sl_reply refusal(sl_exchange *exchange)
{
    world *w = exchange->world;
    if (exchange->client->problem)
        return (sl_reply){-EIO, exchange->client->problem};
    const sl_request *request = &exchange->request;
    int code = is_write(request) ? 0 : result_of_read(exchange);
    if (code < 0) {
        sim_note(w, failure_of_read(exchange));
        return (sl_reply){code, "the server cannot serve this now" SIM_INJECTED};
    }
    if (sim_strikes(w, SIM_REQUEST_LOST))
        return timed_out;
    if (sim_strikes(w, SIM_THROTTLED))
        return (sl_reply){-EAGAIN, "too many requests" SIM_INJECTED};
    if (sim_strikes(w, SIM_SERVER_ERROR))
        return (sl_reply){-EIO, "etcdserver: leader changed" SIM_INJECTED};
    if (is_write(request) && sim_strikes(w, SIM_CONFLICT))
        return (sl_reply){-ESTALE, "the object has been modified" SIM_INJECTED};
    return (sl_reply){0};
}

static void arrive(void *subject)
{
    sl_exchange *exchange = subject;
    world *w = exchange->world;
    bool matters = is_write(&exchange->request) && exchange->lane != SL_LANE_EVENTS;
    exchange->sent = exchange->arrived = true;
    if (matters && sim_crashes(w, SIM_CRASH_BEFORE_WRITE))
        return;

    sl_reply reply = refusal(exchange);
    if (reply.code == 0 && exchange->on_event) {
        await_change(exchange);
        return;
    }
    if (reply.code == 0) {
        reply = serve(exchange);
        if (matters && sim_crashes(w, SIM_CRASH_AFTER_WRITE))
            return;
        if (sim_strikes(w, SIM_REPLY_LOST)) {
            reply = sim_chance(w, 10) ? timed_out : reset;
            /* Else a watch would nearly always tell at once what the reply did not. */
            w->network->stalled_until_ms = w->now_ms + lag_ms(w);
        }
    }
    answer(exchange, reply);
}

static sl_request copy_request(sl_arena *arena, sl_request request)
{
    request.ref = sl_ref_copy(arena, request.ref);
    request.subresource = sl_arena_strdup(arena, request.subresource);
    request.path = sl_arena_strdup(arena, request.path);
    request.manager = sl_arena_strdup(arena, request.manager);
    request.query = sl_arena_json(arena, json_deep_copy(request.query));
    request.body = sl_arena_json(arena, json_deep_copy(request.body));
    return request;
}

sl_exchange *sl_client_send(sl_client *client, sl_lane which, const sl_request *request,
                            sl_reply_cb *cb, void *userdata)
{
    sim_network *network = client->network;
    world *w = network->world;
    sl_exchange *exchange = sl_alloc(sizeof *exchange);
    *exchange = (sl_exchange){client,
                              w,
                              which,
                              .cb = cb,
                              .userdata = userdata,
                              .started_ms = w->now_ms,
                              .cause_ms = network->cause_ms ? network->cause_ms : w->now_ms,
                              .sent = sim_chance(w, 80)};
    exchange->request = copy_request(&exchange->arena, *request);
    TAILQ_INSERT_TAIL(&network->exchanges, exchange, link);
    client->load[which]++;
    if (!network->cut)
        sim_after(w, sim_latency_ms(w), arrive, exchange);
    return exchange;
}

sl_exchange *sl_client_watch(sl_client *client, const sl_request *request, int64_t life_ms,
                             sl_watch_event_cb *on_event, sl_reply_cb *cb, void *userdata)
{
    sl_exchange *watch = sl_client_send(client, SL_LANE_WATCHES, request, cb, userdata);
    watch->on_event = on_event;
    watch->version = strtoull(sl_json_str(request->query, "resourceVersion"), NULL, 10);
    watch->ends_ms = watch->started_ms + life_ms;
    return watch;
}

bool sl_exchange_sent(const sl_exchange *exchange)
{
    return exchange->sent;
}

/* ---- Clients. */

void sim_network_open(world *w)
{
    w->network = SL_NEW(&w->arena, sim_network, 1);
    w->network->world = w;
    TAILQ_INIT(&w->network->exchanges);
}

void sim_network_cut(world *w)
{
    w->network->cut = true;
    sl_exchange *exchange;
    TAILQ_FOREACH (exchange, &w->network->exchanges, link) {
        sim_cancel(w, exchange);
        if (exchange->sent && !exchange->arrived && !exchange->client->problem &&
            is_write(&exchange->request) && sim_chance(w, 50))
            serve(exchange);
    }
}

sl_client *sl_client_new_broken(uv_loop_t *loop, const char *problem)
{
    world *w = loop->data;
    sl_client *client = SL_NEW(&w->arena, sl_client, 1);
    *client = (sl_client){w->network, sl_arena_strdup(&w->arena, problem)};
    return client;
}

sl_client *sl_client_new(uv_loop_t *loop, const sl_kube_config *config)
{
    bool home = sl_equal(config->server, SIM_HOME_SERVER);
    return sl_client_new_broken(loop, home ? NULL : "no route to host");
}

static sl_exchange *first_of(const sl_client *client)
{
    sl_exchange *exchange = TAILQ_FIRST(&client->network->exchanges);
    while (exchange && exchange->client != client)
        exchange = TAILQ_NEXT(exchange, link);
    return exchange;
}

void sl_client_close(sl_client *client)
{
    for (sl_exchange *exchange; (exchange = first_of(client));) {
        exchange->reply = (sl_reply){-ECANCELED, "the connection to the cluster was closed"};
        land(exchange);
    }
}

/* There is no election, so the fence is always open. */
void sl_client_set_fence(sl_client *client, sl_fence_fn *fence, void *userdata)
{
    (void)client, (void)fence, (void)userdata;
}

size_t sl_client_load(const sl_client *client, sl_lane which)
{
    return client->network->cut ? 0 : client->load[which];
}
