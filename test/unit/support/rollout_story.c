#include "support/rollout_story.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/rollback.h"
#include "plan/rollout/rollout.h"
#include "support/scene.h"

static json_t *web(scene *s)
{
    return scene_get(s, &sl_kind_rollout, "web");
}

static sl_objects owned(scene *s, const sl_kind *kind)
{
    return sl_list(&s->pass, (sl_ref){NULL, kind, SCENE_NAMESPACE});
}

static const char *image_of(const json_t *holder)
{
    return sl_json_str(
        json_array_get(sl_json_at(holder, "spec", "template", "spec", "containers"), 0), "image");
}

/* Plays the ReplicaSet controller, and says whether there was anything to do. New pods take a
 * second turn to become available. */
static bool run_pods(scene *s)
{
    bool any = false;
    sl_objects sets = owned(s, &sl_kind_replica_set);
    SL_EACH (set, sets) {
        json_int_t count = sl_json_int(set->json, "spec", "replicas");
        json_int_t old = SL_MIN(sl_json_int(set->json, "status", "replicas"), count);
        json_int_t up = sl_equal(image_of(set->json), "bad") ? 0 : old;
        json_t *status = sl_arena_pack(&s->arena, "{s:I, s:I, s:I}", "replicas", count,
                                       "readyReplicas", up, "availableReplicas", up);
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
        if (sl_json_at(run->json, "status") || sl_label(run->json, "step-index"))
            continue;
        scene_edit(s, &sl_kind_analysis_run, run->ref.name,
                   "{status: {phase: Running, startedAt: '2026-01-05T12:00:00Z', "
                   "metricResults: [{name: errors, phase: Successful}]}}");
        any = true;
    }
    return any;
}

/* So a command that lands between the read and the write voids the whole plan. */
static void check_status_goes_first(const sl_pass *pass)
{
    SL_EACH (write, pass->writes)
        if (sl_equal(write->subresource, "status")) {
            assert_ptr_equal(write, pass->writes.items);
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

static struct {
    bool down;
    int64_t cost;
} engine;

static void settle(scene *s)
{
    for (int passes = 0; !engine.down; passes++) {
        assert_true(passes < 60);
        const sl_pass *pass = scene_plan(s, sl_rollout_plan, &sl_kind_rollout, "web");
        check_status_goes_first(pass);
        engine.cost += (int64_t)pass->writes.count;
        engine.cost += (int64_t)pass->events.count;
        bool asked = answer_dry_run(s);
        scene_apply(s);
        if (!run_pods(s) && !start_background_runs(s) && !asked && !pass->writes.count &&
            pass->wake_ms != s->now_ms)
            return;
    }
}

/* Time passes only as far as the planner has asked to be woken, so a wake that it forgets shows. */
static void wait_for(scene *s, const char *duration)
{
    int64_t end_ms = 0;
    assert_int_equal(sl_duration_parse(duration, &end_ms, NULL), 0);
    for (end_ms += s->now_ms; s->pass.wake_ms && s->pass.wake_ms <= end_ms; settle(s))
        s->now_ms = s->pass.wake_ms;
    s->now_ms = end_ms;
}

static void set_image(scene *s, const char *image, bool as_rollback)
{
    scene_edit(s, &sl_kind_rollout, "web",
               sl_arena_format(
                   &s->arena,
                   "{spec: {template: {spec: {containers: [{name: main, image: '%s'}]}}}}", image));
    json_t *manifests = sl_arena_pack(&s->arena, "[O]", web(s));
    if (as_rollback)
        sl_rollback_mark(manifests);
    scene_put(s, NULL, &sl_kind_rollout, json_array_get(manifests, 0));
}

static const char *pod_counts(scene *s)
{
    sl_strings counts = {0};
    sl_objects sets = owned(s, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (sl_json_int(set->json, "spec", "replicas"))
            *SL_PUSH(&s->arena, counts) =
                sl_arena_format(&s->arena, "%s=%" PRId64, image_of(set->json),
                                sl_json_int(set->json, "spec", "replicas"));
    sl_sort(counts);
    return sl_join(&s->arena, counts, " ");
}

static void refuse_runs(scene *s, const char *image)
{
    set_image(s, image, false);
    for (int passes = 0; passes < 20; passes++) {
        scene_plan(s, sl_rollout_plan, &sl_kind_rollout, "web");
        answer_dry_run(s);
        for (size_t i = 0; i < s->pass.writes.count; i++)
            if (sl_equal(s->pass.writes.items[i].ref.kind->name, "AnalysisRun"))
                s->pass.writes.count = i; /* a refusal drops the writes after it */
        scene_apply(s);
        run_pods(s);
    }
    assert_json_has(web(s), "{status: {phase: Progressing}}");
    assert_int_equal(sl_json_int(web(s), "status", "currentStepIndex"), 0);
    assert_string_equal(pod_counts(s), "1=4");
}

static void delete_set(scene *s, const char *image)
{
    sl_objects sets = owned(s, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (sl_equal(image_of(set->json), image))
            sl_table_remove(sl_store_table(&s->store, set->ref), set->json);
}

static sl_command command;

static void apply_command(sl_pass *pass)
{
    sl_error err = {0};
    sl_rollout_apply_command(pass, &command, &err);
    assert_string_equal(err.text, "");
}

static void send_command(scene *s, const char *words)
{
    const char *verbs[] = {"promote", "pause", "abort", "retry", "undo"};
    for (size_t verb = 0; verb < SL_COUNT(verbs); verb++)
        if (sl_skip_prefix(words, verbs[verb]))
            command = (sl_command){verb, sl_ends_with(words, "--full")};
    scene_plan(s, apply_command, &sl_kind_rollout, "web");
    scene_apply(s);
}

static void answer(scene *s, const char *method, const char *response)
{
    const char *error = sl_skip_prefix(response, "!");
    int code = sl_equal(error, "disabled")  ? -SL_EDISABLED
               : sl_equal(error, "unknown") ? -ENOENT
                                            : -EIO;
    if (error)
        scene_refuse(s, scene_find_call(s, method), code, error);
    else
        scene_answer(s, scene_find_call(s, method), response);
}

static void check_calls(scene *s, const char *method, const char *request)
{
    const sl_async_call *call = scene_find_call(s, method ? method : "StepPlugin");
    assert_true(!call == !method);
    if (call)
        assert_json_has(call->plugin_call.request, request);
}

static void check_shown(scene *s, const char *method, const char *want)
{
    const json_t *request = scene_find_call(s, method)->plugin_call.request;
    json_auto_t *rollout = sl_json_load(sl_json_str(request, "resource", "json"));
    assert_json_has(rollout, want);
}

static void check_runs(scene *s, const char *want)
{
    json_auto_t *list = json_array();
    sl_objects runs = owned(s, &sl_kind_analysis_run);
    SL_EACH (run, runs)
        json_array_append(list, run->json);
    assert_json_has(list, want);
}

static void check_cost(const char *want)
{
    if (want)
        assert_int_equal(engine.cost, strtol(want, NULL, 10));
    engine.cost = 0;
}

static void restart(scene *s)
{
    sl_map_done(&s->memos, NULL);
    engine.down = false;
}

static void happen(scene *s, const beat *b)
{
    if (b->what == SPEC || b->what == STATUS)
        scene_edit(
            s, &sl_kind_rollout, "web",
            sl_arena_format(&s->arena, "{%s: %s}", b->what == SPEC ? "spec" : "status", b->text));
    else if (b->what == BOTH)
        scene_edit(s, &sl_kind_rollout, "web", b->text);
    else if (b->what == IMAGE || b->what == BACK_TO)
        set_image(s, b->text, b->what == BACK_TO);
    else if (b->what == REFUSE)
        refuse_runs(s, b->text);
    else if (b->what == DELETE)
        delete_set(s, b->text);
    else if (b->what == OUTAGE)
        sl_table_set_state(
            sl_store_table(&s->store, (sl_ref){NULL, &sl_kind_analysis_template, SCENE_NAMESPACE}),
            b->text ? SL_TABLE_FAILED : SL_TABLE_READY, b->text);
    else if (b->what == ORDER)
        send_command(s, b->text);
    else if (b->what == ANSWER)
        answer(s, b->text, b->more);
    else if (b->what == VERDICT)
        scene_edit(
            s, &sl_kind_analysis_run, sl_json_str(web(s), "status", "canary", b->text, "name"),
            sl_arena_format(&s->arena, "{status: {phase: %s, message: as measured}}", b->more));
    else
        restart(s);
    s->now_ms++;
    settle(s);
}

static void play(scene *s, const beat *b)
{
    if (b->what == WAIT)
        wait_for(s, b->text);
    else if (b->what == DOWN)
        engine.down = true;
    else if (b->what == COST)
        check_cost(b->text);
    else if (b->what == HAS)
        assert_json_has(sl_json_at(web(s), "status"), b->text);
    else if (b->what == SAYS)
        assert_contains(sl_json_str(web(s), "status", "message"), b->text);
    else if (b->what == PODS)
        assert_string_equal(pod_counts(s), b->text);
    else if (b->what == CALLS)
        check_calls(s, b->text, b->more);
    else if (b->what == SHOWS)
        check_shown(s, b->text, b->more);
    else if (b->what == RUNS)
        check_runs(s, b->text);
    else
        happen(s, b);
}

void check_story(void **state)
{
    const story *row = *state;
    SCENE(s);
    engine.down = false;
    scene_add(
        &s, &sl_kind_analysis_template,
        "{metadata: {name: errors}, spec: {metrics: [{name: errors, provider: {web: {url: x}}}]}}");
    scene_add(&s, &sl_kind_deployment,
              "{metadata: {name: other}, spec: {template: {metadata: {labels: {app: web}}, spec: "
              "{containers: [{name: main, image: other}]}}}}");
    scene_add(
        &s, &sl_kind_rollout,
        sl_arena_format(&s.arena,
                        "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, "
                        "spec: {replicas: 4, selector: {matchLabels: {app: web}}, template: "
                        "{metadata: {labels: {app: web}}}, strategy: {canary: {steps: %s}}}}",
                        row->steps));
    play(&s, &(beat){IMAGE, "1"});
    for (const beat *b = row->beats; b->what != END; b++)
        play(&s, b);
}
