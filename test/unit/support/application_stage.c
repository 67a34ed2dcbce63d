#include "support/application_stage.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"

static const sl_kind kinds[] = {
    {"v1", "ConfigMap", "configmaps", .namespaced = true, .metadata_only = true},
    {"v1", "Service", "services", .namespaced = true},
    {"v1", "Namespace", "namespaces"},
    {"apps/v1", "Deployment", "deployments", .namespaced = true},
    {"apps/v1", "StatefulSet", "statefulsets", .namespaced = true},
    {"autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", .namespaced = true},
    {"example.com/v1", "Topic", "topics", .namespaced = true},
    {"example.com/v1", "Bucket", "buckets", .namespaced = true, .has_status = true},
    {"batch/v1", "Job", "jobs", .namespaced = true},
    {"argoproj.io/v1alpha1", "Rollout", "rollouts", .namespaced = true},
};

static json_t *keep(stage *s, json_t *value)
{
    return sl_arena_json(&s->scene.arena, value);
}

void stage_open(stage *s, sl_planner_fn *planner, const char *change)
{
    s->planner = planner;
    s->renders = keep(s, json_object());
    s->objects = keep(s, json_object());
    scene_add(&s->scene, &sl_kind_application,
              "{metadata: {name: web}, spec: {destination: {name: in-cluster, namespace: shop}, "
              "source: {repoURL: 'https://git.example.com/team/ops.git', path: web}}}");
    stage_edit(s, change);
}

void stage_done(stage *s)
{
    scene_done(&s->scene);
}

json_t *stage_app(stage *s)
{
    return scene_get(&s->scene, &sl_kind_application, "web");
}

void stage_edit(stage *s, const char *change)
{
    scene_edit(&s->scene, &sl_kind_application, "web", change);
}

static void forget_answers(stage *s, const char *prefix)
{
    SL_MAP_EACH (answer, &s->scene.answers)
        if (sl_skip_prefix(answer->key, prefix))
            sl_map_remove(&s->scene.answers, answer->key);
}

void stage_commit(stage *s, const char *manifests)
{
    sl_arena *arena = &s->scene.arena;
    s->commit = sl_arena_format(arena, "c%039zu", json_object_size(s->renders) + 1);
    sl_json_set_str(s->renders, s->commit, sl_arena_format(arena, "manifests: [%s]", manifests));
    forget_answers(s, "git-commit");
}

void stage_restart(stage *s)
{
    forget_answers(s, "");
    scene_restart(&s->scene);
}

static sl_ref ref_of(const char *plural, const char *name)
{
    size_t i = 0;
    while (!sl_equal(kinds[i].plural, plural))
        i++;
    return (sl_ref){NULL, &kinds[i], SCENE_NAMESPACE, name};
}

static json_t *object_at(stage *s, sl_ref ref)
{
    return json_object_get(s->objects, sl_ref_path(&s->scene.arena, ref));
}

json_t *stage_object(stage *s, const char *plural, const char *name)
{
    return object_at(s, ref_of(plural, name));
}

static json_t *store(stage *s, sl_ref ref, json_t *object)
{
    const json_t *before = object_at(s, ref);
    if (before && !sl_json_equal(sl_json_at(before, "spec"), sl_json_at(object, "spec")))
        sl_json_set_int(sl_json_at(object, "metadata"), "generation", sl_generation(before) + 1);
    json_t *cached = keep(s, json_deep_copy(object));
    if (!before)
        json_object_set_new(sl_json_at(cached, "metadata"), "uid",
                            json_sprintf("uid-%d", (int)s->scene.version));
    scene_put(&s->scene, NULL, ref.kind, cached);
    sl_json_set(object, "metadata", sl_json_at(cached, "metadata"));
    json_object_set(s->objects, sl_ref_path(&s->scene.arena, ref), object);
    return object;
}

void stage_change(stage *s, const char *plural, const char *name, const char *change)
{
    sl_ref ref = ref_of(plural, name);
    store(s, ref, keep(s, sl_json_merge(object_at(s, ref), keep(s, yaml(change)))));
}

static json_t *discovery(stage *s, const char *path)
{
    json_t *resources = keep(s, json_array());
    for (size_t i = 0; i < SL_COUNT(kinds); i++)
        if (sl_equal(strchr(path + 1, '/'),
                     sl_arena_format(&s->scene.arena, "/%s", kinds[i].api_version)))
            json_array_append_new(resources,
                                  json_pack("{s:s, s:s, s:b}", "name", kinds[i].plural, "kind",
                                            kinds[i].name, "namespaced", kinds[i].namespaced));
    for (size_t i = 0; i < SL_COUNT(kinds); i++)
        if (kinds[i].has_status && sl_json_find(resources, "name", kinds[i].plural))
            json_array_append_new(resources,
                                  json_pack("{s:s+}", "name", kinds[i].plural, "/status"));
    json_t *body =
        keep(s, yaml("gitVersion: v1.34.3\ngroups:\n"
                     "- {name: apps, versions: [{groupVersion: apps/v1}],"
                     "   preferredVersion: {groupVersion: apps/v1}}\n"
                     "- {name: autoscaling, versions: [{groupVersion: autoscaling/v2}]}\n"
                     "- {name: example.com, versions: [{groupVersion: example.com/v1}]}\n"
                     "- {name: batch, versions: [{groupVersion: batch/v1}]}\n"
                     "- {name: argoproj.io, versions: [{groupVersion: argoproj.io/v1alpha1}]}"));
    json_object_set(body, "resources", resources);
    return body;
}

static json_t *serve(stage *s, const sl_request *request)
{
    if (request->path)
        return discovery(s, request->path);
    sl_arena *arena = &s->scene.arena;
    json_t *before = keep(s, json_incref(object_at(s, request->ref)));
    if (request->verb == SL_GET)
        return request->ref.name ? before : keep(s, yaml(sl_or(s->list, "items: []")));
    s->dry_runs += request->dry_run;
    if (!request->dry_run)
        *SL_PUSH(arena, s->changes) = sl_arena_format(
            arena, "%s %s", request->verb == SL_DELETE ? "delete" : "apply", request->ref.name);

    if (request->verb == SL_DELETE) {
        sl_table_remove(sl_store_table(&s->scene.store, request->ref), before);
        json_object_del(s->objects, sl_ref_path(arena, request->ref));
        return before;
    }
    json_t *after = keep(s, sl_json_merge(before, request->body));
    return request->dry_run ? after : store(s, request->ref, after);
}

static void answer(stage *s, const sl_async_call *call)
{
    scene *world = &s->scene;
    if (call->target == SL_CALL_JOB) {
        const json_t *source = json_array_get(sl_json_at(call->job.input, "sources"), 0);
        scene_answer(world, call,
                     source ? sl_json_str(s->renders, sl_json_str(source, "revision"))
                            : sl_arena_format(&world->arena, "commit: %s", s->commit));
        return;
    }
    uint64_t guard = sl_version(call->request.body);
    const json_t *live = guard ? object_at(s, call->request.ref) : NULL;
    if (call->request.dry_run && s->denies_dry_runs)
        scene_refuse(world, call, -EINVAL, "denied by a policy");
    else if (live && guard != sl_version(live))
        scene_refuse(world, call, -ESTALE, "the object has been modified");
    else if (call->request.verb == SL_GET && !call->request.path && !serve(s, &call->request))
        scene_refuse(world, call, -ENOENT, "not found");
    else
        scene_answer(world, call,
                     sl_arena_own(&world->arena, sl_json_dump(serve(s, &call->request))));
}

bool stage_step(stage *s)
{
    const sl_pass *pass = scene_plan(&s->scene, s->planner, &sl_kind_application, "web");
    bool acted = pass->writes.count > 0 || pass->wake_ms == pass->now_ms;
    SL_EACH (write, pass->writes) {
        if (write->verb == SL_DELETE) {
            serve(s, write);
            s->scene.pass.writes.count--;
        }
    }
    s->writes += (int)s->scene.pass.writes.count;
    scene_apply(&s->scene);

    SL_EACH (call, pass->calls) {
        const sl_answer *known = sl_map_get(&s->scene.answers, call->id);
        bool stale =
            known && call->max_age_ms && known->reply.started_ms + call->max_age_ms < pass->now_ms;
        if ((known && !stale) || (s->hold && strstr(call->id, s->hold)))
            continue;
        answer(s, call);
        acted = true;
    }
    s->scene.now_ms++;
    return acted;
}

void stage_run(stage *s)
{
    for (int passes = 0; stage_step(s); passes++)
        assert_in_range(passes, 0, 100);
}

const char *stage_changes(stage *s)
{
    const char *text = sl_join(&s->scene.arena, s->changes, ", ");
    s->changes = (sl_strings){0};
    return text;
}

const char *stage_message(stage *s)
{
    return sl_json_str(stage_app(s), "status", "operationState", "message");
}

void stage_bring_up(stage *s)
{
    stage_change(s, "deployments", "web",
                 sl_arena_format(
                     &s->scene.arena,
                     "status: {observedGeneration: %d, updatedReplicas: 1, availableReplicas: 1}",
                     (int)sl_generation(stage_object(s, "deployments", "web"))));
    stage_run(s);
}

void stage_wait(stage *s, int64_t ms)
{
    s->scene.now_ms += ms;
    stage_run(s);
}
