#include "plan/experiment/observe.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/experiment/objects.h"
#include "plan/experiment/status.h"
#include "plan/replicaset/hash.h"

/* Adds the template if it is new. The others may move. */
static experiment_template *template_named(experiment_context *ex, const char *name)
{
    SL_EACH (template, ex->templates)
        if (sl_equal(template->name, name))
            return template;
    experiment_template *added = SL_PUSH(ex->pass->arena, ex->templates);
    *added = (experiment_template){sl_or(name, "")};
    experiment_template_status_read(ex, added);
    return added;
}

static void observe_templates(experiment_context *ex)
{
    sl_pass *pass = ex->pass;
    SL_EACH (spec, ex->spec.templates)
        template_named(ex, spec->name)->spec = spec;
    SL_JSON_EACH (stored, sl_json_at(pass->self->json, "status", "templateStatuses"))
        if (ex->invalid)
            template_named(ex, sl_json_str(stored, "name"));

    sl_replica_sets sets = sl_replica_sets_read(pass);
    SL_EACH (set, sets) {
        const char *name = sl_annotation(set->object->json, SL_EXPERIMENT_TEMPLATE_ANNOTATION);
        if (name)
            template_named(ex, name)->set = *set;
    }
    sl_objects services = sl_owned(pass, pass->self, &sl_kind_service);
    SL_EACH (service, services) {
        const char *name = sl_annotation(service->json, SL_EXPERIMENT_TEMPLATE_ANNOTATION);
        if (name && !sl_being_deleted(service->json))
            template_named(ex, name)->service = service;
    }
}

static void observe_rollout(experiment_context *ex)
{
    sl_pass *pass = ex->pass;
    const json_t *self = pass->self->json, *owner = sl_controller_of(self);
    if (!sl_equal(sl_json_str(owner, "kind"), sl_kind_rollout.name))
        return;
    const sl_object *rollout = sl_get(
        pass, sl_ref_in_namespace(pass, &sl_kind_rollout, sl_or(sl_json_str(owner, "name"), "")));
    if (!rollout || !sl_equal(rollout->uid, sl_json_str(owner, "uid")))
        return;
    ex->rollout = rollout;

    const json_t *traffic =
        sl_keep(pass, sl_json_load(sl_annotation(self, SL_EXPERIMENT_TRAFFIC_ANNOTATION)));
    ex->routed_ports = sl_json_at(traffic, "ports");
    SL_JSON_EACH (name, sl_json_at(traffic, "templates"))
        SL_EACH (template, ex->templates)
            template->weighted |= sl_equal(template->name, json_string_value(name));
}

/* A verdict is about the pods that ran, so it must not stand beside the spec of other pods. */
static const char *changed_template(const experiment_context *ex)
{
    SL_EACH (template, ex->templates) {
        const sl_object *set = template->set.object;
        const char *source = set ? sl_annotation(set->json, EXPERIMENT_SOURCE_ANNOTATION) : NULL;
        if (source && template->spec &&
            !sl_equal(source, sl_template_hash(ex->pass, template->spec->template, 0)))
            return sl_sprintf(ex->pass,
                              "spec.templates[%td].template: cannot change once its pods run. "
                              "Change it back, or create another Experiment",
                              template->spec - ex->spec.templates.items);
        if (template->spec && ex->available_ms && !template->stored)
            return sl_sprintf(ex->pass,
                              "spec.templates[%td]: cannot be added once the Experiment runs. "
                              "Take it out, or create another Experiment",
                              template->spec - ex->spec.templates.items);
    }
    return NULL;
}

/* What has no entry in the status yet gets none under a spec that is refused. */
static void forget_unstarted(experiment_context *ex)
{
    size_t kept = 0;
    SL_EACH (template, ex->templates)
        if (template->stored || template->set.object || template->service)
            ex->templates.items[kept++] = *template;
    ex->templates.count = kept;
}

const char *experiment_observe(sl_pass *pass, experiment_context *ex)
{
    const sl_kind *kinds[] = {&sl_kind_replica_set, &sl_kind_service};
    for (size_t i = 0; i < SL_COUNT(kinds); i++) {
        const char *problem = sl_unwatchable(pass, sl_ref_in_namespace(pass, kinds[i], NULL));
        if (problem)
            return sl_sprintf(pass, "cannot read %ss: %s", kinds[i]->name, problem);
    }

    *ex = (experiment_context){pass, .runner = {pass}};
    sl_error why;
    if (experiment_spec_parse(pass->arena, pass->self->json, &ex->spec, &why) < 0)
        ex->invalid = sl_arena_strdup(pass->arena, why.text);
    experiment_status_read(ex);
    observe_templates(ex);
    observe_rollout(ex);
    ex->invalid = sl_or(ex->invalid, changed_template(ex));
    if (ex->invalid)
        forget_unstarted(ex);
    return NULL;
}
