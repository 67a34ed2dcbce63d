#include "plan/experiment/objects.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/replicaset/hash.h"
#include "plan/replicaset/write.h"

#define MAX_SERVICE_NAME 63

sl_ref experiment_replica_set_ref(const experiment_context *ex, const experiment_template *template)
{
    sl_pass *pass = ex->pass;
    return sl_ref_in_namespace(
        pass, &sl_kind_replica_set,
        sl_or(template->set.name, sl_sprintf(pass, "%s-%s", pass->self->ref.name, template->name)));
}

/* A ReplicaSet's name may be longer than a Service's, have dots, and begin with a digit. */
static const char *service_name_for(sl_pass *pass, const char *replica_set)
{
    bool begins_well = islower((unsigned char)*replica_set);
    if (begins_well && strlen(replica_set) <= MAX_SERVICE_NAME && !strchr(replica_set, '.'))
        return replica_set;
    const char *plain = sl_arena_own(pass->arena, sl_replace_all(replica_set, ".", "-"));
    return sl_sprintf(pass, "%s%.50s-%.8s", begins_well ? "" : "x-", plain,
                      sl_json_digest(sl_pack(pass, "s", replica_set)).hex);
}

sl_ref experiment_service_ref(const experiment_context *ex, const experiment_template *template)
{
    if (template->service)
        return template->service->ref;
    const char *name = template->spec ? template->spec->service_name : NULL;
    if (!name)
        name = service_name_for(ex->pass, experiment_replica_set_ref(ex, template).name);
    return sl_ref_in_namespace(ex->pass, &sl_kind_service, name);
}

static void identify(const experiment_context *ex, const experiment_template *template, sl_ref ref,
                     json_t *object)
{
    json_t *metadata = sl_json_ensure(object, "metadata");
    sl_json_set_str(metadata, "name", ref.name);
    sl_json_set_str(metadata, "namespace", ref.namespace);
    json_t *annotations = sl_json_ensure(metadata, "annotations");
    sl_json_set_str(annotations, SL_EXPERIMENT_NAME_ANNOTATION, ex->pass->self->ref.name);
    sl_json_set_str(annotations, SL_EXPERIMENT_TEMPLATE_ANNOTATION, template->name);
    sl_set_controller(object, ex->pass->self->json);
}

/* Services and metrics tell pods apart by their hash. So it differs from that of the Rollout, of
 * any other template and of any other Experiment, even where the pods are the same. */
json_t *experiment_replica_set_new(const experiment_context *ex,
                                   const experiment_template *template)
{
    sl_pass *pass = ex->pass;
    const experiment_template_spec *spec = template->spec;
    const char *hash =
        sl_template_hash(pass, sl_pack(pass, "[s, s]", pass->self->uid, spec->name), 0);
    json_t *set = sl_replica_set_new(pass, spec->template, spec->selector, hash);
    identify(ex, template, experiment_replica_set_ref(ex, template), set);
    sl_json_set_str(sl_json_at(set, "metadata", "annotations"), EXPERIMENT_SOURCE_ANNOTATION,
                    sl_template_hash(pass, spec->template, 0));
    sl_json_set_int(sl_json_at(set, "spec"), "minReadySeconds", spec->min_ready_seconds);
    sl_replica_set_scale(set, spec->replicas);
    return set;
}

static const char *protocol_of(const json_t *port)
{
    return sl_or(sl_json_str(port, "protocol"), "TCP");
}

/* A Service may have a number and a name only once. */
static void add_port(sl_pass *pass, json_t *ports, const json_t *port)
{
    SL_JSON_EACH (other, ports)
        if (sl_json_int(other, "port") == sl_json_int(port, "port") &&
            sl_equal(protocol_of(other), protocol_of(port)))
            return;
    json_t *copy = sl_keep(pass, json_deep_copy(port));
    if (sl_json_find(ports, "name", sl_json_str(port, "name")))
        json_object_del(copy, "name");
    json_array_append(ports, copy);
}

static json_t *ports_of(const experiment_context *ex, const experiment_template *template)
{
    sl_pass *pass = ex->pass;
    json_t *ports = sl_pack(pass, "[]");
    SL_JSON_EACH (port, template->weighted ? ex->routed_ports : NULL)
        add_port(pass, ports, port);
    const json_t *pod = sl_json_at(template->set.object->json, "spec", "template", "spec");
    SL_JSON_EACH (container, sl_json_at(pod, "containers"))
        SL_JSON_EACH (port, sl_json_at(container, "ports")) {
            json_t *number = sl_json_at(port, "containerPort");
            add_port(pass, ports,
                     sl_pack(pass, "{s:O*, s:s, s:O*, s:O*}", "name", sl_json_at(port, "name"),
                             "protocol", protocol_of(port), "port", number, "targetPort", number));
        }

    /* Of several ports, each needs a name. Istio would read a protocol from "tcp-80". */
    SL_JSON_EACH (port, json_array_size(ports) > 1 ? ports : NULL)
        if (sl_empty(sl_json_str(port, "name")))
            sl_json_set_str(port, "name",
                            sl_lower(sl_sprintf(pass, "port-%" PRId64 "-%s",
                                                sl_json_int(port, "port"), protocol_of(port))));
    return ports;
}

json_t *experiment_service_new(const experiment_context *ex, const experiment_template *template)
{
    if (!template->spec->has_service || !template->set.object)
        return NULL;
    json_t *ports = ports_of(ex, template);
    if (!json_array_size(ports))
        return NULL;
    json_t *labels =
        sl_json_at(template->set.object->json, "spec", "template", "metadata", "labels");
    json_t *service =
        sl_pack(ex->pass, "{s:{s:O*, s:O}}", "spec", "selector", labels, "ports", ports);
    identify(ex, template, experiment_service_ref(ex, template), service);
    return service;
}
