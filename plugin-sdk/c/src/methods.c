#include "methods.h"

#include <stdlib.h>
#include <string.h>

#include "sluice/plugin/v1/plugin.pb-c.h"

#define PB(name) Sluice__Plugin__V1__##name
#define PB_CONST(name) SLUICE__PLUGIN__V1__##name

/* One request on its way through a handler. */
typedef struct exchange {
    sluice_call *call;
    const void *handler; /* the address of a field of sluice_plugin */
    const void *request;
    json_t *borrowed; /* keeps alive every JSON value that the handler is lent */
    bool malformed;
    grpc_slice response;
} exchange;

struct sluice__method {
    const char *path;
    const ProtobufCMessageDescriptor *request;
    grpc_status_code (*serve)(exchange *x);
    size_t handler_offset;
};

static grpc_status_code respond(exchange *x, const ProtobufCMessage *message)
{
    x->response = grpc_slice_malloc(protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack(message, GRPC_SLICE_START_PTR(x->response));
    return GRPC_STATUS_OK;
}

/* For responses that have no phase, and so can only fail as a whole. */
static grpc_status_code respond_unless_failed(exchange *x, sluice_phase phase,
                                              const ProtobufCMessage *message)
{
    if (phase != SLUICE_SUCCESSFUL && phase != SLUICE_MEASURED)
        return GRPC_STATUS_UNKNOWN;
    return respond(x, message);
}

static json_t *lend(exchange *x, json_t *value)
{
    json_array_append_new(x->borrowed, sluice__must(value));
    return value;
}

static json_t *lend_parsed(exchange *x, const char *field, const char *text)
{
    if (!*text)
        return lend(x, json_object());

    json_error_t error;
    json_t *value = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (value)
        return lend(x, value);
    /* jansson's own text quotes the input, which may be a secret. */
    sluice_reply_error(x->call, "%s: cannot read the JSON at byte %d", field, error.position);
    x->malformed = true;
    return json_null();
}

static json_t *lend_strings(exchange *x, char *const *strings, size_t count)
{
    json_t *array = lend(x, json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(strings[i]));
    return array;
}

static sluice_resource read_resource(exchange *x, const PB(Resource) * resource)
{
    static const PB(Resource) none = PB_CONST(RESOURCE__INIT);
    if (!resource)
        resource = &none;
    return (sluice_resource){
        .kind = resource->kind,
        .namespace_name = resource->namespace_,
        .name = resource->name,
        .uid = resource->uid,
        .object = lend_parsed(x, "resource.json", resource->json),
    };
}

static grpc_status_code serve_init(exchange *x)
{
    const PB(InitPluginRequest) *request = x->request;
    const sluice_plugin *plugin = x->call->plugin;
    sluice_init init = {.name = request->name, .controller_version = request->controller_version};
    sluice_phase phase = plugin->init ? plugin->init(x->call, &init) : SLUICE_SUCCESSFUL;

    PB(InitPluginResponse) response = PB_CONST(INIT_PLUGIN_RESPONSE__INIT);
    response.type = (char *)plugin->type;
    response.version = (char *)plugin->version;
    response.serves_steps = plugin->step_run != NULL;
    response.serves_metrics = plugin->metric_run != NULL;
    response.serves_routes = plugin->router_route != NULL;
    return respond_unless_failed(x, phase, &response.base);
}

/* The caller frees the array. */
static sluice_target *read_targets(exchange *x, const PB(StepRequest) * request)
{
    sluice_target *targets = sluice__calloc(request->n_targets, sizeof *targets);
    for (size_t i = 0; i < request->n_targets; i++) {
        const PB(Target) *target = request->targets[i];
        targets[i] = (sluice_target){
            .application = target->application,
            .cluster = target->cluster,
            .namespace_name = target->namespace_,
            .stable_versions = lend_strings(x, target->stable_versions, target->n_stable_versions),
            .new_versions = lend_strings(x, target->new_versions, target->n_new_versions),
        };
    }
    return targets;
}

/* Points a protobuf map at the strings of a JSON object. One free() releases the result.
 * Each map field has an entry type of its own; all have the layout of this one. */
typedef PB(MetricResponse__MetadataEntry) map_entry;

static void *map_from_json(json_t *object, const ProtobufCMessageDescriptor *type, size_t *ret_size)
{
    size_t capacity = json_object_size(object);
    map_entry **map = sluice__calloc(capacity, sizeof(map_entry *) + sizeof(map_entry));
    map_entry *entries = (map_entry *)(map + capacity);

    size_t size = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (!json_is_string(value))
            continue;
        map[size] = &entries[size];
        protobuf_c_message_init(type, map[size]);
        map[size]->key = (char *)key;
        map[size]->value = (char *)json_string_value(value);
        size++;
    }
    *ret_size = size;
    return map;
}

/* Points at the strings of a JSON array. One free() releases the result. */
static char **strings_from_json(const json_t *array, size_t *ret_size)
{
    *ret_size = json_array_size(array);
    char **strings = sluice__calloc(*ret_size, sizeof *strings);
    for (size_t i = 0; i < *ret_size; i++)
        strings[i] = (char *)json_string_value(json_array_get(array, i));
    return strings;
}

static grpc_status_code answer_step(exchange *x, const sluice_step *step)
{
    const PB(StepRequest) *request = x->request;
    sluice_step_handler *const *handler = x->handler;
    sluice__log_about_step(x->call, step);
    sluice_phase phase = (*handler)(x->call, step);

    /* No status means "keep the last one", so an emptied one has to be sent as {}. */
    char *status = NULL;
    if (*request->status_json || json_object_size(step->status) > 0) {
        status = json_dumps(step->status, JSON_COMPACT);
        if (!status)
            phase = sluice_reply_error(x->call, "the step's status cannot be written as JSON");
    }

    PB(StepResponse) response = PB_CONST(STEP_RESPONSE__INIT);
    response.phase = (PB(Phase))phase;
    response.message = x->call->message;
    response.requeue_after_ms = x->call->again_ms;
    response.waiting = phase == SLUICE_RUNNING && x->call->waiting;
    response.status_json = status;
    response.outputs = map_from_json(x->call->outputs,
                                     &sluice__plugin__v1__step_response__outputs_entry__descriptor,
                                     &response.n_outputs);
    response.log = strings_from_json(x->call->log, &response.n_log);
    grpc_status_code code = respond(x, &response.base);
    free(response.outputs);
    free(response.log);
    free(status);
    return code;
}

static grpc_status_code serve_step(exchange *x)
{
    const PB(StepRequest) *request = x->request;
    sluice_target *targets = read_targets(x, request);
    sluice_step step = {
        .resource = read_resource(x, request->resource),
        .plugin_name = request->plugin_name,
        .execution_id = request->execution_id,
        .step_index = request->step_index,
        .config = lend_parsed(x, "config_json", request->config_json),
        .status = lend_parsed(x, "status_json", request->status_json),
        .stable_revision = request->stable_revision,
        .new_revision = request->new_revision,
        .wave_index = request->wave_index,
        .targets = targets,
        .n_targets = request->n_targets,
        .reason = request->reason,
    };

    grpc_status_code code = x->malformed ? GRPC_STATUS_INVALID_ARGUMENT : answer_step(x, &step);
    free(targets);
    return code;
}

static void write_value(const sluice__value *value, PB(MetricResponse) * response,
                        PB(Numbers) * numbers)
{
    switch (value->kind) {
    case SLUICE__NO_VALUE:
        break;
    case SLUICE__NUMBER:
        response->value_case = PB_CONST(METRIC_RESPONSE__VALUE_NUMBER);
        response->number = value->numbers[0];
        break;
    case SLUICE__NUMBERS:
        numbers->values = value->numbers;
        numbers->n_values = value->n_numbers;
        response->value_case = PB_CONST(METRIC_RESPONSE__VALUE_NUMBERS);
        response->numbers = numbers;
        break;
    case SLUICE__JSON:
        response->value_case = PB_CONST(METRIC_RESPONSE__VALUE_JSON);
        response->json = value->text;
        break;
    case SLUICE__TEXT:
        response->value_case = PB_CONST(METRIC_RESPONSE__VALUE_TEXT);
        response->text = value->text;
        break;
    }
}

static grpc_status_code answer_metric(exchange *x, const sluice_metric *metric)
{
    sluice_metric_handler *const *handler = x->handler;
    PB(MetricResponse) response = PB_CONST(METRIC_RESPONSE__INIT);
    PB(Numbers) numbers = PB_CONST(NUMBERS__INIT);

    response.phase = (PB(Phase))(*handler)(x->call, metric);
    response.message = x->call->message;
    response.resume_after_ms = x->call->again_ms;
    write_value(&x->call->value, &response, &numbers);
    response.metadata = map_from_json(
        metric->metadata, &sluice__plugin__v1__metric_response__metadata_entry__descriptor,
        &response.n_metadata);
    response.result_metadata =
        map_from_json(metric->result_metadata,
                      &sluice__plugin__v1__metric_response__result_metadata_entry__descriptor,
                      &response.n_result_metadata);

    grpc_status_code code = respond(x, &response.base);
    free(response.metadata);
    free(response.result_metadata);
    return code;
}

static sluice_metric read_metric(exchange *x, const PB(MetricRequest) * request)
{
    json_t *metadata = lend(x, json_object());
    for (size_t i = 0; i < request->n_metadata; i++)
        json_object_set_new(metadata, request->metadata[i]->key,
                            json_string(request->metadata[i]->value));

    sluice_metric metric = {
        .resource = read_resource(x, request->resource),
        .plugin_name = request->plugin_name,
        .measurement_id = request->measurement_id,
        .metric_name = request->metric_name,
        .config = lend_parsed(x, "config_json", request->config_json),
        .metric = lend_parsed(x, "metric_json", request->metric_json),
        .measurement = lend_parsed(x, "measurement_json", request->measurement_json),
        .metadata = metadata,
        .result_metadata = lend(x, json_object()),
    };
    sluice__log_about_metric(x->call, &metric);
    return metric;
}

static grpc_status_code serve_metric(exchange *x)
{
    sluice_metric metric = read_metric(x, x->request);
    return x->malformed ? GRPC_STATUS_INVALID_ARGUMENT : answer_metric(x, &metric);
}

static grpc_status_code serve_garbage_collect(exchange *x)
{
    const PB(GarbageCollectRequest) *request = x->request;
    PB(MetricRequest) shared = PB_CONST(METRIC_REQUEST__INIT);
    shared.resource = request->resource;
    shared.plugin_name = request->plugin_name;
    shared.metric_name = request->metric_name;
    shared.config_json = request->config_json;
    shared.metric_json = request->metric_json;

    sluice_metric metric = read_metric(x, &shared);
    metric.keep = request->keep;
    if (x->malformed)
        return GRPC_STATUS_INVALID_ARGUMENT;

    PB(GarbageCollectResponse) response = PB_CONST(GARBAGE_COLLECT_RESPONSE__INIT);
    sluice_phase phase = x->call->plugin->metric_garbage_collect(x->call, &metric);
    return respond_unless_failed(x, phase, &response.base);
}

static grpc_status_code respond_with_problems(exchange *x, const json_t *found)
{
    PB(ValidateResponse) response = PB_CONST(VALIDATE_RESPONSE__INIT);
    response.n_problems = json_array_size(found);
    response.problems = sluice__calloc(response.n_problems, sizeof(PB(Problem) *));
    PB(Problem) *problems = sluice__calloc(response.n_problems, sizeof *problems);
    for (size_t i = 0; i < response.n_problems; i++) {
        PB(Problem) *p = response.problems[i] = &problems[i];
        sluice__plugin__v1__problem__init(p);
        json_unpack(json_array_get(found, i), "{s:s, s:s, s:b}", "field", &p->field, "message",
                    &p->message, "unknown_key", &p->unknown_key);
    }
    grpc_status_code code = respond(x, &response.base);
    free(response.problems);
    free(problems);
    return code;
}

static grpc_status_code serve_validate(exchange *x)
{
    const PB(ValidateRequest) *request = x->request;
    sluice_validate_handler *const *handler = x->handler;
    sluice_validation validation = {
        .resource = read_resource(x, request->resource),
        .plugin_name = request->plugin_name,
        .config = lend_parsed(x, "config_json", request->config_json),
        .pending = lend_strings(x, request->pending, request->n_pending),
    };
    if (x->malformed)
        return GRPC_STATUS_INVALID_ARGUMENT;

    sluice__log_about_resource(x->call, &validation.resource);
    (*handler)(x->call, &validation);
    return x->call->erred ? GRPC_STATUS_UNKNOWN : respond_with_problems(x, x->call->problems);
}

/* An array of each element's JSON text. */
static json_t *lend_texts(exchange *x, const json_t *values)
{
    json_t *texts = lend(x, json_array());
    for (size_t i = 0; i < json_array_size(values); i++) {
        char *text = json_dumps(json_array_get(values, i), JSON_COMPACT);
        if (!text)
            return NULL;
        json_array_append_new(texts, sluice__must(json_string(text)));
        free(text);
    }
    return texts;
}

/* The caller frees ret->api_versions and ret->selector_json. */
static void write_object_ref(json_t *need, PB(ObjectRef) * ret)
{
    json_t *api_versions = NULL, *selector = NULL;
    sluice__plugin__v1__object_ref__init(ret);
    json_unpack(need, "{s:o, s:s, s?s, s?s, s?o, s?b}", "api_versions", &api_versions, "kind",
                &ret->kind, "namespace", &ret->namespace_, "name", &ret->name, "selector",
                &selector, "created", &ret->created);
    ret->api_versions = strings_from_json(api_versions, &ret->n_api_versions);
    ret->selector_json = selector ? json_dumps(selector, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
}

static grpc_status_code respond_with_description(exchange *x, sluice_phase phase)
{
    const sluice_call *call = x->call;
    PB(DescribeResponse) response = PB_CONST(DESCRIBE_RESPONSE__INIT);
    response.phase = (PB(Phase))phase;
    response.message = call->message;
    if (!sluice__objects_count(phase))
        return respond(x, &response.base);
    /* The protocol reads an absent phase as SUCCESSFUL. */
    if (phase == SLUICE_SUCCESSFUL)
        response.phase = PB_CONST(PHASE__PHASE_UNSPECIFIED);
    response.external = (call->features & SLUICE_EXTERNAL) != 0;
    response.header_routes = (call->features & SLUICE_HEADER_ROUTES) != 0;
    response.mirror_routes = (call->features & SLUICE_MIRROR_ROUTES) != 0;
    response.experiments = (call->features & SLUICE_EXPERIMENTS) != 0;
    response.by_hash = (call->features & SLUICE_BY_HASH) != 0;
    response.ping_pong = (call->features & SLUICE_PING_PONG) != 0;
    response.needs_endpoints = (call->features & SLUICE_NEEDS_ENDPOINTS) != 0;

    response.n_objects = json_array_size(call->needs);
    response.objects = sluice__calloc(response.n_objects, sizeof(PB(ObjectRef) *));
    PB(ObjectRef) *refs = sluice__calloc(response.n_objects, sizeof *refs);
    for (size_t i = 0; i < response.n_objects; i++)
        write_object_ref(json_array_get(call->needs, i), response.objects[i] = &refs[i]);
    grpc_status_code code = respond(x, &response.base);
    for (size_t i = 0; i < response.n_objects; i++) {
        free(refs[i].api_versions);
        free(refs[i].selector_json);
    }
    free(response.objects);
    free(refs);
    return code;
}

static grpc_status_code serve_describe(exchange *x)
{
    const PB(DescribeRequest) *request = x->request;
    sluice_routing routing = {
        .resource = read_resource(x, request->resource),
        .plugin_name = request->plugin_name,
        .config = lend_parsed(x, "config_json", request->config_json),
    };
    if (x->malformed)
        return GRPC_STATUS_INVALID_ARGUMENT;

    sluice__log_about_resource(x->call, &routing.resource);
    return respond_with_description(x, x->call->plugin->router_describe(x->call, &routing));
}

static sluice_destination read_destination(const PB(Destination) * from)
{
    return from ? (sluice_destination){from->service, from->hash, from->weight}
                : (sluice_destination){"", "", 0};
}

/* The caller frees the array. */
static sluice_destination *read_destinations(PB(Destination) *const *from, size_t count)
{
    sluice_destination *destinations = sluice__calloc(count, sizeof *destinations);
    for (size_t i = 0; i < count; i++)
        destinations[i] = read_destination(from[i]);
    return destinations;
}

/* The caller frees the array. */
static sluice_managed_route *read_routes(exchange *x, const PB(RouteRequest) * request)
{
    sluice_managed_route *routes = sluice__calloc(request->n_routes, sizeof *routes);
    for (size_t i = 0; i < request->n_routes; i++) {
        const PB(ManagedRoute) *from = request->routes[i];
        const char *rule = "";
        if (from->rule_case == PB_CONST(MANAGED_ROUTE__RULE_HEADER_JSON)) {
            routes[i].kind = SLUICE_ROUTE_HEADER;
            rule = from->header_json;
        } else if (from->rule_case == PB_CONST(MANAGED_ROUTE__RULE_MIRROR_JSON)) {
            routes[i].kind = SLUICE_ROUTE_MIRROR;
            rule = from->mirror_json;
        }
        routes[i].name = from->name;
        routes[i].rule = lend_parsed(x, "routes", rule);
    }
    return routes;
}

static grpc_status_code answer_route(exchange *x, const sluice_split *split)
{
    sluice__log_about_resource(x->call, &split->resource);
    sluice_phase phase = x->call->plugin->router_route(x->call, split);
    json_t *texts = NULL;
    if (sluice__objects_count(phase)) {
        texts = lend_texts(x, split->objects);
        if (!texts)
            phase = sluice_reply_error(x->call, "a routing object cannot be written as JSON");
    }

    PB(RouteResponse) response = PB_CONST(ROUTE_RESPONSE__INIT);
    response.phase = (PB(Phase))phase;
    response.message = x->call->message;
    response.requeue_after_ms = x->call->again_ms;
    response.objects_json = strings_from_json(texts, &response.n_objects_json);
    grpc_status_code code = respond(x, &response.base);
    free(response.objects_json);
    return code;
}

static grpc_status_code serve_route(exchange *x)
{
    const PB(RouteRequest) *request = x->request;
    sluice_destination *experiments =
        read_destinations(request->experiments, request->n_experiments);
    sluice_destination *former =
        read_destinations(request->former_experiments, request->n_former_experiments);
    sluice_managed_route *routes = read_routes(x, request);
    sluice_split split = {
        .resource = read_resource(x, request->resource),
        .plugin_name = request->plugin_name,
        .config = lend_parsed(x, "config_json", request->config_json),
        .total_weight = request->total_weight,
        .stable = read_destination(request->stable),
        .canary = read_destination(request->canary),
        .experiments = experiments,
        .n_experiments = request->n_experiments,
        .former_experiments = former,
        .n_former_experiments = request->n_former_experiments,
        .routes = routes,
        .n_routes = request->n_routes,
        .objects = lend(x, json_array()),
        .sequence = request->sequence,
    };
    for (size_t i = 0; i < request->n_objects_json; i++)
        json_array_append(split.objects, lend_parsed(x, "objects_json", request->objects_json[i]));

    grpc_status_code code = x->malformed ? GRPC_STATUS_INVALID_ARGUMENT : answer_route(x, &split);
    free(experiments);
    free(former);
    free(routes);
    return code;
}

#define METHOD(path, request, serve, handler)                                                      \
    {                                                                                              \
        "/sluice.plugin.v1." path, &sluice__plugin__v1__##request##__descriptor, serve,            \
            offsetof(sluice_plugin, handler)                                                       \
    }

static const sluice__method methods[] = {
    METHOD("Plugin/InitPlugin", init_plugin_request, serve_init, init),
    METHOD("StepPlugin/Validate", validate_request, serve_validate, step_validate),
    METHOD("StepPlugin/Run", step_request, serve_step, step_run),
    METHOD("StepPlugin/Terminate", step_request, serve_step, step_terminate),
    METHOD("StepPlugin/Abort", step_request, serve_step, step_abort),
    METHOD("MetricPlugin/Validate", validate_request, serve_validate, metric_validate),
    METHOD("MetricPlugin/Run", metric_request, serve_metric, metric_run),
    METHOD("MetricPlugin/Resume", metric_request, serve_metric, metric_resume),
    METHOD("MetricPlugin/Terminate", metric_request, serve_metric, metric_terminate),
    METHOD("MetricPlugin/GarbageCollect", garbage_collect_request, serve_garbage_collect,
           metric_garbage_collect),
    METHOD("RouterPlugin/Validate", validate_request, serve_validate, router_validate),
    METHOD("RouterPlugin/Describe", describe_request, serve_describe, router_describe),
    METHOD("RouterPlugin/Route", route_request, serve_route, router_route),
};

static const void *handler_field(const sluice__method *method, const sluice_plugin *plugin)
{
    return (const char *)plugin + method->handler_offset;
}

static bool is_served(const sluice__method *method, const sluice_plugin *plugin)
{
    void (*handler)(void) = NULL;
    memcpy(&handler, handler_field(method, plugin), sizeof handler);
    return handler || method->serve == serve_init;
}

const sluice__method *sluice__method_find(const sluice_plugin *plugin, grpc_slice path)
{
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
        if (grpc_slice_str_cmp(path, methods[i].path) == 0 && is_served(&methods[i], plugin))
            return &methods[i];
    return NULL;
}

grpc_status_code sluice__method_invoke(const sluice__method *method, sluice_call *call,
                                       grpc_slice request, grpc_slice *ret_response)
{
    ProtobufCMessage *message = protobuf_c_message_unpack(
        method->request, NULL, GRPC_SLICE_LENGTH(request), GRPC_SLICE_START_PTR(request));
    if (!message) {
        sluice_reply_error(call, "the request is not a %s", method->request->name);
        return GRPC_STATUS_INVALID_ARGUMENT;
    }

    json_auto_t *borrowed = sluice__must(json_array());
    exchange x = {
        .call = call,
        .handler = handler_field(method, call->plugin),
        .request = message,
        .borrowed = borrowed,
    };
    grpc_status_code code = method->serve(&x);
    protobuf_c_message_free_unpacked(message, NULL);
    if (code == GRPC_STATUS_OK)
        *ret_response = x.response;
    return code;
}
