/* One Rollout with random bounds and steps, which people edit, scale, command and recreate at any
 * time. No plan may exceed the surge, break the availability bound, skip a step or lose a command.
 */
#include "scenarios/canary.h"

#include "people.h"
#include "plan/rollout/rollout.h"
#include "promises.h"
#include "scenario.h"

static json_t *random_step(world *w)
{
    switch (sim_pick(w, 6)) {
    case 0:
        return sim_yaml(w, "{setWeight: %" PRId64 "}", sim_pick(w, 101));
    case 1:
        return sim_yaml(w, "{setWeight: %" PRId64 "}", 10 * sim_pick(w, 11));
    case 2:
        return sim_yaml(w, "{pause: {duration: %" PRId64 "s}}", 1 + sim_pick(w, 5));
    case 3:
        return sim_yaml(w, "{pause: {}}");
    case 4:
        return sim_plugin_step(w, PLUGIN);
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

static void create(world *w, const char *image)
{
    const canary *c = w->state;
    json_t *rollout = sim_rollout(w, NAME, image);
    sl_json_set_int(sl_json_at(rollout, "spec"), "replicas", 1 + sim_pick(w, 12));
    json_object_del(sl_json_at(rollout, "spec"), "progressDeadlineSeconds");
    json_object_update(sim_canary_of(rollout),
                       sim_yaml(w, "{maxSurge: '%" PRId64 "%%', maxUnavailable: %" PRId64 "}",
                                c->surge_percent, c->unavailable));
    sl_json_set(sim_canary_of(rollout), "steps", random_steps(w));
    sim_create(w, &sl_kind_rollout, rollout);
}

static void begin(world *w)
{
    canary *c = w->state = SL_NEW(&w->arena, canary, 1);
    c->surge_percent = 25 * sim_pick(w, 5);
    c->unavailable = sim_pick(w, 4);
    c->unavailable += !c->surge_percent && !c->unavailable;
    c->passes = sim_pack(w, "{}");
    sim_create_analysis_template(w);
    create(w, "v0");
}

/* ---- People and plugins. */

static void command(world *w, sl_command given)
{
    canary *c = w->state, was = *c;
    c->promoted |= given.verb == SL_COMMAND_PROMOTE;
    c->resumed |=
        given.verb == SL_COMMAND_PROMOTE && sl_json_at(rollout_of(w), "status", "pauseConditions");
    if (!sim_command(w, &sl_kind_rollout, NAME, sl_rollout_apply_command, given)) {
        *c = was;
        return;
    }
    if (given.verb != SL_COMMAND_PAUSE && (given.verb != SL_COMMAND_PROMOTE || given.full))
        c->aborted = given.verb == SL_COMMAND_ABORT;
    c->abort_ordered |= given.verb == SL_COMMAND_ABORT;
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
    ((canary *)w->state)->aborted = false;
    edit(w, sim_yaml(w, "{template: {spec: {containers: [{name: c, image: %s}]}}}", image));
}

/* With the stable image, so that the new one's first ReplicaSet finds its name taken. */
static void recreate(world *w)
{
    const char *image = sl_or(sim_image_of(stable_set(w)), "v0");
    ((canary *)w->state)->aborted = false;
    sim_delete(w, &sl_kind_rollout, NAME);
    create(w, image);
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

    if (is_invalid(rollout_of(w)) && choice % 2) {
        edit_canary(w, UNSUPPORTED, NULL);
    } else if (choice < 20) {
        set_image(w, sim_text(w, "v%d%s", ++c->images, SIM_ANY(w, fates)));
    } else if (choice < 34) {
        edit(w, sim_yaml(w, "{replicas: %" PRId64 "}", 1 + sim_pick(w, 12)));
    } else if (choice < 40) {
        c->aborted = false;
        edit_canary(w, "steps", random_steps(w));
    } else if (choice < 44) {
        edit_canary(w, UNSUPPORTED, sim_yaml(w, "{nginx: {stableIngress: cart}}"));
    } else if (choice < 47) {
        recreate(w);
    } else if (choice < 50) {
        c->robbed = true;
        sim_delete_any(w, owned(w, &sl_kind_replica_set));
    } else if (choice < 54) {
        sim_delete_any(w, owned(w, &sl_kind_analysis_run));
    } else {
        command(w, SIM_ANY(w, commands));
    }
}

static sl_reply serve(world *w, const sl_async_call *call)
{
    canary *c = w->state;
    const char *hash = sim_metric_subject(w, &call->plugin_call);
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

static bool nudge(world *w)
{
    canary *c = w->state;
    const json_t *rollout = rollout_of(w), *stable = stable_set(w);
    const char *message = sl_json_str(rollout, "status", "message");
    bool paused = sl_equal(sl_json_str(rollout, "status", "phase"), "Paused");

    if (is_invalid(rollout)) {
        sim_check_says(w, "a refused Rollout", message, UNSUPPORTED);
        edit_canary(w, UNSUPPORTED, NULL);
    } else if (sl_json_bool(rollout, "spec", "paused")) {
        edit(w, sim_yaml(w, "{paused: false}"));
    } else if (!stable || !runs(stable)) {
        if (!stable && !c->robbed)
            sim_fail(w, "the stable ReplicaSet is gone: %s", sl_or(message, ""));
        if (!runs(rollout))
            set_image(w, sim_text(w, "v%d", ++c->images));
        else
            command(w, (sl_command){SL_COMMAND_PROMOTE, true});
    } else if (paused) {
        if (c->resumed)
            sim_fail(w, "a promotion was lost");
        command(w, (sl_command){SL_COMMAND_PROMOTE});
    } else if (!runs(rollout) && !sl_json_bool(rollout, "status", "abort")) {
        command(w, (sl_command){SL_COMMAND_ABORT});
    } else {
        return false;
    }
    return true;
}

const sim_scenario sim_canary = {"canary",          begin, meddle,           serve, canary_check,
                                 canary_check_hung, nudge, canary_check_end, runs,  .pace = 400};
