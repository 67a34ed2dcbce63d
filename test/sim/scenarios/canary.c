/* One Rollout with random bounds and steps, which people edit, scale, command and recreate at any
 * time. No plan may exceed the surge, break the availability bound, skip a step or lose a command.
 */
#include "scenarios/canary.h"

#include <string.h>

#include "domain/rolled_back.h"
#include "people.h"
#include "plan/replicaset/read.h"
#include "plan/rollout/rollout.h"
#include "promises.h"
#include "scenario.h"

/* How long a person waits for a deletion, before taking its finalizer away. */
#define PATIENCE_MS (3 * SL_MINUTE)

static json_t *random_step(world *w)
{
    switch (sim_pick(w, 8)) {
    case 0:
        return sim_yaml(w, "{setWeight: %" PRId64 "}", sim_pick(w, 101));
    case 1:
        return sim_yaml(w, "{setWeight: %" PRId64 "}", 10 * sim_pick(w, 11));
    case 2:
    case 3:
        return sim_yaml(w, "{pause: {duration: %" PRId64 "s}}", 1 + sim_pick(w, 5));
    case 4:
        return sim_yaml(w, "{pause: {}}");
    case 5:
    case 6:
        return sim_plugin_step(w, PLUGIN, sim_pick(w, 3));
    default:
        return sim_analysis_step(w, "valueFrom: {podTemplateHashValue: Latest}");
    }
}

static json_t *random_steps(world *w)
{
    json_t *steps = sim_pack(w, "[]");
    for (int64_t count = 1 + sim_pick(w, 6); count > 0; count--)
        json_array_append(steps, random_step(w));
    return steps;
}

static void create_workload(world *w, const char *image)
{
    json_t *deployment = sim_rollout(w, NAME, image), *spec = sl_json_at(deployment, "spec");
    json_object_del(spec, "strategy");
    sl_json_set_int(spec, "replicas", 3);
    sim_create(w, &sl_kind_deployment, deployment);
}

static void create(world *w, const char *image)
{
    static const char *const scale_downs[] = {"never", "onsuccess", "progressively"};
    canary *c = w->state;
    c->left = sim_pack(w, "{}");
    c->back_to = NULL;
    json_t *rollout = sim_rollout(w, NAME, image), *spec = sl_json_at(rollout, "spec");
    json_t *strategy = sim_canary_of(rollout);
    sl_json_set_int(spec, "replicas", 1 + sim_pick(w, 12));
    json_object_del(spec, "progressDeadlineSeconds");
    json_object_update(strategy,
                       sim_yaml(w, "{maxSurge: '%" PRId64 "%%', maxUnavailable: %" PRId64 "}",
                                c->surge_percent, c->unavailable));
    sl_json_set(strategy, "steps", random_steps(w));
    if (c->has_background)
        sl_json_set(strategy, "analysis",
                    sim_yaml(w,
                             "{templates: [{templateName: watch}], startingStep: %d, args: ["
                             "{name: hash, valueFrom: {podTemplateHashValue: Latest}}]}",
                             sim_chance(w, 25)));
    if (c->has_services)
        json_object_update(strategy, sim_yaml(w, "{stableService: " STABLE_SERVICE
                                                 ", canaryService: " CANARY_SERVICE "}"));
    if (c->has_workload) {
        sim_delete(w, &sl_kind_deployment, NAME);
        create_workload(w, image);
        json_object_del(spec, "template");
        sl_json_set(
            spec, "workloadRef",
            sim_yaml(w, "{apiVersion: apps/v1, kind: Deployment, name: " NAME ", scaleDown: %s}",
                     SIM_ANY(w, scale_downs)));
    }
    sim_create(w, &sl_kind_rollout, rollout);
}

static void create_service(world *w, const char *name)
{
    sim_create(w, &sl_kind_service,
               sim_yaml(w,
                        "{metadata: {name: %s}, spec: {selector: {app: " NAME "},"
                        " ports: [{port: 80}]}}",
                        name));
}

/* It ends after a while, or a release that waits for a person would never come to rest. */
static void create_background_template(world *w)
{
    sim_create(w, &sl_kind_analysis_template,
               sim_yaml(w,
                        "{metadata: {name: watch}, spec: {args: [{name: hash}], metrics: ["
                        "{name: " BACKGROUND_METRIC ", count: 10, interval: %s,"
                        " successCondition: 'result < 0.5',"
                        " provider: {plugin: {acme/errors: {of: 'watch {{args.hash}}'}}}}]}}",
                        sl_duration_format(BACKGROUND_INTERVAL_MS).text));
}

static void begin(world *w)
{
    canary *c = w->state = SL_NEW(&w->arena, canary, 1);
    c->surge_percent = 25 * sim_pick(w, 5);
    c->unavailable = sim_pick(w, 4);
    c->unavailable += !c->surge_percent && !c->unavailable;
    c->has_background = sim_chance(w, 45);
    c->has_services = sim_chance(w, 35);
    c->has_workload = sim_chance(w, 20);
    c->passes = sim_pack(w, "{}");
    sim_create_analysis_template(w, 2);
    if (c->has_background)
        create_background_template(w);
    if (c->has_services) {
        create_service(w, STABLE_SERVICE);
        create_service(w, CANARY_SERVICE);
    }
    create(w, "v0");
}

/* ---- People and plugins. */

static bool command(world *w, sl_command given)
{
    canary *c = w->state, was = *c;
    c->promoted |= given.verb == SL_COMMAND_PROMOTE;
    c->resumed |=
        given.verb == SL_COMMAND_PROMOTE && sl_json_at(rollout_of(w), "status", "pauseConditions");
    const char *record = sl_annotation(rollout_of(w), SL_ROLLED_BACK_ANNOTATION);
    if (!sim_command(w, &sl_kind_rollout, NAME, sl_rollout_apply_command, given)) {
        *c = was;
        return false;
    }
    if (given.verb == SL_COMMAND_RETRY &&
        !sl_equal(record, sl_annotation(rollout_of(w), SL_ROLLED_BACK_ANNOTATION))) {
        json_object_del(c->left, sim_image_of(holder_of(w)));
        c->back_to = NULL;
    }
    if (given.verb != SL_COMMAND_PAUSE && (given.verb != SL_COMMAND_PROMOTE || given.full))
        c->aborted = given.verb == SL_COMMAND_ABORT;
    c->abort_ordered |= given.verb == SL_COMMAND_ABORT;
    return true;
}

static void roll_back(world *w)
{
    canary *c = w->state;
    sl_objects sets = owned(w, &sl_kind_replica_set);
    const json_t *target = sets.count ? sets.items[sim_pick(w, (int64_t)sets.count)].json : NULL;
    if (!target || !command(w, (sl_command){SL_COMMAND_ROLLBACK,
                                            .to = sl_annotation(target, SL_REVISION_ANNOTATION)}))
        return;
    int64_t revision = sl_annotation_number(target, SL_REVISION_ANNOTATION);
    SL_EACH (set, sets)
        if (sl_annotation_number(set->json, SL_REVISION_ANNOTATION) > revision)
            sl_json_set_bool(c->left, sim_image_of(set->json), true);
    sl_json_set_bool(c->left, sim_image_of(holder_of(w)), true);
    c->back_to = sim_image_of(target);
    json_object_del(c->left, c->back_to);
}

static void edit(world *w, json_t *spec)
{
    sim_edit(w, &sl_kind_rollout, NAME, sim_pack(w, "{s:O}", "spec", spec));
}

static void edit_canary(world *w, const char *key, json_t *value)
{
    edit(w, sim_pack(w, "{s:{s:{s:O?}}}", "strategy", "canary", key, value));
}

static void set_image(world *w, const char *image)
{
    canary *c = w->state;
    c->aborted = false;
    c->turns_bad_ms = w->now_ms + sim_pick(w, 16 * SL_SECOND);
    if (c->has_workload)
        sim_note(w, SIM_WORKLOAD_EDITED);
    sim_edit(
        w, c->has_workload ? &sl_kind_deployment : &sl_kind_rollout, NAME,
        sim_yaml(w, "{spec: {template: {spec: {containers: [{name: c, image: %s}]}}}}", image));
}

static void delete_workload(world *w)
{
    canary *c = w->state;
    c->image = sim_image_of(holder_of(w));
    sim_delete(w, &sl_kind_deployment, NAME);
}

/* Argo itself does nothing here. */
static void start_argo(world *w)
{
    ((canary *)w->state)->argo_since_ms = w->now_ms;
    sim_note(w, SIM_ARGO_HOLDS_LEASE);
    sim_create(w, &sl_kind_lease,
               sim_yaml(w,
                        "{metadata: {name: " ARGO_LEASE "}, spec: {holderIdentity: argo_1,"
                        " leaseDurationSeconds: 86400, renewTime: '%.19s.000000Z'}}",
                        sl_time_format(w->now_ms).text));
}

static bool argo_runs(world *w)
{
    return sim_get(w, &sl_kind_lease, ARGO_LEASE);
}

/* With the stable image, so that the new one's first ReplicaSet finds its name taken. */
static void recreate(world *w)
{
    const char *image = sl_or(sim_image_of(stable_set(w)), "v0");
    ((canary *)w->state)->aborted = false;
    sim_delete(w, &sl_kind_rollout, NAME);
    for (int64_t until_ms = w->now_ms + PATIENCE_MS; rollout_of(w) && sim_step(w, until_ms);)
        ;
    if (rollout_of(w))
        sim_edit(w, &sl_kind_rollout, NAME, sim_yaml(w, "{metadata: {finalizers: null}}"));
    create(w, image);
}

static bool is_at_plugin_step(world *w)
{
    const json_t *rollout = rollout_of(w);
    return sl_json_at(current_step(rollout), "plugin") &&
           sl_equal(sl_json_str(rollout, "status", "phase"), "Progressing");
}

/* A new image, new steps or a deletion, each of which leaves a plugin something to clean up. */
static void interrupt(world *w)
{
    canary *c = w->state;
    int64_t choice = sim_pick(w, 3);
    if (sim_chance(w, 30)) /* The controller may then find both at once. */
        command(w, (sl_command){SL_COMMAND_ABORT});
    c->aborted = false;
    if (choice == 0 && holder_of(w))
        set_image(w, sim_text(w, "v%d", ++c->images));
    else if (choice == 1)
        edit_canary(w, "steps", random_steps(w));
    else
        recreate(w);
}

static void meddle(world *w, int turn)
{
    static const sl_command commands[] = {
        {SL_COMMAND_PROMOTE}, {SL_COMMAND_PROMOTE}, {SL_COMMAND_PROMOTE, true},
        {SL_COMMAND_ABORT},   {SL_COMMAND_ABORT},   {SL_COMMAND_RETRY},
        {SL_COMMAND_RETRY},   {SL_COMMAND_PAUSE},   {SL_COMMAND_UNDO}};
    static const char *const fates[] = {"", "", "", "-bad", "-stuck"};
    canary *c = w->state;
    int64_t choice = turn == 0 ? 0 : sim_pick(w, 100);

    if (is_at_plugin_step(w) && sim_chance(w, 50)) {
        interrupt(w);
    } else if (is_invalid(rollout_of(w)) && choice % 2) {
        edit_canary(w, UNSUPPORTED, NULL);
    } else if (!holder_of(w) && (choice % 2 || choice < 20)) {
        create_workload(w, c->image);
    } else if (argo_runs(w) && choice % 3 == 1) {
        sim_delete(w, &sl_kind_lease, ARGO_LEASE);
    } else if (json_object_size(c->left) > 0 && holder_of(w) && sim_chance(w, 25)) {
        sim_note(w, SIM_REFUSED_COMES_BACK);
        set_image(w, json_object_iter_key(json_object_iter(c->left)));
    } else if (turn > 0 && sim_chance(w, 12)) {
        roll_back(w);
    } else if (choice < 20) {
        const char *fate = c->has_background && sim_chance(w, 50) ? "-sour" : SIM_ANY(w, fates);
        set_image(w, sim_text(w, "v%d%s", ++c->images, fate));
    } else if (choice < 34) {
        edit(w, sim_yaml(w, "{replicas: %" PRId64 "}", 1 + sim_pick(w, 12)));
    } else if (choice < 40) {
        c->aborted = false;
        edit_canary(w, "steps", random_steps(w));
    } else if (choice < 44) {
        edit_canary(w, UNSUPPORTED, sim_yaml(w, "{smi: {}}"));
    } else if (choice < 47) {
        recreate(w);
    } else if (choice < 50) {
        c->robbed = true;
        sim_delete_any(w, owned(w, &sl_kind_replica_set));
    } else if (choice < 54) {
        sim_delete_any(w, owned(w, &sl_kind_analysis_run));
    } else if (choice < 58 && !argo_runs(w)) {
        start_argo(w);
    } else if (choice < 66 && c->has_workload && holder_of(w)) {
        delete_workload(w);
    } else {
        command(w, SIM_ANY(w, commands));
    }
}

static sl_reply measure_in_background(world *w, const json_t *set)
{
    canary *c = w->state;
    bool turned = has_turned_bad(w, set), passes = !turned && !is_bad(set);
    sim_note(w, SIM_BACKGROUND_MEASURED);
    if (turned)
        sim_note(w, w->down_ms < c->turns_bad_ms && c->turns_bad_ms < w->up_ms
                        ? SIM_METRIC_TURNS_BAD_IN_OUTAGE
                        : SIM_METRIC_TURNS_BAD);
    if (passes && set == current_set(w))
        c->watched_ms = w->now_ms;
    return sim_measurement(w, passes);
}

static sl_reply serve(world *w, const sl_async_call *call)
{
    canary *c = w->state;
    const char *hash = sim_metric_subject(w, &call->plugin_call);
    if (sl_skip_prefix(hash, "watch "))
        return measure_in_background(w, set_with(w, sl_skip_prefix(hash, "watch ")));
    if (hash)
        return sim_measurement(w, !is_bad(set_with(w, hash)));

    sl_reply reply;
    if (!sim_is_verdict_due(w, &call->plugin_call, &reply))
        return reply;
    hash = sl_json_str(call->plugin_call.request, "new_revision");
    bool passes = !is_bad(set_with(w, hash));
    if (passes)
        sl_json_set_int(c->passes,
                        pass_key(w, hash, sl_json_int(call->plugin_call.request, "step_index")),
                        w->now_ms);
    return sim_verdict(w, passes);
}

/* The pods that it goes back to never start, or a person has deleted their ReplicaSet. */
static bool is_stuck_in_rollback(world *w)
{
    const canary *c = w->state;
    const char *message = sl_or(sl_json_str(rollout_of(w), "status", "message"), "");
    if (c->robbed && strstr(message, "Roll back to another revision"))
        return true;
    return c->back_to ? sl_ends_with(c->back_to, "-stuck")
                      : is_left(w, holder_of(w)) && !runs(stable_set(w));
}

static bool nudge(world *w)
{
    canary *c = w->state;
    const json_t *rollout = rollout_of(w), *stable = stable_set(w);
    const char *message = sl_json_str(rollout, "status", "message");
    bool paused = sl_equal(sl_json_str(rollout, "status", "phase"), "Paused");

    canary_check_abort(w);
    if (argo_runs(w)) {
        sim_delete(w, &sl_kind_lease, ARGO_LEASE);
    } else if (is_invalid(rollout)) {
        sim_check_says(w, "a refused Rollout", message, UNSUPPORTED);
        edit_canary(w, UNSUPPORTED, NULL);
    } else if (!holder_of(w)) {
        sim_check_says(w, "a Rollout without its workload", message, "workloadRef");
        create_workload(w, c->image);
    } else if (sl_json_bool(rollout, "spec", "paused")) {
        edit(w, sim_yaml(w, "{paused: false}"));
    } else if (is_stuck_in_rollback(w)) {
        command(w, (sl_command){SL_COMMAND_RETRY});
    } else if (!stable || !runs(stable)) {
        if (!stable && !c->robbed)
            sim_fail(w, "the stable ReplicaSet is gone: %s", sl_or(message, ""));
        if (!runs(holder_of(w)))
            set_image(w, sim_text(w, "v%d", ++c->images));
        else
            command(w, (sl_command){SL_COMMAND_PROMOTE, true});
    } else if (paused) {
        if (c->resumed)
            sim_fail(w, "a promotion was lost");
        command(w, (sl_command){SL_COMMAND_PROMOTE});
    } else if (!runs(holder_of(w)) && !is_left(w, holder_of(w)) &&
               !sl_json_bool(rollout, "status", "abort")) {
        command(w, (sl_command){SL_COMMAND_ABORT});
    } else {
        return false;
    }
    return true;
}

static int64_t startup_ms(world *w, const json_t *set)
{
    (void)w;
    return runs(set) ? 0 : SIM_NEVER;
}

static bool is_delicate(world *w)
{
    const json_t *rollout = rollout_of(w);
    return is_at_plugin_step(w) ||
           (sl_json_at(rollout, "status", "pauseConditions") && pause_ms_of(current_step(rollout)));
}

const sim_scenario sim_canary = {
    "canary",
    begin,
    meddle,
    serve,
    canary_check,
    canary_check_abort,
    nudge,
    canary_check_end,
    .startup_ms = startup_ms,
    .is_delicate = is_delicate,
    .pace = 400,
    .situations = SIM_BIT(SIM_PAUSE_ENDS_IN_OUTAGE) | SIM_BIT(SIM_BACKGROUND_MEASURED) |
                  SIM_BIT(SIM_METRIC_TURNS_BAD) | SIM_BIT(SIM_METRIC_TURNS_BAD_IN_OUTAGE) |
                  SIM_BIT(SIM_SERVICE_SWITCHED) | SIM_BIT(SIM_WORKLOAD_EDITED) |
                  SIM_BIT(SIM_WORKLOAD_SCALED_DOWN) | SIM_BIT(SIM_ARGO_HOLDS_LEASE) |
                  SIM_BIT(SIM_STEP_CLEANED_UP) | SIM_BIT(SIM_CLEANUP_GOES_ON) |
                  SIM_BIT(SIM_CLEANUP_SENT_AGAIN) | SIM_BIT(SIM_DELETION_WAITS) |
                  SIM_BIT(SIM_REFUSED_COMES_BACK),
};
