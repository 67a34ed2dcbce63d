/* An instance that is called over gRPC: a process that we start, or a sidecar. */

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/redact.h"
#include "base/text.h"
#include "io/handle.h"
#include "plugin/handshake.h"
#include "plugin/instance_type.h"

#define PROBE_MS (5 * SL_SECOND)
/* A crash shows first as a closed socket. Wait this long for the exit status, which explains it. */
#define EXIT_WAIT_MS 500
/* A server may give up on a call a moment before we do. */
#define DEADLINE_SLACK_MS 20

typedef struct grpc_exchange {
    sl_instance_exchange base;
    int64_t sent_ms;
    sl_rpc_call *call; /* NULL while it waits to learn whether the process has exited */
    char *unavailable; /* the call's error, if the process turns out not to have exited */
} grpc_exchange;

/* Its timer is for one thing at a time: the handshake, InitPlugin's answer, or an exit. */
typedef struct grpc_instance {
    sl_instance base;
    const char *target;
    sl_launch *launch; /* NULL for a sidecar */
    sl_channel *channel;
    sl_rpc_call *probe;

    int init_code;
    sl_error init_error;
} grpc_instance;

static void on_probe_result(const sl_rpc_result *result, void *userdata)
{
    grpc_instance *self = userdata;
    self->probe = NULL;
    if (result->status == GRPC_STATUS_DEADLINE_EXCEEDED)
        sl_instance_go_down(&self->base, SIGKILL, -ETIMEDOUT,
                            "it is stuck: it missed a deadline, and did not answer a health probe");
    else if (result->status == GRPC_STATUS_UNAVAILABLE && !sl_channel_connected(self->channel))
        sl_instance_go_down(&self->base, SIGKILL, -EPIPE, "it has closed its socket");
}

static void probe(grpc_instance *self)
{
    if (self->base.ready && !self->base.retired && !self->probe)
        self->probe =
            sl_rpc_start(self->base.host->rpc, self->channel, "/grpc.health.v1.Health/Check",
                         &(sl_buf){0}, PROBE_MS, on_probe_result, self);
}

static void on_exit_wait_over(uv_timer_t *timer)
{
    grpc_instance *self = timer->data;
    for (sl_instance_exchange *each = LIST_FIRST(&self->base.exchanges), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        const char *unavailable = ((grpc_exchange *)each)->unavailable;
        if (unavailable)
            sl_exchange_finish(each, (sl_reply){-ECONNRESET, unavailable});
    }
    probe(self);
    sl_instance_stop_if_drained(&self->base);
}

static int explain_status(const grpc_exchange *exchange, const sl_rpc_result *result, sl_error *err)
{
    const grpc_instance *self = (grpc_instance *)exchange->base.instance;
    const char *method = exchange->base.options.method->name;
    int64_t timeout_ms = exchange->base.options.timeout_ms;
    if (sl_monotonic_ms() - exchange->sent_ms >= timeout_ms - DEADLINE_SLACK_MS)
        return sl_error_set(err, -ETIMEDOUT, "%s timed out: no reply within its deadline of %s",
                            method, sl_duration_format(timeout_ms).text);
    if (result->status == GRPC_STATUS_UNAVAILABLE && !sl_channel_connected(self->channel))
        return sl_error_set(err, -ECONNRESET, "%s %s",
                            self->base.ready ? "lost the connection to" : "cannot connect to",
                            self->target);
    if (result->status == GRPC_STATUS_RESOURCE_EXHAUSTED &&
        sl_skip_prefix(result->details, "Received message larger than max"))
        return sl_error_set(err, -E2BIG, "the request or the reply of %s is larger than %zu MiB",
                            method, SL_RPC_MAX_REPLY_BYTES / SL_MIB);
    if (result->status == GRPC_STATUS_UNIMPLEMENTED)
        return sl_error_set(err, -ENOSYS, "it does not implement %s", method);

    SL_AUTO_ARENA arena = {0};
    const char *details = sl_redact_message(&arena, result->details, exchange->base.secret_forms);
    return sl_error_set(err, -EIO, "%s failed with %s: %s", method,
                        sl_rpc_status_name(result->status),
                        sl_redact(&arena, details, self->base.secret_forms));
}

static int read_result(const grpc_exchange *exchange, const sl_rpc_result *result, json_t **ret,
                       sl_error *err)
{
    if (result->status == GRPC_STATUS_UNIMPLEMENTED && exchange->base.options.method->optional) {
        sl_exchange_note_unserved(&exchange->base);
        return sl_exchange_read_reply(&exchange->base, &(sl_buf){0}, ret, err);
    }
    if (result->status != GRPC_STATUS_OK)
        return explain_status(exchange, result, err);
    return sl_exchange_read_reply(&exchange->base, &result->reply, ret, err);
}

static void on_result(const sl_rpc_result *result, void *userdata)
{
    grpc_exchange *exchange = userdata;
    grpc_instance *self = (grpc_instance *)exchange->base.instance;
    exchange->call = NULL;

    json_auto_t *body = NULL;
    sl_error why;
    int r = read_result(exchange, result, &body, &why);
    if (result->status == GRPC_STATUS_UNAVAILABLE) {
        exchange->unavailable = sl_strdup(why.text);
        if (!uv_is_active((uv_handle_t *)&self->base.timer))
            sl_timer_in(&self->base.timer, on_exit_wait_over, self->launch ? EXIT_WAIT_MS : 0);
        return;
    }
    sl_exchange_finish(&exchange->base, (sl_reply){r, r < 0 ? why.text : NULL, body});
    if (r == -ETIMEDOUT)
        probe(self);
    sl_instance_stop_if_drained(&self->base);
}

static void send_call(sl_instance_exchange *base, json_t *request, const sl_buf *bytes)
{
    (void)request;
    grpc_exchange *exchange = (grpc_exchange *)base;
    grpc_instance *self = (grpc_instance *)base->instance;
    SL_AUTO_FREE char *path = sl_format("/sluice.plugin.v1.%s", base->options.method->name);
    sl_launch_set_busy(self->launch, true);
    exchange->sent_ms = sl_monotonic_ms();
    exchange->call = sl_rpc_start(self->base.host->rpc, self->channel, path, bytes,
                                  base->options.timeout_ms, on_result, exchange);
}

static void drop_call(sl_instance_exchange *base)
{
    grpc_exchange *exchange = (grpc_exchange *)base;
    grpc_instance *self = (grpc_instance *)base->instance;
    sl_launch_set_busy(self->launch, !LIST_EMPTY(&self->base.exchanges));
    sl_rpc_cancel(exchange->call);
    free(exchange->unavailable);
}

static void on_init_verdict(uv_timer_t *timer)
{
    grpc_instance *self = timer->data;
    if (self->init_code < 0)
        sl_instance_go_down(&self->base, SIGTERM, self->init_code, self->init_error.text);
    else
        sl_instance_set_ready(&self->base);
}

static void on_init_reply(const sl_reply *reply, void *userdata)
{
    grpc_instance *self = userdata;
    self->init_code = reply->code;
    self->base.about = json_incref(reply->body);
    sl_error_format(&self->init_error, "%s", sl_or(reply->error, ""));
    sl_timer_in(&self->base.timer, on_init_verdict, 0);
}

static void on_listening(const char *target, void *userdata)
{
    grpc_instance *self = userdata;
    sl_instance *instance = &self->base;
    uv_timer_stop(&instance->timer);
    sl_host_rpc(instance->host);
    instance->announced = true;
    self->target = sl_arena_strdup(&instance->arena, target);
    self->channel = sl_channel_new(target);

    json_auto_t *request = json_pack("{s:o, s:s}", "name", sl_json_text(instance->name),
                                     "controller_version", SLUICE_VERSION);
    sl_instance_request init = {sl_method_find(SL_INIT_PLUGIN), request,
                                .timeout_ms = instance->options.start_ms, .on_reply = on_init_reply,
                                .userdata = self};
    sl_instance_call(instance, &init, &(sl_instance_exchange *){NULL}, NULL);
}

static void on_launch_failed(int code, const char *why, void *userdata)
{
    sl_instance_go_down(userdata, SIGTERM, code, why);
}

static void on_no_handshake(uv_timer_t *timer)
{
    sl_instance *instance = timer->data;
    SL_AUTO_FREE char *why =
        sl_format("no handshake within %s: a plugin must print \"1|1|unix|SOCKET|grpc\" and a line "
                  "break on its standard output, and flush it",
                  sl_duration_format(instance->options.start_ms).text);
    sl_instance_go_down(instance, SIGKILL, -ETIMEDOUT, why);
}

static void start(sl_instance *instance, const sl_instance_options *options)
{
    static const sl_launch_events events = {on_listening, on_launch_failed};
    grpc_instance *self = (grpc_instance *)instance;
    if (options->socket) {
        on_listening(sl_socket_target(&instance->arena, options->socket), self);
        return;
    }
    self->launch =
        sl_launch_start(instance->host, &options->program, instance->secret_forms, &events, self);
    uv_update_time(instance->host->loop);
    sl_timer_in(&instance->timer, on_no_handshake, options->start_ms);
}

static void stop(sl_instance *instance, int signal_number)
{
    grpc_instance *self = (grpc_instance *)instance;
    sl_rpc_cancel(self->probe);
    sl_channel_free(self->channel);
    sl_launch_stop(self->launch, signal_number);
}

static bool is_current(const sl_instance *instance)
{
    const grpc_instance *self = (const grpc_instance *)instance;
    return self->launch || sl_channel_connected(self->channel);
}

static pid_t process_id(const sl_instance *instance)
{
    const grpc_instance *self = (const grpc_instance *)instance;
    return self->launch ? sl_launch_pid(self->launch) : 0;
}

const sl_instance_type sl_grpc_instance = {
    sizeof(grpc_instance),
    sizeof(grpc_exchange),
    start,
    send_call,
    drop_call,
    stop,
    is_current,
    process_id,
};
