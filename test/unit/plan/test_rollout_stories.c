/* Each row is the story of one Rollout, "web", told as a list of things that happen and things that
 * must then be so. After each happening the planner runs until it has nothing more to write. */

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "model/rollback.h"
#include "plan/rollout/rollout.h"
#include "support/scene.h"

typedef struct beat {
    enum {
        END,
        SPEC,    /* is merged into the spec */
        STATUS,  /* is merged into the status, as by kubectl argo rollouts */
        BOTH,    /* is merged into the Rollout */
        IMAGE,   /* pods of the image "bad" never become available */
        BACK_TO, /* the same, with the mark of a rollback */
        ORDER,
        WAIT,
        ANSWER,  /* `text` is a method; `more` its response, or "!" and an error */
        VERDICT, /* of the AnalysisRun that the status names under `text` */
        DOWN,    /* the controller stops until FORGET */
        FORGET,  /* the controller restarts */
        REFUSE,  /* as IMAGE, but AnalysisRuns are refused at first, which must hold the canary */
        DELETE,  /* the ReplicaSet of this image */
        BUSY,    /* from now on the controller has a queue of writes */
        COST,    /* so many writes, events included, since the last COST; NULL for any number */
        HAS,     /* the status has this */
        SAYS,    /* the message contains this */
        PODS,    /* "image=count ..." of the ReplicaSets that have any, by image */
        CALLS, /* a call of method `text` is in flight with `more` in its request; or none at all */
        RUNS,  /* the AnalysisRuns, by name, have this */
    } what;
    const char *text, *more;
} beat;

typedef struct story {
    const char *name, *steps;
    beat beats[24];
} story;

#define HALF_THEN_PAUSE "[{setWeight: 50}, {pause: {}}]"
#define TWO_PLUGINS "[{setWeight: 50}, {plugin: {name: a}}, {plugin: {name: b, config: {k: 1}}}]"
#define ANALYSIS "{analysis: {templates: [{templateName: errors}]}}"
#define BACKGROUND "{strategy: {canary: " ANALYSIS "}}"
#define STEP_RUN "currentStepAnalysisRunStatus"
#define BACKGROUND_RUN "currentBackgroundAnalysisRunStatus"
#define PASSES "{phase: PHASE_SUCCESSFUL}"
#define POLLS                                                                                      \
    "{phase: PHASE_RUNNING, requeue_after_ms: 5000, message: busy, status_json: '{\"n\":7}'}"

/* clang-format off */
static const story stories[] = {
    {"the first revision skips the steps", HALF_THEN_PAUSE,
     {{HAS, "{phase: Healthy, currentStepIndex: 2, availableReplicas: 4, selector: app=web, "
            "duration: {completionStatus: Promoted}}"}}},
    {"a pause waits for a person", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {WAIT, "24h"}, {PODS, "1=2 2=2"},
      {HAS, "{phase: Paused, message: CanaryPauseStep, controllerPause: true, currentStepIndex: 1}"},
      {ORDER, "promote"}, {PODS, "2=4"},
      {HAS, "{phase: Healthy, controllerPause: null, "
            "duration: {totalManualPauseDurationSeconds: 86400}}"}}},
    {"one promotion ends one pause", "[{pause: {}}, {pause: {}}]",
     {{IMAGE, "2"}, {ORDER, "promote"}, {HAS, "{phase: Paused, currentStepIndex: 1}"}}},
    {"a timed pause outlives a restart", "[{pause: {duration: 10m}}]",
     {{IMAGE, "2"}, {WAIT, "9m"}, {FORGET}, {PODS, "1=4"}, {WAIT, "1m"}, {PODS, "2=4"}}},
    {"abort and retry", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {ORDER, "abort"}, {PODS, "1=4"},
      {HAS, "{phase: Degraded, currentStepIndex: 0, pauseConditions: null}"},
      {SAYS, "RolloutAborted: Rollout aborted update to revision 2"},
      {ORDER, "retry"}, {PODS, "1=2 2=2"}, {HAS, "{phase: Paused, abortedAt: null}"}}},
    {"a full promotion overrides an abort", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {ORDER, "abort"}, {STATUS, "{promoteFull: true}"}, {PODS, "2=4"},
      {HAS, "{phase: Healthy, abort: null, promoteFull: null, "
            "duration: {completionStatus: FastPromoted}}"}}},
    {"an abort overrides a full promotion", HALF_THEN_PAUSE,
     {{IMAGE, "bad"}, {ORDER, "promote --full"}, {STATUS, "{abort: true}"}, {PODS, "1=4"},
      {HAS, "{phase: Degraded, promoteFull: null}"}}},
    {"a full promotion holds for a template that the controller has yet to see", HALF_THEN_PAUSE,
     {{DOWN}, {IMAGE, "2"}, {ORDER, "promote --full"}, {FORGET}, {PODS, "2=4"},
      {IMAGE, "3"}, {DOWN}, {IMAGE, "4"}, {ORDER, "promote --full"}, {FORGET}, {PODS, "4=4"},
      {IMAGE, "bad"}, {ORDER, "promote --full"}, {IMAGE, "5"}, {PODS, "4=2 5=2"}}},
    {"and for one that it has refused so far", HALF_THEN_PAUSE,
     {{SPEC, "{strategy: {canary: {canaryService: gone}}}"}, {IMAGE, "2"}, {WAIT, "5s"},
      {ORDER, "promote --full"}, {SPEC, "{strategy: {canary: {canaryService: null}}}"},
      {PODS, "2=4"}}},
    {"but not for a later one", HALF_THEN_PAUSE,
     {{DOWN}, {IMAGE, "2"}, {ORDER, "promote --full"}, {IMAGE, "3"}, {FORGET}, {PODS, "1=2 3=2"},
      {DOWN}, {ORDER, "promote --full"}, {IMAGE, "2"}, {FORGET}, {PODS, "1=2 2=2"}}},
    {"between releases, promoteFull can only be meant for the new template", HALF_THEN_PAUSE,
     {{DOWN}, {IMAGE, "2"}, {STATUS, "{promoteFull: true}"}, {FORGET}, {PODS, "2=4"}}},
    {"aborting a finished Rollout does nothing", HALF_THEN_PAUSE,
     {{STATUS, "{abort: true}"}, {HAS, "{phase: Healthy, abort: null}"}}},
    {"spec.paused freezes everything", HALF_THEN_PAUSE,
     {{ORDER, "pause"}, {IMAGE, "2"}, {SPEC, "{replicas: 6}"}, {WAIT, "1h"}, {PODS, "1=4"},
      {SAYS, "manually paused"}, {ORDER, "promote"}, {PODS, "1=3 2=3"},
      {HAS, "{phase: Paused, currentStepIndex: 1}"}}},
    {"our abort goes through spec.paused", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {ORDER, "pause"}, {STATUS, "{abort: true}"}, {SAYS, "spec.paused keeps"},
      {ORDER, "abort"}, {PODS, "1=4"}}},
    {"promote lifts a pause that came after an abort", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {ORDER, "abort"}, {ORDER, "pause"}, {ORDER, "promote"}, {SPEC, "{replicas: 5}"},
      {PODS, "1=5"}, {HAS, "{abort: true}"}}},
    {"scaling keeps the weight", "[{setWeight: 25}, {pause: {}}]",
     {{IMAGE, "2"}, {SPEC, "{replicas: 8}"}, {PODS, "1=6 2=2"}, {SPEC, "{replicas: 0}"}, {PODS, ""},
      {HAS, "{currentStepIndex: 1}"}}},
    {"a newer revision starts again", "[{setWeight: 25}, {pause: {}}, {setWeight: 75}, {pause: {}}]",
     {{IMAGE, "2"}, {ORDER, "promote"}, {IMAGE, "3"}, {PODS, "1=3 3=1"},
      {HAS, "{currentStepIndex: 1}"}}},
    {"a newer revision ends an abort", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {ORDER, "abort"}, {IMAGE, "3"}, {PODS, "1=2 3=2"}}},
    {"an abort that arrives with a revision holds", HALF_THEN_PAUSE,
     {{BOTH, "{spec: {template: {spec: {containers: [{name: main, image: '2'}]}}}, "
             "status: {abort: true}}"},
      {PODS, "1=4"}, {HAS, "{phase: Degraded}"}, {ORDER, "retry"}, {PODS, "1=2 2=2"}}},
    {"a second abort keeps the first one's reason", "[{plugin: {name: a}}]",
     {{IMAGE, "2"}, {ANSWER, "Run", "{phase: PHASE_FAILED, message: nope}"}, {ORDER, "abort"},
      {SAYS, "nope"}, {STATUS, "{abort: null, abortedAt: null}"}, {CALLS, "Run", "{}"}}},
    {"new steps start again", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {SPEC, "{strategy: {canary: {steps: [{pause: {}}, {pause: {}}]}}}"},
      {PODS, "1=4"}, {HAS, "{currentStepIndex: 0}"}}},
    {"another controller's step hash restarts nothing", "[{pause: {}}, {pause: {}}]",
     {{IMAGE, "2"}, {ORDER, "promote"}, {STATUS, "{currentStepHash: other}"},
      {SPEC, "{replicas: 5}"}, {HAS, "{currentStepIndex: 1}"}}},
    {"undo to the stable pods skips the steps", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {ORDER, "undo"}, {PODS, "1=4"},
      {HAS, "{phase: Healthy, duration: {completionStatus: FastRolledBack}}"}}},
    {"the rollback window has an edge", "[{pause: {}}]",
     {{SPEC, "{rollbackWindow: {revisions: 1}}"}, {IMAGE, "2"}, {ORDER, "promote"}, {IMAGE, "3"},
      {ORDER, "promote"}, {IMAGE, "1"}, {PODS, "3=4"}, {IMAGE, "2"}, {PODS, "2=4"}}},
    {"a rollback's mark skips the steps once", "[{pause: {}}]",
     {{BACK_TO, "0"}, {PODS, "0=4"}, {IMAGE, "2"}, {PODS, "0=4"}, {HAS, "{phase: Paused}"}}},
    {"the deadline degrades", HALF_THEN_PAUSE,
     {{IMAGE, "bad"}, {WAIT, "590s"}, {HAS, "{phase: Progressing}"}, {WAIT, "20s"},
      {SAYS, "ProgressDeadlineExceeded"}, {PODS, "1=3 bad=2"}}},
    {"the deadline aborts on request", HALF_THEN_PAUSE,
     {{SPEC, "{progressDeadlineAbort: true}"}, {IMAGE, "bad"}, {WAIT, "11m"}, {PODS, "1=4"},
      {SAYS, "revision 2: ReplicaSet"}}},
    {"time paused or invalid is not counted", HALF_THEN_PAUSE,
     {{IMAGE, "bad"}, {ORDER, "pause"}, {WAIT, "1h"}, {SPEC, "{paused: false}"},
      {HAS, "{phase: Progressing}"}, {SPEC, "{typo: 1}"}, {WAIT, "1h"}, {SPEC, "{typo: null}"},
      {HAS, "{phase: Progressing}"}}},
    {"an invalid spec touches nothing", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {SPEC, "{replicas: 9, strategy: {canary: {trafficRouting: {smi: {}}}}}"},
      {SAYS, "InvalidSpec: spec.strategy.canary.trafficRouting"}, {PODS, "1=2 2=2"}}},
    {"a missing Service does not stop an abort", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {SPEC, "{strategy: {canary: {canaryService: gone}}}"}, {WAIT, "5s"},
      {SAYS, "canaryService: Service gone not found"}, {ORDER, "abort"}, {PODS, "1=4"}}},
    {"a threshold lets a step end early", "[{setWeight: 50}, {pause: {}}]",
     {{SPEC, "{strategy: {canary: {replicaProgressThreshold: {type: Pods, value: 0}}}}"},
      {IMAGE, "bad"}, {HAS, "{phase: Paused}"}}},
    {"a canary does not inherit the place of a deleted stable ReplicaSet", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {DELETE, "1"}, {WAIT, "1h"}, {PODS, "2=2"}, {HAS, "{phase: Degraded}"},
      {SAYS, "StableReplicaSetMissing: the stable ReplicaSet web-"}, {IMAGE, "1"}, {PODS, "1=4"},
      {HAS, "{phase: Healthy}"}}},
    {"nor does an aborted one, until a person says so", HALF_THEN_PAUSE,
     {{SPEC, "{revisionHistoryLimit: 0}"}, {IMAGE, "2"}, {ORDER, "abort"}, {DELETE, "1"}, {PODS, ""},
      {HAS, "{phase: Degraded, abort: true}"}, {SAYS, "is gone: put its template back"},
      {ORDER, "promote --full"}, {PODS, "2=4"}, {HAS, "{phase: Healthy}"}}},
    {"an abort keeps the last pods that serve", HALF_THEN_PAUSE,
     {{IMAGE, "2"}, {DELETE, "1"}, {ORDER, "abort"}, {PODS, "2=2"}}},
    {"a canary that passes its steps replaces a deleted stable ReplicaSet", "[{plugin: {name: a}}]",
     {{IMAGE, "2"}, {DELETE, "1"}, {PODS, ""}, {ANSWER, "Run", PASSES}, {PODS, "2=4"},
      {HAS, "{phase: Healthy}"}}},
    {"between releases a deleted ReplicaSet is made again", HALF_THEN_PAUSE,
     {{DELETE, "1"}, {PODS, "1=4"}, {HAS, "{phase: Healthy}"}}},

    {"a release writes its turning points and no more",
     "[{setWeight: 50}, {plugin: {name: a}}, " ANALYSIS ", {setWeight: 100}]",
     {{SPEC, "{replicas: 2}"}, {WAIT, "1h"}, {COST}, {IMAGE, "2"}, {ANSWER, "Run", PASSES},
      {VERDICT, STEP_RUN, "Successful"}, {HAS, "{phase: Healthy, updatedReplicas: 2}"},
      {WAIT, "1h"}, {COST, "12"}}},
    {"the promotion shares a write with Healthy", "[]",
     {{SPEC, "{replicas: 1}"}, {WAIT, "1h"}, {COST}, {IMAGE, "2"}, {HAS, "{phase: Healthy}"},
      {COST, "6"}}},
    {"counts alone wait a second", HALF_THEN_PAUSE,
     {{IMAGE, "bad"}, {HAS, "{updatedReplicas: null}"}, {COST}, {WAIT, "1s"},
      {HAS, "{updatedReplicas: 2, replicas: 5}"}, {COST, "1"}}},
    {"counts wait longer behind a queue", HALF_THEN_PAUSE,
     {{BUSY}, {IMAGE, "bad"}, {WAIT, "59s"}, {HAS, "{updatedReplicas: null}"}, {WAIT, "1s"},
      {HAS, "{updatedReplicas: 2}"}}},
    {"whoever scales is told at once", HALF_THEN_PAUSE,
     {{BUSY}, {IMAGE, "bad"}, {SPEC, "{replicas: 8}"}, {HAS, "{HPAReplicas: 8, updatedReplicas: 4}"}}},

    {"plugins run in turn", TWO_PLUGINS,
     {{IMAGE, "2"}, {HAS, "{canary: {stepPluginStatuses: [{index: 1, name: a, operation: Run}]}}"},
      {ANSWER, "Run", PASSES}, {CALLS, "Run", "{step_index: 2, config_json: '{\"k\":1}'}"},
      {ANSWER, "Run", POLLS}, {SAYS, "step 3/3 (plugin b): busy"}, {CALLS}, {WAIT, "5s"},
      {CALLS, "Run", "{status_json: '{\"n\":7}'}"}, {ANSWER, "Run", PASSES}, {PODS, "2=4"}}},
    {"a failed plugin aborts, and is not undone", TWO_PLUGINS,
     {{IMAGE, "2"}, {ANSWER, "Run", PASSES}, {ANSWER, "Run", "{phase: PHASE_FAILED, message: nope}"},
      {PODS, "1=4"}, {CALLS, "Abort", "{plugin_name: a, reason: 'step 3/3 (plugin b): nope'}"},
      {ANSWER, "Abort", "{}"}, {CALLS}, {SAYS, "revision 2: step 3/3 (plugin b): nope"}}},
    {"an abort undoes last first, errors included", TWO_PLUGINS,
     {{IMAGE, "2"}, {ANSWER, "Run", PASSES}, {ANSWER, "Run", "!down"}, {ORDER, "abort"},
      {PODS, "1=4"}, {CALLS, "Abort", "{plugin_name: b}"}, {ANSWER, "Abort", "!down"}, {WAIT, "1s"},
      {ANSWER, "Abort", "!down"}, {WAIT, "2s"}, {ANSWER, "Abort", "!still down"},
      {CALLS, "Abort", "{plugin_name: a}"}, {ANSWER, "Abort", "{}"}, {WAIT, "1h"}, {CALLS},
      {SAYS, "Abort of plugin b failed: still down"}}},
    {"errors back off, and pass nothing", "[{plugin: {name: a}}]",
     {{IMAGE, "2"}, {ANSWER, "Run", "!down"}, {SAYS, "(plugin a): error: down"}, {WAIT, "1s"},
      {ANSWER, "Run", "{}"}, {WAIT, "1s"}, {CALLS}, {PODS, "1=4"},
      {HAS, "{canary: {stepPluginStatuses: [{phase: Error, backoff: 2s, executions: 2}]}}"}}},
    {"a disabled plugin is passed over", "[{plugin: {name: a}}]",
     {{IMAGE, "2"}, {ANSWER, "Run", "!disabled"},
      {HAS, "{phase: Healthy, canary: {stepPluginStatuses: [{disabled: true}]}}"}}},
    {"an unknown plugin blocks", "[{plugin: {name: a}}]",
     {{IMAGE, "2"}, {ANSWER, "Run", "!unknown"}, {CALLS}, {SAYS, "(plugin a): unknown"},
      {HAS, "{canary: {stepPluginStatuses: null}}"}, {WAIT, "30s"}, {ANSWER, "Run", PASSES},
      {PODS, "2=4"}}},
    {"a waiting plugin stops the deadline", "[{plugin: {name: a}}]",
     {{IMAGE, "2"}, {ANSWER, "Run", "{phase: PHASE_RUNNING, waiting: true, requeue_after_ms: 3600000}"},
      {FORGET}, {WAIT, "1h"}, {HAS, "{phase: Progressing}"}, {ANSWER, "Run", POLLS},
      {HAS, "{phase: Progressing}"}, {WAIT, "11m"}, {SAYS, "timed out progressing; step 1/1"}}},
    {"a skipped plugin is terminated", TWO_PLUGINS,
     {{IMAGE, "2"}, {ORDER, "promote"}, {CALLS, "Terminate", "{plugin_name: a}"},
      {CALLS, "Run", "{plugin_name: b}"}}},
    {"a full promotion does not wait for Terminate", TWO_PLUGINS,
     {{IMAGE, "2"}, {ORDER, "promote --full"}, {PODS, "2=4"}, {CALLS, "Terminate", "{step_index: 1}"}}},
    {"a deletion terminates the step that runs, and undoes none", TWO_PLUGINS,
     {{IMAGE, "2"}, {ANSWER, "Run", PASSES}, {ANSWER, "Run", POLLS},
      {BOTH, "{metadata: {deletionTimestamp: '2026-01-05T12:00:00Z'}}"},
      {CALLS, "Terminate", "{config_json: '{\"k\":1}', reason: the Rollout was deleted}"},
      {ANSWER, "Terminate", "{}"}, {WAIT, "1h"}, {CALLS}, {PODS, "1=2 2=2"}}},
    {"a newer revision terminates before it forgets", TWO_PLUGINS,
     {{IMAGE, "2"}, {ANSWER, "Run", POLLS}, {IMAGE, "3"}, {PODS, "1=2 3=2"}, {FORGET},
      {CALLS, "Terminate", "{status_json: '{\"n\":7}'}"}, {SAYS, "the last attempt's steps"},
      {ANSWER, "Terminate", "{}"}, {CALLS, "Run", "{status_json: null}"},
      {HAS, "{canary: {stepPluginStatuses: [{operation: Run, executions: null}]}}"}}},

    {"an analysis must pass", "[" ANALYSIS ", " ANALYSIS "]",
     {{IMAGE, "2"}, {WAIT, "1h"}, {HAS, "{phase: Progressing}"}, {VERDICT, STEP_RUN, "Successful"},
      {RUNS, "[{}, {metadata: {labels: {app: web, rollout-type: Step, step-index: '1'}}}]"},
      {VERDICT, STEP_RUN, "Failed"}, {SAYS, "is Failed: as measured"}, {ORDER, "retry"},
      {RUNS, "[{}, {status: null}, {}]"}, {HAS, "{currentStepIndex: 0}"}}},
    {"an inconclusive analysis waits for a person", "[" ANALYSIS "]",
     {{IMAGE, "2"}, {VERDICT, STEP_RUN, "Inconclusive"}, {SAYS, "InconclusiveAnalysisRun"},
      {STATUS, "{pauseConditions: null}"}, {RUNS, "[{}, {status: null}]"},
      {VERDICT, STEP_RUN, "Inconclusive"}, {ORDER, "promote"}, {PODS, "2=4"}}},
    {"a skipped analysis does not answer for the next", "[" ANALYSIS ", " ANALYSIS "]",
     {{IMAGE, "2"}, {ORDER, "promote"},
      {RUNS, "[{spec: {terminate: true}}, {spec: {terminate: null}}]"}}},
    {"a paused release passes no analysis", "[" ANALYSIS "]",
     {{IMAGE, "2"}, {ORDER, "pause"}, {VERDICT, STEP_RUN, "Successful"},
      {HAS, "{currentStepIndex: 0}"}, {SPEC, "{paused: false}"}, {PODS, "2=4"}, {RUNS, "[{}]"}}},
    {"a background analysis ends with the release", HALF_THEN_PAUSE,
     {{SPEC, BACKGROUND}, {RUNS, "[]"}, {IMAGE, "2"}, {ORDER, "promote"},
      {RUNS, "[{metadata: {labels: {rollout-type: Background}}, spec: {terminate: true}}]"}}},
    {"nothing moves while the background analysis cannot be created", "[{setWeight: 50}]",
     {{SPEC, BACKGROUND}, {REFUSE, "2"}, {PODS, "2=4"}}},
    {"a canary with no steps waits for its background analysis too", "[]",
     {{SPEC, BACKGROUND}, {REFUSE, "2"}, {PODS, "2=4"}, {RUNS, "[{}]"}}},
    {"a background analysis starts at its step", "[{pause: {}}, {pause: {}}]",
     {{SPEC, BACKGROUND}, {SPEC, "{strategy: {canary: {analysis: {startingStep: 1}}}}"}, {IMAGE, "2"},
      {RUNS, "[]"}, {ORDER, "promote"}, {VERDICT, BACKGROUND_RUN, "Error"},
      {SAYS, "background analysis: AnalysisRun"}}},
    {"an inconclusive background analysis outlasts a timed pause", "[{pause: {duration: 1m}}]",
     {{SPEC, BACKGROUND}, {IMAGE, "2"}, {VERDICT, BACKGROUND_RUN, "Inconclusive"}, {WAIT, "1h"},
      {SAYS, "InconclusiveAnalysisRun"}, {PODS, "1=4"}, {ORDER, "promote"}, {PODS, "2=4"}}},
    {"old runs go with their ReplicaSets", "[" ANALYSIS "]",
     {{SPEC, "{revisionHistoryLimit: 0}"}, {IMAGE, "2"}, {VERDICT, STEP_RUN, "Successful"},
      {IMAGE, "3"}, {VERDICT, STEP_RUN, "Successful"}, {RUNS, "[{}]"}}},
};
/* clang-format on */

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
    const sl_ask *dry_run = scene_asked(s, "replicasets");
    bool asked = dry_run && !sl_map_get(&s->answers, dry_run->id);
    if (asked)
        scene_answer(s, dry_run, sl_arena_own(&s->arena, sl_json_dump(dry_run->request.body)));
    return asked;
}

static struct {
    bool down, busy;
    int64_t cost;
} engine;

static void plan(sl_pass *pass)
{
    pass->busy = engine.busy;
    sl_rollout_plan(pass);
}

static void settle(scene *s)
{
    for (int passes = 0; !engine.down; passes++) {
        assert_true(passes < 60);
        const sl_pass *pass = scene_plan(s, plan, &sl_kind_rollout, "web");
        check_status_goes_first(pass);
        engine.cost += (int64_t)pass->writes.count;
        SL_EACH (event, pass->events)
            engine.cost += event->severity != SL_QUIET;
        bool asked = answer_dry_run(s);
        scene_apply(s);
        if (!run_pods(s) && !asked && !pass->writes.count && pass->wake_ms != s->now_ms)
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

static sl_order order;

static void obey(sl_pass *pass)
{
    sl_error err = {0};
    sl_rollout_obey(pass, &order, &err);
    assert_string_equal(err.text, "");
}

static void give_order(scene *s, const char *words)
{
    const char *verbs[] = {"promote", "pause", "abort", "retry", "undo"};
    for (size_t verb = 0; verb < SL_COUNT(verbs); verb++)
        if (sl_after(words, verbs[verb]))
            order = (sl_order){verb, sl_ends_with(words, "--full")};
    scene_plan(s, obey, &sl_kind_rollout, "web");
    scene_apply(s);
}

static void answer(scene *s, const char *method, const char *response)
{
    const char *error = sl_after(response, "!");
    int code = sl_equal(error, "disabled")  ? -ESHUTDOWN
               : sl_equal(error, "unknown") ? -ENOENT
                                            : -EIO;
    if (error)
        scene_refuse(s, scene_asked(s, method), code, error);
    else
        scene_answer(s, scene_asked(s, method), response);
}

static void check_calls(scene *s, const char *method, const char *request)
{
    const sl_ask *ask = scene_asked(s, method ? method : "StepPlugin");
    assert_true(!ask == !method);
    if (ask)
        assert_json_has(ask->call.request, request);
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
    else if (b->what == ORDER)
        give_order(s, b->text);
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
    else if (b->what == BUSY)
        engine.busy = true;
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
    else if (b->what == RUNS)
        check_runs(s, b->text);
    else
        happen(s, b);
}

static void check_story(void **state)
{
    const story *row = *state;
    SCENE(s);
    engine.down = engine.busy = false;
    scene_add(
        &s, &sl_kind_analysis_template,
        "{metadata: {name: errors}, spec: {metrics: [{name: errors, provider: {web: {url: x}}}]}}");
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

int main(void)
{
    return RUN_ROWS(stories, check_story);
}
