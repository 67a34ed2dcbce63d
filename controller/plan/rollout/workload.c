#include "plan/rollout/workload.h"

#include "api/meta.h"
#include "domain/rollback.h"

int rollout_workload_observe(rollout_context *ro, sl_error *err)
{
    sl_pass *pass = ro->pass;
    rollout_spec *spec = &ro->spec;
    ro->holder = pass->self;
    if (!spec->workload.kind)
        return 0;

    sl_ref ref = sl_ref_in_namespace(pass, spec->workload.kind, spec->workload.name);
    const char *problem = sl_unwatchable(pass, ref);
    ro->holder = problem ? NULL : sl_get(pass, ref);
    if (!ro->holder)
        return sl_error_set(err, problem ? -EAGAIN : -ENOENT, "spec.workloadRef: %s: %s",
                            sl_ref_text(pass->arena, ref), sl_or(problem, "not found"));

    spec->template = sl_pod_template_of(ro->holder->json);
    if (!spec->selector)
        spec->selector = sl_json_at(ro->holder->json, "spec", "selector");
    if (sl_selector_matches(spec->selector, NULL) ||
        !sl_selector_matches(spec->selector, sl_json_at(spec->template, "metadata", "labels")))
        return sl_error_set(err, -EINVAL, "spec.selector: must match the pod labels of %s",
                            sl_ref_text(pass->arena, ref));
    return 0;
}

const json_t *rollout_workload_of(const rollout_context *ro)
{
    return ro->spec.workload.kind && ro->holder ? ro->holder->json : NULL;
}

json_t *rollout_workload_resolved(const rollout_context *ro)
{
    if (!rollout_workload_of(ro))
        return NULL;
    json_t *resolved = sl_keep(ro->pass, json_copy(ro->pass->self->json));
    json_t *spec = json_copy(sl_json_at(resolved, "spec"));
    json_object_set(spec, "template", ro->spec.template);
    json_object_set(spec, "selector", ro->spec.selector);
    json_object_set_new(resolved, "spec", spec);
    return resolved;
}

void rollout_workload_scale_down(const rollout_context *ro)
{
    if (ro->spec.workload.scale_down == ROLLOUT_SCALE_DOWN_NEVER || ro->current->revision != 1)
        return;
    int64_t running = sl_json_int(ro->holder->json, "spec", "replicas"), needed = running;
    if (sl_equal(ro->status.phase, "Healthy"))
        needed = 0;
    else if (ro->spec.workload.scale_down == ROLLOUT_SCALE_DOWN_PROGRESSIVELY &&
             ro->status.pods.available)
        needed = SL_MAX(ro->spec.replicas - ro->status.pods.available, 0);

    if (needed < running)
        sl_patch_spec(ro->pass, ro->holder,
                      sl_pack(ro->pass, "[{s:s, s:s, s:I}]", "op", "add", "path", "/spec/replicas",
                              "value", (json_int_t)needed));
}
