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
    t->reply.objects = own(t, json_array());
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
    reply->needs = call->needs;
    reply->features = call->features;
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

    sluice__log_about_resource(&t->call, &validation.resource);
    handler(&t->call, &validation);
    if (t->call.erred)
        return finish(t, SLUICE_ERROR);
    const char *problems = sluice_problems(&t->call);
    return finish(t, problems ? sluice_reply_fatal(&t->call, "%s", problems) : SLUICE_SUCCESSFUL);
}

sluice_test_reply *sluice_test_describe(sluice_describe_handler *handler, const char *request,
                                        void *userdata)
{
    trial *t = begin(request, userdata);
    json_t *resource = NULL;
    sluice_routing routing = {.plugin_name = "", .config = empty(t)};
    unpack(t->request, JSON_STRICT, "{s?o, s?s, s?o}", "resource", &resource, "plugin_name",
           &routing.plugin_name, "config", &routing.config);
    routing.resource = read_resource(t, resource);

    sluice__log_about_resource(&t->call, &routing.resource);
    return finish(t, handler(&t->call, &routing));
}

static sluice_destination read_destination(json_t *json, int weight)
{
    sluice_destination to = {"", "", weight};
    if (json)
        unpack(json, JSON_STRICT, "{s?s, s?s, s?i}", "service", &to.service, "hash", &to.hash,
               "weight", &to.weight);
    return to;
}

/* Room for each element of a list that may be absent. The caller frees it. */
static void *room_for(const json_t *list, size_t size, size_t *ret_count)
{
    if (list && !json_is_array(list))
        give_up("experiments, former_experiments and routes must be arrays");
    *ret_count = json_array_size(list);
    return sluice__calloc(*ret_count, size);
}

static sluice_destination *read_destinations(const json_t *list, size_t *ret_count)
{
    sluice_destination *destinations = room_for(list, sizeof *destinations, ret_count);
    for (size_t i = 0; i < *ret_count; i++)
        destinations[i] = read_destination(json_array_get(list, i), 0);
    return destinations;
}

static sluice_managed_route *read_routes(trial *t, const json_t *list, size_t *ret_count)
{
    sluice_managed_route *routes = room_for(list, sizeof *routes, ret_count);
    for (size_t i = 0; i < *ret_count; i++) {
        const char *name = "";
        json_t *header = NULL, *mirror = NULL;
        unpack(json_array_get(list, i), JSON_STRICT, "{s:s, s?o, s?o}", "name", &name, "header",
               &header, "mirror", &mirror);
        if (header)
            routes[i] = (sluice_managed_route){name, SLUICE_ROUTE_HEADER, header};
        else if (mirror)
            routes[i] = (sluice_managed_route){name, SLUICE_ROUTE_MIRROR, mirror};
        else
            routes[i] = (sluice_managed_route){name, SLUICE_ROUTE_ABSENT, empty(t)};
    }
    return routes;
}

sluice_test_reply *sluice_test_route(sluice_route_handler *handler, const char *request,
                                     void *userdata)
{
    trial *t = begin(request, userdata);
    json_t *resource = NULL, *stable = NULL, *canary = NULL;
    json_t *experiment_list = NULL, *former_list = NULL, *route_list = NULL;
    json_int_t sequence = 0;
    sluice_split split = {
        .plugin_name = "",
        .config = empty(t),
        .total_weight = 100,
        .objects = own(t, json_array()),
    };
    unpack(t->request, JSON_STRICT, "{s?o, s?s, s?o, s?i, s?o, s?o, s?o, s?o, s?o, s?o, s?I}",
           "resource", &resource, "plugin_name", &split.plugin_name, "config", &split.config,
           "total_weight", &split.total_weight, "stable", &stable, "canary", &canary, "experiments",
           &experiment_list, "former_experiments", &former_list, "routes", &route_list, "objects",
           &split.objects, "sequence", &sequence);
    if (!json_is_array(split.objects))
        give_up("objects is not an array");
    sluice_destination *experiments = read_destinations(experiment_list, &split.n_experiments);
    sluice_destination *former = read_destinations(former_list, &split.n_former_experiments);
    sluice_managed_route *routes = read_routes(t, route_list, &split.n_routes);
    split.resource = read_resource(t, resource);
    split.experiments = experiments;
    split.former_experiments = former;
    split.routes = routes;
    split.sequence = sequence;
    split.canary = read_destination(canary, 0);
    int left = split.total_weight - split.canary.weight;
    for (size_t i = 0; i < split.n_experiments; i++)
        left -= experiments[i].weight;
    split.stable = read_destination(stable, left);

    sluice__log_about_resource(&t->call, &split.resource);
    sluice_phase phase = handler(&t->call, &split);
    if (sluice__objects_count(phase))
        t->reply.objects = split.objects;
    free(experiments);
    free(former);
    free(routes);
    return finish(t, phase);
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
