#include "plugin/instance.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/redact.h"
#include "base/text.h"
#include "io/handle.h"
#include "plugin/env_from.h"
#include "plugin/instance_type.h"
#include "plugin/message.h"
#include "plugin/state.h"

static void exchange_free(sl_instance_exchange *exchange)
{
    LIST_REMOVE(exchange, link);
    exchange->instance->used_ms = sl_monotonic_ms();
    exchange->instance->type->drop(exchange);
    json_decref(exchange->secrets);
    json_decref(exchange->secret_forms);
    free(exchange);
}

void sl_exchange_finish(sl_instance_exchange *exchange, sl_reply reply)
{
    exchange->options.on_reply(&reply, exchange->options.userdata);
    exchange_free(exchange);
}

int sl_exchange_read_reply(const sl_instance_exchange *exchange, const sl_buf *bytes, json_t **ret,
                           sl_error *err)
{
    sl_reply_secrets secrets = {exchange->secret_forms,
                                exchange->instance->secret_forms,
                                {exchange->secrets, exchange->instance->env_variables}};
    return sl_method_read_reply(exchange->options.method, bytes, secrets, ret, err);
}

static void on_closed(uv_handle_t *timer)
{
    sl_instance *instance = timer->data;
    json_decref(instance->secret_forms);
    json_decref(instance->about);
    sl_arena_done(&instance->arena);
    free(instance);
}

static void instance_free(sl_instance *instance, int signal_number)
{
    instance->type->stop(instance, signal_number);
    if (--instance->host->instances == 0)
        sl_janitor_unref(SL_TAKE(instance->host->janitor));
    uv_close((uv_handle_t *)&instance->timer, on_closed);
}

void sl_instance_set_ready(sl_instance *instance)
{
    instance->ready = true;
    instance->options.on_ready(instance->about, instance->options.userdata);
}

void sl_instance_go_down(sl_instance *instance, int signal_number, int code, const char *why)
{
    while (!LIST_EMPTY(&instance->exchanges))
        sl_exchange_finish(LIST_FIRST(&instance->exchanges), (sl_reply){code, why});
    if (!instance->retired)
        instance->options.on_down(code, why, instance->options.userdata);
    instance_free(instance, signal_number);
}

void sl_instance_stop_if_drained(sl_instance *instance)
{
    if (instance->retired && LIST_EMPTY(&instance->exchanges))
        instance_free(instance, SIGTERM);
}

int sl_instance_call(sl_instance *instance, const sl_instance_request *given,
                     sl_instance_exchange **ret, sl_error *err)
{
    /* The Secrets of envFrom are those that this process has, whatever the entry names by now. */
    json_auto_t *secrets = given->secrets ? json_deep_copy(given->secrets) : json_array();
    json_array_extend(secrets, instance->env_secrets);

    const sl_method *method = given->method;
    SL_AUTO_BUF bytes = {0};
    SL_AUTO_ARENA arena = {0};
    json_t *request = NULL;
    int r = sl_plugin_state_restore(&arena, given->request,
                                    (sl_mask_secrets){given->secrets, instance->env_variables},
                                    &request, err);
    if (r < 0)
        return r;
    r = sl_message_encode(method->request, request, &bytes, err);
    if (r < 0)
        return sl_error_wrap(err, r, "invalid request for %s", method->name);

    sl_instance_exchange *exchange = sl_alloc(instance->type->exchange_size);
    *exchange = (sl_instance_exchange){instance, .options = *given, .secret_forms = json_array()};
    exchange->secrets = json_deep_copy(given->secrets);
    sl_redact_learn(exchange->secret_forms, secrets);
    sl_redact_learn_url_parts(instance->secret_forms, secrets);
    sl_redact_learn(instance->secret_forms, secrets);
    LIST_INSERT_HEAD(&instance->exchanges, exchange, link);
    instance->type->send(exchange, request, &bytes);
    *ret = exchange;
    return 0;
}

void sl_instance_cancel(sl_instance_exchange *exchange)
{
    if (!exchange)
        return;
    sl_instance *instance = exchange->instance;
    exchange_free(exchange);
    sl_instance_stop_if_drained(instance);
}

sl_instance *sl_instance_start(sl_host *host, const sl_instance_options *options)
{
    const sl_instance_type *type = options->script ? &sl_script_instance : &sl_grpc_instance;
    sl_instance *instance = sl_alloc(type->instance_size);
    *instance = (sl_instance){type, host, *options, .secret_forms = json_array()};
    instance->name = sl_arena_strdup(&instance->arena, options->program.name);
    instance->env_secrets = sl_env_from_secrets(&instance->arena, options->program.entry);
    instance->env_variables = sl_env_from_variables(&instance->arena, options->program.entry);
    sl_timer_init(host->loop, &instance->timer, instance);
    host->instances++;
    type->start(instance, options);
    return instance;
}

void sl_instance_retire(sl_instance *instance)
{
    if (!instance)
        return;
    instance->retired = true;
    if (!instance->ready && !LIST_EMPTY(&instance->exchanges))
        exchange_free(LIST_FIRST(&instance->exchanges)); /* InitPlugin */
    sl_instance_stop_if_drained(instance);
}

bool sl_instance_announced(const sl_instance *instance)
{
    return instance->announced;
}

bool sl_instance_current(const sl_instance *instance)
{
    return instance->type->current(instance);
}

int64_t sl_instance_idle_ms(const sl_instance *instance)
{
    return LIST_EMPTY(&instance->exchanges) ? sl_monotonic_ms() - instance->used_ms : 0;
}

json_t *sl_instance_about(const sl_instance *instance)
{
    return instance->about;
}

bool sl_instance_lacks(const sl_instance *instance, const sl_method *method)
{
    return sl_contains(instance->unserved, method->name);
}

void sl_exchange_note_unserved(const sl_instance_exchange *exchange)
{
    sl_instance *instance = exchange->instance;
    if (!sl_instance_lacks(instance, exchange->options.method))
        *SL_PUSH(&instance->arena, instance->unserved) = exchange->options.method->name;
}

pid_t sl_instance_pid(const sl_instance *instance)
{
    return instance->type->pid(instance);
}
