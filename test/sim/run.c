#include "run.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "cleanups.h"
#include "controller.h"
#include "fakes/fakes.h"
#include "green.h"
#include "kubernetes.h"
#include "pods.h"
#include "promises.h"
#include "samples.h"

#define START_MS INT64_C(1767614400000)
/* Longer than any wait in a scenario, and than the default progress deadline. */
#define SILENCE_MS (15 * SL_MINUTE)
/* Longer than a silent watch and the longest back-off together. */
#define RECOVERY_MS (4 * SL_MINUTE)
#define MAX_STEPS_TO_REST 300000
#define MAX_TURNS 8
#define MAX_NUDGES 50

static void trace_change(world *w, const sim_change *change)
{
    json_auto_t *diff = sl_json_diff(change->before, change->after);
    SL_AUTO_FREE char *text = sl_json_dump(diff);
    sim_print(w, "%s %s %s: %s", change->planned_ms ? "SLUICE" : "someone",
              !change->after   ? "deletes"
              : change->before ? "changes"
                               : "creates",
              sl_ref_text(&w->arena, change->ref), change->after ? text : "");
}

static bool was_deleted(const world *w, sl_ref ref)
{
    SL_EACH (change, w->api.log)
        if (!change->after && sim_is(change, ref.kind, ref.name))
            return true;
    return false;
}

static void on_change(const sim_change *change, void *userdata)
{
    world *w = userdata;
    if (w->verbose)
        trace_change(w, change);
    if (!change->before && was_deleted(w, change->ref))
        sim_note(w, SIM_RECREATED);
    if (change->planned_ms && change->after) {
        sim_check_written(w, change);
        sim_check_green_write(w, change);
        if (w->samples)
            sim_sample(w, change);
    }
    sim_cleanups_notice(w, change);
    w->scenario->check(w, change);
    sim_kubernetes_notice(w, change);
    sim_network_notice(w);
}

static void run_for(world *w, int64_t ms, int64_t steps)
{
    int64_t until_ms = w->now_ms + ms;
    while (steps-- > 0 && !w->failure && sim_step(w, until_ms))
        ;
}

/* Runs until the controller has written nothing for that long. */
static void come_to_rest(world *w, int64_t silence_ms)
{
    int64_t since_ms = w->now_ms;
    for (int steps = 0;
         !w->failure &&
         sim_step(w, SL_MAX(SL_MAX(since_ms, w->up_ms), w->last_write_ms) + silence_ms);
         steps++)
        if (steps == MAX_STEPS_TO_REST)
            sim_fail(w, "the controller never comes to rest");
}

/* Anything from no time at all to a whole release, with short whiles as likely as long ones. */
static void run_a_while(world *w)
{
    run_for(w, SL_MINUTE, sim_pick(w, 2 * w->scenario->pace >> sim_pick(w, 7)));
}

static void run_until_delicate(world *w)
{
    int64_t until_ms = w->now_ms + SL_MINUTE;
    while (!w->failure && !w->scenario->is_delicate(w) && sim_step(w, until_ms))
        ;
}

/* The faults that last for a while. */
static void strike(world *w)
{
    bool reads_fail = sim_chance(w, 12);
    if (reads_fail) {
        sim_make_unreadable(w);
        sim_network_break_unreadable(w);
    }
    /* Much is read only at the start. */
    if (sim_chance(w, reads_fail ? 40 : 8))
        sim_outage(w);
    if (sim_chance(w, 10))
        sim_pods_fail(w, 40 * SL_SECOND >> sim_pick(w, 5));
}

static void first_release(world *w, bool faults)
{
    w->scenario->begin(w);
    sim_promises_begin(w);
    if (faults && sim_chance(w, 25)) {
        sim_faults_begin(w);
        run_a_while(w);
        sim_faults_end(w);
    }
    come_to_rest(w, 10 * SL_SECOND);
}

static void storm(world *w, bool faults)
{
    int64_t turns = 1 + sim_pick(w, MAX_TURNS), hang_turn = sim_pick(w, 4 * turns);
    if (faults)
        sim_faults_begin(w);
    for (int turn = 0; turn < turns && !w->failure; turn++) {
        if (faults && turn == hang_turn) {
            sim_note(w, SIM_PLUGINS_HANG);
            w->faults.plugins_hang = true;
        }
        w->scenario->meddle(w, turn);
        if (w->scenario->is_delicate && sim_chance(w, 30))
            run_until_delicate(w);
        else
            run_a_while(w);
        if (faults)
            strike(w);
    }
    run_for(w, SL_MINUTE, sim_pick(w, w->scenario->pace));
    sim_faults_end(w);
    run_for(w, w->faults.unreadable.until_ms - w->now_ms, MAX_STEPS_TO_REST);
    sim_trace(w, "the faults end");

    if (w->faults.plugins_hang && w->scenario->check_hung) {
        run_for(w, RECOVERY_MS, MAX_STEPS_TO_REST);
        w->scenario->check_hung(w);
    }
    w->faults.plugins_hang = false;
}

static void conclude(world *w)
{
    int nudges = 0;
    do {
        come_to_rest(w, SILENCE_MS);
        sim_check_green_at_rest(w);
        if (++nudges > MAX_NUDGES)
            sim_fail(w, "the release does not end, whatever a person does");
    } while (!w->failure && (sim_cleanups_nudge(w) || w->scenario->nudge(w)));
    sim_cleanups_check_end(w);
    w->scenario->check_end(w);
    sim_check_neighbours(w);
}

/* Pods fail after the end. That must show, and be forgotten once they are back. */
static void aftershock(world *w)
{
    sim_pods_fail(w, SL_MINUTE);
    run_for(w, SL_MINUTE / 2, MAX_STEPS_TO_REST);
    sim_check_green_at_rest(w);
    come_to_rest(w, SL_MINUTE);
    w->scenario->check_end(w);
}

int64_t sim_run(const sim_options *options, int64_t counts[SIM_FAULT_COUNT], sl_error *err)
{
    static const char *home[] = {SIM_NAMESPACE};
    world w = {.scenario = options->scenario,
               .random = options->seed,
               .started_ms = START_MS,
               .now_ms = START_MS,
               .api = {&w.arena, &w.now_ms, options->recording, on_change, &w},
               .faults = {.crash_at = options->crash_at, .counts = counts},
               .settings = {.home_namespace = SIM_NAMESPACE,
                            .config_map = "sluice-config",
                            .application_namespaces = {home, 1},
                            .chart_interval_ms = SL_MINUTE},
               .samples = options->samples,
               .verbose = options->verbose};
    sim_cleanups_begin(&w);
    sim_controller_start(&w);
    first_release(&w, options->faults);
    storm(&w, options->faults);
    conclude(&w);
    if (options->faults && sim_chance(&w, 15))
        aftershock(&w);
    sim_parse_forget_all(&w);
    int64_t r = w.failure ? sl_error_set(err, -EINVAL, "%s", w.failure) : w.faults.crash_points;

    sim_controller_stop(&w);
    while (w.agenda.count > 0)
        sim_step(&w, INT64_MAX);
    sim_parse_forget_all(&w);
    sl_map_done(&w.deliveries, NULL);
    sl_map_done(&w.pods, NULL);
    sim_api_done(&w.api);
    sl_arena_done(&w.arena);
    return r;
}
