#include "support/rollout_stage.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/release_log.h"
#include "domain/rollback.h"
#include "plan/rollout/rollout.h"

/* The scene comes first, so that a test's `scene *` leads back to the rest. */
typedef struct stage {
    scene scene;
    bool down;
    const char *refused_kind, *broken_image;
    int64_t working_pods; /* of that image */
    bool (*play)(scene *s);
    void *world;
} stage;

static stage *stage_of(scene *s)
{
    return (stage *)s;
}

void ro_run(void **state)
{
    stage whole = {scene_new()};
    ((const ro_test *)*state)->run(&whole.scene);
    scene_done(&whole.scene);
}

static json_t *web(scene *s)
{
    return scene_get(s, &sl_kind_rollout, "web");
}

static sl_objects owned(scene *s, const sl_kind *kind)
{
    return sl_list(&s->pass, (sl_ref){NULL, kind, SCENE_NAMESPACE});
}

const char *ro_image_of(const json_t *holder)
{
    return sl_json_str(
        json_array_get(sl_json_at(holder, "spec", "template", "spec", "containers"), 0), "image");
}

/* Plays the ReplicaSet controller, and says whether there was anything to do. New pods become
 * available only at the next call. */
static bool run_pods(scene *s)
{
    bool any = false;
    sl_objects sets = owned(s, &sl_kind_replica_set);
    SL_EACH (set, sets) {
        json_int_t count = sl_json_int(set->json, "spec", "replicas");
        json_int_t old = SL_MIN(sl_json_int(set->json, "status", "replicas"), count);
        json_int_t up = sl_equal(ro_image_of(set->json), "bad") ? 0 : old;
        if (sl_equal(ro_image_of(set->json), stage_of(s)->broken_image))
            up = SL_MIN(up, stage_of(s)->working_pods);
        json_t *status = sl_arena_pack(&s->arena, "{s:I, s:I, s:I}", "replicas", count,
                                       "readyReplicas", up, "availableReplicas", up);
        if (stage_of(s)->play)
            sl_json_set_int(status, "observedGeneration", sl_generation(set->json));
        if (sl_json_equal(status, sl_json_at(set->json, "status")))
            continue;
        json_object_set(set->json, "status", status);
        scene_put(s, NULL, &sl_kind_replica_set, set->json);
        any = true;
    }
    return any;
}

/* Plays the controller of AnalysisRuns, as far as giving a new background run a good measurement.
 */
static bool start_background_runs(scene *s)
{
    bool any = false;
    sl_objects runs = owned(s, &sl_kind_analysis_run);
    SL_EACH (run, runs) {
        if (sl_json_at(run->json, "status") ||
            !sl_equal(sl_label(run->json, "rollout-type"), "Background"))
            continue;
        scene_edit(s, &sl_kind_analysis_run, run->ref.name,
                   "{status: {phase: Running, startedAt: '2026-01-05T12:00:00Z', "
                   "metricResults: [{name: errors, phase: Successful}]}}");
        any = true;
    }
    return any;
}

/* So a command that lands between the read and the write voids the whole plan. Only the log of
 * releases may come before it, and not before an abort. */
static void check_status_goes_first(const sl_pass *pass)
{
    const sl_request *first = pass->writes.items;
    SL_EACH (write, pass->writes)
        if (sl_equal(write->subresource, "status")) {
            bool logs = sl_annotation(first->body, SL_HISTORY_ANNOTATION) &&
                        !sl_json_bool(write->body, "status", "abort");
            assert_ptr_equal(write, first + logs);
            assert_int_equal(sl_version(write->body), pass->self->version);
        }
}

static bool answer_dry_run(scene *s)
{
    const sl_async_call *dry_run = scene_find_call(s, "replicasets");
    bool asked = dry_run && !sl_map_get(&s->answers, dry_run->id);
    if (asked)
        scene_answer(s, dry_run, sl_arena_own(&s->arena, sl_json_dump(dry_run->request.body)));
    return asked;
}

/* Takes out of the last pass the writes that the server refuses, with the rest of their groups, as
 * the engine would. Returns whether the next pass will know of a refusal that this one did not. */
static bool refuse_writes(scene *s)
{
    sl_pass *pass = &s->pass;
    size_t known = s->refusals.by_object.count, kept = 0, failed_group = SIZE_MAX;
    scene_refuse_write(s, (sl_ref){0}, NULL);
    SL_EACH (write, pass->writes) {
        if (sl_equal(write->ref.kind->name, stage_of(s)->refused_kind)) {
            assert_int_not_equal(write->group, 0);
            scene_refuse_write(s, write->ref, REFUSAL);
            failed_group = write->group;
        }
        if (write->group != failed_group)
            pass->writes.items[kept++] = *write;
    }
    pass->writes.count = kept;
    return s->refusals.by_object.count > known;
}

void ro_settle(scene *s)
{
    for (int passes = 0; !stage_of(s)->down; passes++) {
        assert_true(passes < 100);
        check_status_goes_first(scene_plan(s, sl_rollout_plan, &sl_kind_rollout, "web"));
        bool asked = answer_dry_run(s), refused = refuse_writes(s);
        scene_apply(s);
        asked |= stage_of(s)->play && stage_of(s)->play(s);
        if (!run_pods(s) && !start_background_runs(s) && !asked && !refused &&
            !s->pass.writes.count && s->pass.wake_ms != s->now_ms)
            return;
    }
}

static void changed(scene *s)
{
    s->now_ms++;
    ro_settle(s);
}

void ro_create(scene *s, const char *strategy)
{
    scene_add(
        s, &sl_kind_analysis_template,
        "{metadata: {name: errors}, spec: {metrics: [{name: errors, provider: {web: {url: x}}}]}}");
    scene_add(s, &sl_kind_deployment,
              "{metadata: {name: other}, spec: {template: {metadata: {labels: {app: web}}, spec: "
              "{containers: [{name: main, image: other}]}}}}");
    scene_add(
        s, &sl_kind_rollout,
        sl_arena_format(&s->arena,
                        "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, "
                        "spec: {replicas: 4, selector: {matchLabels: {app: web}}, template: "
                        "{metadata: {labels: {app: web}}}, strategy: %s}}",
                        strategy));
}

void ro_begin(scene *s, const char *steps)
{
    ro_create(s, sl_arena_format(&s->arena, "{canary: {steps: %s}}", steps));
    ro_set_image(s, "1");
}

/* ---- People. */

void ro_edit(scene *s, const char *patch)
{
    scene_edit(s, &sl_kind_rollout, "web", patch);
    changed(s);
}

void ro_edit_spec(scene *s, const char *patch)
{
    ro_edit(s, sl_arena_format(&s->arena, "{spec: %s}", patch));
}

void ro_edit_status(scene *s, const char *patch)
{
    ro_edit(s, sl_arena_format(&s->arena, "{status: %s}", patch));
}

static const char *image_patch(scene *s, const char *image)
{
    return sl_arena_format(
        &s->arena, "{spec: {template: {spec: {containers: [{name: main, image: '%s'}]}}}}", image);
}

void ro_set_image(scene *s, const char *image)
{
    ro_edit(s, image_patch(s, image));
}

void ro_roll_back_to(scene *s, const char *image)
{
    scene_edit(s, &sl_kind_rollout, "web", image_patch(s, image));
    json_t *manifests = sl_arena_pack(&s->arena, "[O]", web(s));
    sl_rollback_mark(manifests);
    scene_put(s, NULL, &sl_kind_rollout, json_array_get(manifests, 0));
    changed(s);
}

void ro_add_canary_service(scene *s)
{
    scene_add(s, &sl_kind_service, "{metadata: {name: canary}, spec: {selector: {app: web}}}");
    ro_edit_spec(s, "{strategy: {canary: {canaryService: canary}}}");
}

void ro_delete_set(scene *s, const char *image)
{
    sl_objects sets = owned(s, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (sl_equal(ro_image_of(set->json), image))
            sl_table_remove(sl_store_table(&s->store, set->ref), set->json);
    changed(s);
}

/* A planner takes no arguments. */
static struct {
    sl_command command;
    sl_error error;
} given;

static void apply_command(sl_pass *pass)
{
    given.error = (sl_error){0};
    sl_rollout_apply_command(pass, &given.command, &given.error);
}

const char *ro_try(scene *s, sl_command command)
{
    given.command = command;
    scene_plan(s, apply_command, &sl_kind_rollout, "web");
    scene_apply(s);
    changed(s);
    return given.error.text;
}

/* ---- The rest of the world. */

void ro_wait(scene *s, const char *duration)
{
    int64_t end_ms = 0;
    assert_int_equal(sl_duration_parse(duration, &end_ms, NULL), 0);
    for (end_ms += s->now_ms; s->pass.wake_ms && s->pass.wake_ms <= end_ms; ro_settle(s))
        s->now_ms = s->pass.wake_ms;
    s->now_ms = end_ms;
}

void ro_stop(scene *s)
{
    stage_of(s)->down = true;
}

void ro_restart(scene *s)
{
    scene_restart(s);
    stage_of(s)->down = false;
    changed(s);
}

void ro_refuse(scene *s, const char *kind)
{
    stage_of(s)->refused_kind = kind;
    changed(s);
}

void ro_break_watch(scene *s, const sl_kind *kind, const char *reason)
{
    sl_table_set_state(sl_store_table(&s->store, (sl_ref){NULL, kind, SCENE_NAMESPACE}),
                       reason ? SL_TABLE_FAILED : SL_TABLE_READY, reason);
    changed(s);
}

void ro_limit_pods(scene *s, const char *image, int64_t available)
{
    stage_of(s)->broken_image = image;
    stage_of(s)->working_pods = available;
    changed(s);
}

void ro_break_pods(scene *s, const char *image)
{
    ro_limit_pods(s, image, 0);
}

void ro_add_world(scene *s, bool (*play)(scene *s), void *world)
{
    stage_of(s)->play = play;
    stage_of(s)->world = world;
}

void *ro_world(scene *s)
{
    return stage_of(s)->world;
}

void ro_answer(scene *s, const char *method, const char *response)
{
    scene_answer(s, scene_find_call(s, method), response);
    changed(s);
}

void ro_fail_call(scene *s, const char *method, int code, const char *error)
{
    scene_refuse(s, scene_find_call(s, method), code, error);
    changed(s);
}

void ro_end_run(scene *s, const char *key, const char *phase)
{
    scene_edit(s, &sl_kind_analysis_run, sl_json_str(ro_status(s), "canary", key, "name"),
               sl_arena_format(&s->arena, "{status: {phase: %s, message: as measured}}", phase));
    changed(s);
}

/* ---- Looking. */

json_t *ro_status(scene *s)
{
    return sl_json_at(web(s), "status");
}

const char *ro_pods(scene *s)
{
    sl_strings counts = {0};
    sl_objects sets = owned(s, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (sl_json_int(set->json, "spec", "replicas"))
            *SL_PUSH(&s->arena, counts) =
                sl_arena_format(&s->arena, "%s=%" PRId64, ro_image_of(set->json),
                                sl_json_int(set->json, "spec", "replicas"));
    sl_sort(counts);
    return sl_join(&s->arena, counts, " ");
}

json_t *ro_runs(scene *s)
{
    json_t *list = sl_arena_pack(&s->arena, "[]");
    sl_objects runs = owned(s, &sl_kind_analysis_run);
    SL_EACH (run, runs)
        json_array_append(list, run->json);
    return list;
}

json_t *ro_request(scene *s, const char *method)
{
    const sl_async_call *call = scene_find_call(s, method);
    assert_non_null(call);
    return call->plugin_call.request;
}
