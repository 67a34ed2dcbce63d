#include "sluice/testing.h"

#include <stdio.h>
#include <stdlib.h>

#include "call.h"

#define DEFAULT_TIME_LEFT_MS 30000

/* One call of a handler. The reply comes first, so that its address is the trial's. */
typedef struct trial {
    sluice_test_reply reply;
    sluice_plugin plugin;
    sluice_call call;
    json_t *request;
    json_t *owned;
} trial;

_Noreturn static void give_up(const char *why)
{
    (void)fprintf(stderr, "sluice/testing.h: cannot read the request: %s\n", why);
    abort();
}

static void unpack(json_t *object, size_t flags, const char *format, ...)
{
    json_error_t error;
    va_list args;
    va_start(args, format);
    int r = json_vunpack_ex(object, &error, flags, format, args);
    va_end(args);
    if (r < 0)
        give_up(error.text);
}

static json_t *own(trial *t, json_t *value)
{
    json_array_append_new(t->owned, sluice__must(value));
    return value;
}

static json_t *empty(trial *t)
{
    return own(t, json_object());
}

static trial *begin(const char *request, void *userdata)
{
    trial *t = sluice__calloc(1, sizeof *t);
    t->owned = sluice__must(json_array());
    t->plugin.userdata = userdata;

    json_error_t error;
    t->request = json_loads(request, JSON_REJECT_DUPLICATES, &error);
    if (!t->request)
        give_up(error.text);
    int cancelled = 0, time_left_ms = DEFAULT_TIME_LEFT_MS;
    unpack(t->request, 0, "{s?b, s?i}", "cancelled", &cancelled, "time_left_ms", &time_left_ms);
    json_object_del(t->request, "cancelled");
    json_object_del(t->request, "time_left_ms");

    sluice__call_init(&t->call, &t->plugin, time_left_ms);
    if (cancelled)
        sluice__call_cancel(&t->call);
    t->reply.status = empty(t);
    t->reply.metadata = empty(t);
    t->reply.result_metadata = empty(t);
    return t;
}

static sluice_test_reply *finish(trial *t, sluice_phase phase)
{
    const sluice_call *call = &t->call;
    sluice_test_reply *reply = &t->reply;
    reply->phase = phase;
    reply->message = call->message;
    reply->again_ms = call->again_ms;
    reply->waiting = phase == SLUICE_RUNNING && call->waiting;
    reply->log = call->log;
    reply->problems = call->problems;
    reply->outputs = call->outputs;
    reply->numbers = call->value.numbers;
    reply->n_numbers = call->value.n_numbers;
    if (call->value.kind == SLUICE__TEXT)
        reply->value = own(t, json_string(call->value.text));
    if (call->value.kind == SLUICE__JSON)
        reply->value = own(t, json_loads(call->value.text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL));
    return reply;
}

static sluice_resource read_resource(trial *t, json_t *json)
{
    sluice_resource r = {"", "", "", "", empty(t)};
    if (json)
        unpack(json, JSON_STRICT, "{s?s, s?s, s?s, s?s, s?o}", "kind", &r.kind, "namespace",
               &r.namespace_name, "name", &r.name, "uid", &r.uid, "object", &r.object);
    return r;
}

/* The caller frees the array. */
static sluice_target *read_targets(trial *t, const json_t *list)
{
    if (list && !json_is_array(list))
        give_up("targets is not an array");
    sluice_target *targets = sluice__calloc(json_array_size(list), sizeof *targets);
    for (size_t i = 0; i < json_array_size(list); i++) {
        sluice_target *to = &targets[i];
        *to = (sluice_target){"", "", "", own(t, json_array()), own(t, json_array())};
        unpack(json_array_get(list, i), JSON_STRICT, "{s?s, s?s, s?s, s?o, s?o}", "application",
               &to->application, "cluster", &to->cluster, "namespace", &to->namespace_name,
               "stable_versions", &to->stable_versions, "new_versions", &to->new_versions);
    }
    return targets;
}

sluice_test_reply *sluice_test_step(sluice_step_handler *handler, const char *request,
                                    void *userdata)
{
    trial *t = begin(request, userdata);
    json_t *resource = NULL, *list = NULL;
    sluice_step step = {
        .plugin_name = "",
        .execution_id = "",
        .config = empty(t),
        .stable_revision = "",
        .new_revision = "",
        .reason = "",
    };
    unpack(t->request, JSON_STRICT, "{s?o, s?s, s?s, s?i, s?o, s?o, s?s, s?s, s?i, s?o, s?s}",
           "resource", &resource, "plugin_name", &step.plugin_name, "execution_id",
           &step.execution_id, "step_index", &step.step_index, "config", &step.config, "status",
           &t->reply.status, "stable_revision", &step.stable_revision, "new_revision",
           &step.new_revision, "wave_index", &step.wave_index, "targets", &list, "reason",
           &step.reason);
    sluice_target *targets = read_targets(t, list);
    step.resource = read_resource(t, resource);
    step.status = t->reply.status;
    step.targets = targets;
    step.n_targets = json_array_size(list);

    sluice__log_about_step(&t->call, &step);
    sluice_phase phase = handler(&t->call, &step);
    free(targets);
    return finish(t, phase);
}

sluice_test_reply *sluice_test_metric(sluice_metric_handler *handler, const char *request,
                                      void *userdata)
{
    trial *t = begin(request, userdata);
    json_t *resource = NULL;
    int keep = 0;
    sluice_metric metric = {
        .plugin_name = "",
        .measurement_id = "",
        .metric_name = "",
        .config = empty(t),
        .metric = empty(t),
        .measurement = empty(t),
        .result_metadata = t->reply.result_metadata,
    };
    unpack(t->request, JSON_STRICT, "{s?o, s?s, s?s, s?s, s?o, s?o, s?o, s?o, s?i}", "resource",
           &resource, "plugin_name", &metric.plugin_name, "measurement_id", &metric.measurement_id,
           "metric_name", &metric.metric_name, "config", &metric.config, "metric", &metric.metric,
           "measurement", &metric.measurement, "metadata", &t->reply.metadata, "keep", &keep);
    metric.resource = read_resource(t, resource);
    metric.metadata = t->reply.metadata;
    metric.keep = (size_t)keep;

    sluice__log_about_metric(&t->call, &metric);
    return finish(t, handler(&t->call, &metric));
}

sluice_test_reply *sluice_test_validate(sluice_validate_handler *handler, const char *request,
                                        void *userdata)
{
    trial *t = begin(request, userdata);
    json_t *resource = NULL;
    sluice_validation validation = {
        .plugin_name = "",
        .config = empty(t),
        .pending = own(t, json_array()),
    };
    unpack(t->request, JSON_STRICT, "{s?o, s?s, s?o, s?o}", "resource", &resource, "plugin_name",
           &validation.plugin_name, "config", &validation.config, "pending", &validation.pending);
    validation.resource = read_resource(t, resource);

    sluice__log_about_validation(&t->call, &validation);
    handler(&t->call, &validation);
    if (t->call.erred)
        return finish(t, SLUICE_ERROR);
    const char *problems = sluice_problems(&t->call);
    return finish(t, problems ? sluice_reply_fatal(&t->call, "%s", problems) : SLUICE_SUCCESSFUL);
}

void sluice_test_reply_free(sluice_test_reply *reply)
{
    if (!reply)
        return;
    trial *t = (trial *)reply;
    sluice__call_done(&t->call);
    json_decref(t->request);
    json_decref(t->owned);
    free(t);
}
