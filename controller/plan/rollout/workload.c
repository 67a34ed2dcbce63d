#include "plan/rollout/workload.h"

#include "api/meta.h"
#include "domain/rollback.h"

/* It has Argo's words for this mistake, which people search for. */
static const char *own_labels_remark(const json_t *rollout)
{
    if (!json_object_size(sl_json_at(rollout, "spec", "template", "metadata", "labels")))
        return "";
    return "; those in spec.template do not count, as the template must be empty for workload "
           "reference rollouts";
}

int rollout_workload_observe(rollout_observed *seen, sl_error *err)
{
    sl_pass *pass = seen->pass;
    rollout_spec *spec = &seen->spec;
    if (!sl_json_at(pass->self->json, "spec", "workloadRef")) {
        seen->holder = pass->self;
        return 0;
    }
    if (!spec->workload.kind)
        return sl_error_set(err, -EINVAL, "spec.workloadRef: names no kind that holds a template");

    sl_ref ref = sl_ref_in_namespace(pass, spec->workload.kind, spec->workload.name);
    const char *problem = sl_unwatchable(pass, ref);
    seen->holder = problem ? NULL : sl_get(pass, ref);
    if (!seen->holder)
        return sl_error_set(err, problem ? -EAGAIN : -ENOENT, "spec.workloadRef: %s: %s",
                            sl_ref_text(pass->arena, ref), sl_or(problem, "not found"));

    spec->template = sl_pod_template_of(seen->holder->json);
    if (!spec->selector)
        spec->selector = sl_json_at(seen->holder->json, "spec", "selector");
    if (sl_selector_matches(spec->selector, NULL) ||
        !sl_selector_matches(spec->selector, sl_json_at(spec->template, "metadata", "labels")))
        return sl_error_set(err, -EINVAL, "spec.selector: must match the pod labels of %s%s",
                            sl_ref_text(pass->arena, ref), own_labels_remark(pass->self->json));
    return 0;
}

const json_t *rollout_workload_of(const rollout_observed *seen)
{
    return seen->spec.workload.kind && seen->holder ? seen->holder->json : NULL;
}

json_t *rollout_workload_resolved(const rollout_observed *seen)
{
    if (!rollout_workload_of(seen))
        return NULL;
    json_t *resolved = sl_keep(seen->pass, json_copy(seen->pass->self->json));
    json_t *spec = json_copy(sl_json_at(resolved, "spec"));
    json_object_set(spec, "template", seen->spec.template);
    json_object_set(spec, "selector", seen->spec.selector);
    json_object_set_new(resolved, "spec", spec);
    return resolved;
}

void rollout_workload_scale_down(const rollout_context *ro)
{
    const rollout_observed *seen = ro->seen;
    const rollout_spec *spec = &seen->spec;
    if (spec->workload.scale_down == ROLLOUT_SCALE_DOWN_NEVER || seen->current->revision != 1)
        return;
    int64_t running = sl_json_int(seen->holder->json, "spec", "replicas"), needed = running;
    int64_t available = ro->status.pods.available;
    if (ro->status.state == ROLLOUT_STATE_COMPLETE && !ro->unfinished &&
        !ro->selector_changes.count)
        needed = 0;
    else if (spec->workload.scale_down == ROLLOUT_SCALE_DOWN_PROGRESSIVELY && available)
        needed = SL_MAX(spec->replicas - available, 0);
    if (needed >= running)
        return;

    sl_begin_independent_writes(ro->pass);
    sl_patch_spec(ro->pass, seen->holder,
                  sl_pack(ro->pass, "[{s:s, s:s, s:I}]", "op", "add", "path", "/spec/replicas",
                          "value", (json_int_t)needed));
}
