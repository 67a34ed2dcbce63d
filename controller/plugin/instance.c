#include "plugin/instance.h"

#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/redact.h"
#include "base/text.h"
#include "io/handle.h"
#include "plugin/handshake.h"
#include "plugin/message.h"

#define PROBE_MS (5 * SL_SECOND)
/* A crash shows first as a closed socket. Wait this long for the exit status, which explains it. */
#define EXIT_WAIT_MS 500
/* A server may give up on a call a moment before we do. */
#define DEADLINE_SLACK_MS 20

struct sl_instance_exchange {
    sl_instance *instance;
    LIST_ENTRY(sl_instance_exchange) link;
    sl_instance_request options; /* without the request and the secrets */
    json_t *secret_forms;
    int64_t sent_ms;
    sl_rpc_call *call; /* NULL while it waits to learn whether the process has exited */
    char *unavailable; /* the call's error, if the process turns out not to have exited */
};

struct sl_instance {
    sl_host *host;
    sl_instance_options options; /* without the program and the socket */
    char *name, *target;
    json_t *secret_forms; /* from all calls: the plugin can print a secret at any time */

    sl_launch *launch; /* NULL for a sidecar */
    sl_channel *channel;
    LIST_HEAD(, sl_instance_exchange) exchanges;
    sl_rpc_call *probe;
    uv_timer_t timer; /* for one thing at a time: the handshake, InitPlugin's answer, or an exit */
    bool ready, retired;

    int init_code;
    sl_error init_error;
    json_t *about;
};

static void exchange_free(sl_instance_exchange *exchange)
{
    LIST_REMOVE(exchange, link);
    sl_rpc_cancel(exchange->call);
    json_decref(exchange->secret_forms);
    free(exchange->unavailable);
    free(exchange);
}

static void exchange_finish(sl_instance_exchange *exchange, sl_reply reply)
{
    exchange->options.on_reply(&reply, exchange->options.userdata);
    exchange_free(exchange);
}

static void on_closed(uv_handle_t *timer)
{
    sl_instance *instance = timer->data;
    json_decref(instance->secret_forms);
    json_decref(instance->about);
    free(instance->name);
    free(instance->target);
    free(instance);
}

static void instance_free(sl_instance *instance, int signal_number)
{
    sl_rpc_cancel(instance->probe);
    sl_channel_free(instance->channel);
    sl_launch_stop(instance->launch, signal_number);
    uv_close((uv_handle_t *)&instance->timer, on_closed);
}

static void go_down(sl_instance *instance, int signal_number, int code, const char *why)
{
    while (!LIST_EMPTY(&instance->exchanges))
        exchange_finish(LIST_FIRST(&instance->exchanges), (sl_reply){code, why});
    if (!instance->retired)
        instance->options.on_down(code, why, instance->options.userdata);
    instance_free(instance, signal_number);
}

static void stop_if_drained(sl_instance *instance)
{
    if (instance->retired && LIST_EMPTY(&instance->exchanges))
        instance_free(instance, SIGTERM);
}

static void on_probe_result(const sl_rpc_result *result, void *userdata)
{
    sl_instance *instance = userdata;
    instance->probe = NULL;
    if (result->status == GRPC_STATUS_DEADLINE_EXCEEDED)
        go_down(instance, SIGKILL, -ETIMEDOUT,
                "it is stuck: it missed a deadline, and did not answer a health probe");
    else if (result->status == GRPC_STATUS_UNAVAILABLE && !sl_channel_connected(instance->channel))
        go_down(instance, SIGKILL, -EPIPE, "it has closed its socket");
}

static void probe(sl_instance *instance)
{
    if (instance->ready && !instance->retired && !instance->probe)
        instance->probe =
            sl_rpc_start(instance->host->rpc, instance->channel, "/grpc.health.v1.Health/Check",
                         &(sl_buf){0}, PROBE_MS, on_probe_result, instance);
}

static void on_exit_wait_over(uv_timer_t *timer)
{
    sl_instance *instance = timer->data;
    for (sl_instance_exchange *each = LIST_FIRST(&instance->exchanges), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (each->unavailable)
            exchange_finish(each, (sl_reply){-ECONNRESET, each->unavailable});
    }
    probe(instance);
    stop_if_drained(instance);
}

static int explain_status(const sl_instance_exchange *exchange, const sl_rpc_result *result,
                          sl_error *err)
{
    const sl_instance *instance = exchange->instance;
    const char *method = exchange->options.method->name;
    int64_t timeout_ms = exchange->options.timeout_ms;
    if (sl_monotonic_ms() - exchange->sent_ms >= timeout_ms - DEADLINE_SLACK_MS)
        return sl_error_set(err, -ETIMEDOUT, "%s timed out: no reply within its deadline of %s",
                            method, sl_duration_format(timeout_ms).text);
    if (result->status == GRPC_STATUS_UNAVAILABLE && !sl_channel_connected(instance->channel))
        return sl_error_set(err, -ECONNRESET, "%s %s",
                            instance->ready ? "lost the connection to" : "cannot connect to",
                            instance->target);
    if (result->status == GRPC_STATUS_RESOURCE_EXHAUSTED &&
        sl_skip_prefix(result->details, "Received message larger than max"))
        return sl_error_set(err, -E2BIG, "the request or the reply of %s is larger than %zu MiB",
                            method, SL_RPC_MAX_REPLY_BYTES / SL_MIB);
    if (result->status == GRPC_STATUS_UNIMPLEMENTED)
        return sl_error_set(err, -ENOSYS, "it does not implement %s", method);

    SL_AUTO_ARENA arena = {0};
    const char *details = sl_redact_message(&arena, result->details, exchange->secret_forms);
    return sl_error_set(err, -EIO, "%s failed with %s: %s", method,
                        sl_rpc_status_name(result->status),
                        sl_redact(&arena, details, instance->secret_forms));
}

static int read_result(const sl_instance_exchange *exchange, const sl_rpc_result *result,
                       json_t **ret, sl_error *err)
{
    const sl_method *method = exchange->options.method;
    sl_reply_secrets secrets = {exchange->secret_forms, exchange->instance->secret_forms};
    if (result->status == GRPC_STATUS_UNIMPLEMENTED && method->optional)
        return sl_method_read_reply(method, &(sl_buf){0}, secrets, ret, err);
    if (result->status != GRPC_STATUS_OK)
        return explain_status(exchange, result, err);
    return sl_method_read_reply(method, &result->reply, secrets, ret, err);
}

static void on_result(const sl_rpc_result *result, void *userdata)
{
    sl_instance_exchange *exchange = userdata;
    sl_instance *instance = exchange->instance;
    exchange->call = NULL;

    json_auto_t *body = NULL;
    sl_error why;
    int r = read_result(exchange, result, &body, &why);
    if (result->status == GRPC_STATUS_UNAVAILABLE) {
        exchange->unavailable = sl_strdup(why.text);
        if (!uv_is_active((uv_handle_t *)&instance->timer))
            sl_timer_in(&instance->timer, on_exit_wait_over, instance->launch ? EXIT_WAIT_MS : 0);
        return;
    }
    exchange_finish(exchange, (sl_reply){r, r < 0 ? why.text : NULL, body});
    if (r == -ETIMEDOUT)
        probe(instance);
    stop_if_drained(instance);
}

int sl_instance_call(sl_instance *instance, const sl_instance_request *options,
                     sl_instance_exchange **ret, sl_error *err)
{
    const sl_method *method = options->method;
    SL_AUTO_BUF bytes = {0};
    int r = sl_message_encode(method->request, options->request, &bytes, err);
    if (r < 0)
        return sl_error_wrap(err, r, "invalid request for %s", method->name);

    sl_instance_exchange *exchange = sl_alloc(sizeof *exchange);
    *exchange = (sl_instance_exchange){instance, .options = *options, .secret_forms = json_array(),
                                       .sent_ms = sl_monotonic_ms()};
    sl_redact_learn(exchange->secret_forms, options->secrets);
    sl_redact_learn_url_parts(instance->secret_forms, options->secrets);
    sl_redact_learn(instance->secret_forms, options->secrets);
    LIST_INSERT_HEAD(&instance->exchanges, exchange, link);

    SL_AUTO_FREE char *path = sl_format("/sluice.plugin.v1.%s", method->name);
    exchange->call = sl_rpc_start(instance->host->rpc, instance->channel, path, &bytes,
                                  options->timeout_ms, on_result, exchange);
    *ret = exchange;
    return 0;
}

void sl_instance_cancel(sl_instance_exchange *exchange)
{
    if (!exchange)
        return;
    sl_instance *instance = exchange->instance;
    exchange_free(exchange);
    stop_if_drained(instance);
}

static void on_init_verdict(uv_timer_t *timer)
{
    sl_instance *instance = timer->data;
    if (instance->init_code < 0) {
        go_down(instance, SIGTERM, instance->init_code, instance->init_error.text);
        return;
    }
    instance->ready = true;
    instance->options.on_ready(instance->about, instance->options.userdata);
}

static void on_init_reply(const sl_reply *reply, void *userdata)
{
    sl_instance *instance = userdata;
    instance->init_code = reply->code;
    instance->about = json_incref(reply->body);
    sl_error_format(&instance->init_error, "%s", sl_or(reply->error, ""));
    sl_timer_in(&instance->timer, on_init_verdict, 0);
}

static void on_listening(const char *target, void *userdata)
{
    sl_instance *instance = userdata;
    uv_timer_stop(&instance->timer);
    sl_host_rpc(instance->host);
    instance->target = sl_strdup(target);
    instance->channel = sl_channel_new(target);

    json_auto_t *request = json_pack("{s:o, s:s}", "name", sl_json_text(instance->name),
                                     "controller_version", SLUICE_VERSION);
    sl_instance_request init = {sl_method_find(SL_INIT_PLUGIN), request,
                                .timeout_ms = instance->options.start_ms, .on_reply = on_init_reply,
                                .userdata = instance};
    sl_instance_call(instance, &init, &(sl_instance_exchange *){NULL}, NULL);
}

static void on_launch_failed(int code, const char *why, void *userdata)
{
    go_down(userdata, SIGTERM, code, why);
}

static void on_no_handshake(uv_timer_t *timer)
{
    sl_instance *instance = timer->data;
    SL_AUTO_FREE char *why =
        sl_format("no handshake within %s: a plugin must print \"1|1|unix|SOCKET|grpc\" and a line "
                  "break on its standard output, and flush it",
                  sl_duration_format(instance->options.start_ms).text);
    go_down(instance, SIGKILL, -ETIMEDOUT, why);
}

sl_instance *sl_instance_start(sl_host *host, const sl_instance_options *options)
{
    static const sl_launch_events events = {on_listening, on_launch_failed};
    sl_instance *instance = sl_alloc(sizeof *instance);
    *instance = (sl_instance){host, *options, .name = sl_strdup(options->program.name),
                              .secret_forms = json_array()};
    sl_timer_init(host->loop, &instance->timer, instance);

    if (options->socket) {
        SL_AUTO_ARENA arena = {0};
        on_listening(sl_socket_target(&arena, options->socket), instance);
        return instance;
    }
    instance->launch =
        sl_launch_start(host, &options->program, instance->secret_forms, &events, instance);
    uv_update_time(host->loop);
    sl_timer_in(&instance->timer, on_no_handshake, options->start_ms);
    return instance;
}

void sl_instance_retire(sl_instance *instance)
{
    if (!instance)
        return;
    instance->retired = true;
    if (!instance->ready && !LIST_EMPTY(&instance->exchanges))
        exchange_free(LIST_FIRST(&instance->exchanges)); /* InitPlugin */
    stop_if_drained(instance);
}

bool sl_instance_announced(const sl_instance *instance)
{
    return instance->channel;
}

bool sl_instance_current(const sl_instance *instance)
{
    return instance->launch || sl_channel_connected(instance->channel);
}

json_t *sl_instance_info(const sl_instance *instance)
{
    return instance->about;
}

pid_t sl_instance_pid(const sl_instance *instance)
{
    return instance->launch ? sl_launch_pid(instance->launch) : 0;
}
