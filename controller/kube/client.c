#include "kube/client.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/metrics.h"
#include "base/redact.h"
#include "base/text.h"
#include "io/handle.h"
#include "kube/credentials.h"
#include "kube/lanes.h"
#include "kube/rest.h"
#include "kube/transport.h"

#define REQUEST_TIMEOUT_MS (35 * SL_SECOND) /* a little more than the server allows a write */
#define WATCH_GRACE_MS (10 * SL_SECOND)
#define PULSE_MS (20 * SL_SECOND)
#define PULSE_TIMEOUT_MS (15 * SL_SECOND)
#define MAX_THROTTLED_TRIES 10
#define MAX_RESENDS 3
#define MAX_RETRY_AFTER_MS SL_MINUTE
/* The server allows 100 streams on a connection. */
#define WATCHES_PER_TRANSPORT 90

static const sl_metric requests_total = {
    "sluice_api_requests_total", "Requests to Kubernetes API servers, by method and HTTP status."};
static const sl_metric request_seconds = {"sluice_api_request_duration_seconds",
                                          "Time that requests to Kubernetes API servers took."};

struct sl_exchange {
    sl_lane_item item;
    sl_client *client;
    sl_arena arena;
    sl_rest_request request;
    const char *token; /* the one that was last sent */
    int64_t timeout_ms, started_ms;
    sl_watch_event_cb *on_event;
    sl_reply_cb *cb;
    void *userdata;

    sl_transport *via;     /* NULL for any of its lane */
    sl_transfer *transfer; /* NULL while it is queued */
    bool *cancelled;       /* while on_event runs */
    bool reauthenticated;
    int throttled;
    int resent;      /* after its connection was closed */
    bool idempotent; /* a conflict makes its sender try again, and nothing else */
};

struct sl_client {
    uv_timer_t timer;
    const sl_kube_config *config; /* NULL if it is broken */
    const char *problem;
    const char *base_url;
    struct curl_slist *connect_to;
    sl_credentials *credentials;
    sl_fence_fn *fence;
    void *fence_data;

    /* Writes would starve watches on the same connection, until the server dropped them. */
    sl_transport *requests;
    SL_LIST(sl_transport *) watches;
    uv_timer_t *pulse;
    sl_lanes lanes;
    sl_arena arena;
};

static void on_timer(uv_timer_t *timer);

static void kick(void *userdata)
{
    sl_client *client = userdata;
    sl_timer_in(&client->timer, on_timer, 0);
}

static void land(sl_exchange *exchange)
{
    sl_lanes_landed(&exchange->client->lanes, &exchange->item);
    exchange->transfer = NULL;
    kick(exchange->client);
}

static void unlink_exchange(sl_exchange *exchange)
{
    if (exchange->transfer) {
        sl_transfer_cancel(exchange->transfer);
        land(exchange);
    }
    sl_lanes_leave(&exchange->client->lanes, &exchange->item);
}

void sl_exchange_cancel(sl_exchange *exchange)
{
    if (exchange->cancelled)
        *exchange->cancelled = true;
    unlink_exchange(exchange);
    sl_arena_done(&exchange->arena);
    free(exchange);
}

bool sl_exchange_sent(const sl_exchange *exchange)
{
    return exchange->transfer != NULL;
}

static void finish(sl_exchange *exchange, sl_reply reply)
{
    unlink_exchange(exchange);
    reply.started_ms = exchange->started_ms;
    exchange->cb(&reply, exchange->userdata);
    sl_arena_done(&exchange->arena);
    free(exchange);
}

static long status_of(CURL *curl)
{
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static void on_watch_data(CURL *curl, sl_buf *body, void *userdata)
{
    sl_exchange *exchange = userdata;
    if (status_of(curl) != 200)
        return;

    bool cancelled = false;
    exchange->cancelled = &cancelled;
    size_t used = 0;
    for (const char *end; (end = memchr(body->data + used, '\n', body->length - used));) {
        size_t length = (size_t)(end - body->data) - used;
        json_auto_t *event = sl_json_load_reply(body->data + used, length);
        used += length + 1;
        if (length > 0)
            exchange->on_event(event, exchange->userdata);
        if (cancelled)
            return;
    }
    exchange->cancelled = NULL;
    sl_buf_consume(body, used);
}

/* Whether the exchange should stay at the head of its queue for another try. */
static bool should_repeat(sl_exchange *exchange, CURL *curl, long status)
{
    sl_client *client = exchange->client;
    if (status == 401 && !exchange->reauthenticated) {
        exchange->reauthenticated = true;
        return sl_credentials_expire(client->credentials);
    }

    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    /* An eviction's 429 means that a disruption budget protects the pod, not "slow down". */
    bool throttled = (status == 429 && !strstr(exchange->request.target, "/eviction")) ||
                     (status == 503 && seconds > 0);
    if (!throttled)
        return false;
    int64_t wait_ms = SL_MIN(SL_MAX(seconds, 1), MAX_RETRY_AFTER_MS / SL_SECOND) * SL_SECOND;
    /* A 429 is often about one kind alone: its conversion webhook is down, or events have a rate
     * limit. If the whole server is overloaded, each kind gets a 429 of its own. */
    sl_lanes_pause(&client->lanes, exchange->item.kind, wait_ms);
    return ++exchange->throttled < MAX_THROTTLED_TRIES;
}

static void measure(const sl_exchange *exchange, long status)
{
    const char *method = exchange->on_event ? "WATCH" : exchange->request.method;
    char code[24];
    snprintf(code, sizeof code, "%ld", status);
    sl_metric_count(&requests_total, SL_STRINGS("method", method, "code", code));
    if (!exchange->on_event)
        sl_metric_observe(&request_seconds, SL_STRINGS("method", method),
                          (double)(sl_now_ms() - exchange->started_ms) / SL_SECOND);
}

/* A proxy in front of the server may quote any of these in an error. */
static json_t *credentials_sent(sl_exchange *exchange)
{
    sl_arena *arena = &exchange->arena;
    const sl_kube_config *config = exchange->client->config;
    const char *login =
        sl_empty(config->password)
            ? NULL
            : sl_arena_format(arena, "%s:%s", sl_or(config->username, ""), config->password);
    return sl_arena_pack(arena, "[s*, s*, s*, s*]", exchange->token, config->password, login,
                         sl_url_password(arena, config->proxy));
}

static void on_done(CURL *curl, int code, const char *why, const sl_buf *body, void *userdata)
{
    sl_exchange *exchange = userdata;
    sl_client *client = exchange->client;
    sl_arena *arena = &exchange->arena;
    const sl_kube_config *config = client->config;
    long status = code == 0 ? status_of(curl) : 0;
    land(exchange);
    measure(exchange, status);

    /* If one connection has timed out, the watches' connections are probably dead too. */
    if (code == -ETIMEDOUT && !exchange->on_event) {
        SL_EACH (transport, client->watches)
            sl_transport_reset(*transport);
    }
    bool streaming = exchange->on_event && status_of(curl) == 200;
    if (code == -ECONNRESET && !streaming && exchange->resent < MAX_RESENDS) {
        exchange->resent++;
        return;
    }
    if (should_repeat(exchange, curl, status))
        return;

    if (status / 100 != 2)
        exchange->request.secrets = credentials_sent(exchange);
    sl_reply reply = {code == -ECONNRESET ? -EIO : code};
    if (code < 0)
        reply.error = sl_arena_format(
            arena, "cannot reach the API server %s: %s; check %s", config->server,
            sl_redact_message(arena, why, exchange->request.secrets), config->origin);
    else if (status == 401)
        reply = (sl_reply){-EACCES, sl_arena_format(arena,
                                                    "the API server %s answers Unauthorized: "
                                                    "check the credentials in %s",
                                                    config->server, config->origin)};
    else if (!exchange->on_event || status != 200)
        reply = sl_rest_decode(arena, &exchange->request, status, body);
    reply.unauthenticated = status == 401;
    /* The write's first sending may be what it conflicts with, so its outcome is not known. */
    if (exchange->resent && exchange->request.changes && !exchange->idempotent &&
        (reply.code == -ESTALE || reply.code == -EEXIST))
        reply.code = -EIO;
    finish(exchange, reply);
}

static struct curl_slist *add_header(struct curl_slist *list, const char *start, const char *value)
{
    if (sl_empty(value))
        return list;
    SL_AUTO_FREE char *line = sl_format("%s%.*s", start, (int)strcspn(value, "\r\n"), value);
    return curl_slist_append(list, line);
}

static CURL *curl_for(const sl_exchange *exchange, const sl_tls *tls)
{
    const sl_client *client = exchange->client;
    const sl_kube_config *config = client->config;
    SL_AUTO_FREE char *url = sl_format("%s%s", client->base_url, exchange->request.target);

    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, client->connect_to);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "sluice/" SLUICE_VERSION);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, exchange->request.method);
    if (exchange->request.body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, exchange->request.body);
    if (exchange->item.lane == SL_LANE_LISTS)
        curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    if (!sl_empty(config->proxy))
        curl_easy_setopt(curl, CURLOPT_PROXY, config->proxy);
    if (!sl_empty(config->username)) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, config->username);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, config->password);
    }
    sl_tls_apply(tls, curl);
    return curl;
}

static sl_transport *transport_for(const sl_exchange *exchange)
{
    sl_client *client = exchange->client;
    if (exchange->via)
        return exchange->via;
    if (exchange->item.lane != SL_LANE_WATCHES)
        return client->requests;
    SL_EACH (transport, client->watches)
        if (sl_transport_load(*transport) < WATCHES_PER_TRANSPORT)
            return *transport;
    return *SL_PUSH(&client->arena, client->watches) = sl_transport_new(client->timer.loop);
}

/* Sends or fails the exchange. Returns false if it must wait for credentials. */
static bool launch(sl_lane_item *item)
{
    static const sl_transfer_handler whole = {.done = on_done}, streamed = {on_watch_data, on_done};
    sl_exchange *exchange = (sl_exchange *)item;
    sl_client *client = exchange->client;
    const char *token = NULL;
    sl_tls tls = {0};
    sl_error err;

    int r = client->config ? sl_credentials_get(client->credentials, &token, &tls, &err)
                           : sl_error_set(&err, -EINVAL, "%s", client->problem);
    if (r == -EINPROGRESS)
        return false;
    if (r == 0 && exchange->request.changes && client->fence && !client->fence(client->fence_data))
        r = sl_error_set(&err, -ECANCELED, "this replica is not the leader");
    exchange->started_ms = sl_now_ms();
    if (r < 0) {
        finish(exchange, (sl_reply){r, err.text, .unauthenticated = r == -EACCES});
        return true;
    }

    exchange->token = sl_arena_strdup(&exchange->arena, token);
    struct curl_slist *headers = add_header(NULL, "Accept: ", exchange->request.accept);
    headers = add_header(headers, "Content-Type: ", exchange->request.content_type);
    headers = add_header(headers, "Authorization: Bearer ", token);
    sl_lanes_sent(&client->lanes, item);
    exchange->transfer =
        sl_transfer_start(transport_for(exchange), curl_for(exchange, &tls), headers,
                          exchange->timeout_ms, exchange->on_event ? &streamed : &whole, exchange);
    return true;
}

static void on_timer(uv_timer_t *timer)
{
    sl_client *client = timer->data;
    int64_t again_ms = sl_lanes_fill(&client->lanes, launch);
    if (again_ms != INT64_MAX && !uv_is_active((uv_handle_t *)timer))
        sl_timer_in(timer, on_timer, again_ms);
}

sl_exchange *sl_client_send(sl_client *client, sl_lane which, const sl_request *request,
                            sl_reply_cb *cb, void *userdata)
{
    sl_exchange *exchange = sl_alloc(sizeof *exchange);
    *exchange = (sl_exchange){
        {which}, client, .timeout_ms = REQUEST_TIMEOUT_MS, .cb = cb, .userdata = userdata};
    exchange->request = sl_rest_encode(&exchange->arena, request);
    exchange->idempotent = request->verb == SL_APPLY || request->verb == SL_DELETE;
    const sl_kind *kind = request->ref.kind;
    exchange->item.kind =
        kind ? sl_arena_format(&exchange->arena, "%s/%s", kind->api_version, kind->plural)
             : sl_arena_strdup(&exchange->arena, request->path);
    sl_lanes_join(&client->lanes, &exchange->item);
    kick(client);
    return exchange;
}

sl_exchange *sl_client_watch(sl_client *client, const sl_request *request, int64_t life_ms,
                             sl_watch_event_cb *on_event, sl_reply_cb *cb, void *userdata)
{
    sl_exchange *exchange = sl_client_send(client, SL_LANE_WATCHES, request, cb, userdata);
    exchange->on_event = on_event;
    exchange->timeout_ms = life_ms + WATCH_GRACE_MS;
    return exchange;
}

static void ignore_reply(const sl_reply *reply, void *userdata)
{
    (void)reply, (void)userdata;
}

/* A connection with idle watches looks the same as a dead one, and a proxy answers TCP keep-alives
 * for a server that is gone. So each connection gets a request. Any answer will do, and a timeout
 * resets the connection. /livez is exempt from the server's fair queueing. */
static void take_pulse(uv_timer_t *timer)
{
    sl_client *client = timer->data;
    SL_EACH (transport, client->watches) {
        if (sl_transport_load(*transport) == 0)
            continue;
        sl_exchange *exchange = sl_client_send(
            client, SL_LANE_WATCHES, &(sl_request){SL_GET, .path = "/livez"}, ignore_reply, NULL);
        exchange->via = *transport;
        exchange->timeout_ms = PULSE_TIMEOUT_MS;
    }
}

static sl_client *client_new(uv_loop_t *loop)
{
    sl_client *client = sl_alloc(sizeof *client);
    sl_timer_init(loop, &client->timer, client);
    client->pulse = sl_alloc(sizeof *client->pulse);
    sl_timer_init(loop, client->pulse, client);
    uv_timer_start(client->pulse, take_pulse, PULSE_MS, PULSE_MS);
    client->requests = sl_transport_new(loop);
    sl_lanes_init(&client->lanes);
    return client;
}

/* curl checks a certificate against the URL's host. So the URL gets the expected name, and
 * CONNECT_TO the real address. */
static void expect_server_name(sl_client *client)
{
    const sl_kube_config *config = client->config;
    SL_AUTO_FREE char *origin = sl_url_origin(config->server);
    const char *address = sl_skip_prefix(origin, "https://");
    if (!address)
        return;
    const char *path = strchrnul(config->server + strlen("https://"), '/');
    client->base_url = sl_arena_format(&client->arena, "https://%s%s", config->server_name, path);
    client->connect_to = curl_slist_append(NULL, sl_arena_format(&client->arena, "::%s", address));
}

sl_client *sl_client_new(uv_loop_t *loop, const sl_kube_config *config)
{
    sl_client *client = client_new(loop);
    client->config = config;
    client->base_url = config->server;
    client->credentials = sl_credentials_new(loop, config, kick, client);
    if (!sl_empty(config->server_name))
        expect_server_name(client);
    return client;
}

sl_client *sl_client_new_broken(uv_loop_t *loop, const char *problem)
{
    sl_client *client = client_new(loop);
    client->problem = sl_arena_strdup(&client->arena, problem);
    return client;
}

void sl_client_close(sl_client *client)
{
    for (sl_lane_item *next; (next = sl_lanes_first(&client->lanes));)
        finish((sl_exchange *)next,
               (sl_reply){-ECANCELED, "the connection to the cluster was closed"});
    SL_EACH (transport, client->watches)
        sl_transport_close(*transport);
    sl_transport_close(client->requests);
    if (client->credentials)
        sl_credentials_close(client->credentials);
    sl_lanes_done(&client->lanes);
    curl_slist_free_all(client->connect_to);
    sl_arena_done(&client->arena);
    sl_handle_free(client->pulse);
    sl_handle_free(&client->timer);
}

void sl_client_set_fence(sl_client *client, sl_fence_fn *fence, void *userdata)
{
    client->fence = fence;
    client->fence_data = userdata;
}

size_t sl_client_load(const sl_client *client, sl_lane which)
{
    return client->lanes.queues[which].load;
}
