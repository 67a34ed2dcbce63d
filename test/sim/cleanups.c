#include "cleanups.h"

#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "people.h"
#include "plan/step/plugin_command.h"

#define SHORT_TIMEOUT_MS SL_SECOND

typedef struct execution {
    const char *id, *config;
    int64_t replies; /* to Run; the state of each is its number */
    int64_t stored;  /* the last of them that reached the status */
    bool began, has_verdict, failed;
    bool aborted; /* its release was */
    bool terminated, undone;
    bool excused; /* its object went before a finalizer could guard its Abort */
} execution;

struct sim_ledger {
    SL_LIST(execution) executions;
    sl_strings abandoned; /* how the ids begin of objects whose deletion did not have to wait */
};

void sim_cleanups_begin(world *w)
{
    w->ledger = SL_NEW(&w->arena, struct sim_ledger, 1);
    w->plugin_policy = (sl_plugin_policy){
        sim_chance(w, 35) ? SHORT_TIMEOUT_MS : SL_DEFAULT_CLEANUP_TIMEOUT_MS, sim_chance(w, 50)};
}

static execution *execution_named(world *w, const char *id)
{
    SL_EACH (each, w->ledger->executions)
        if (sl_equal(each->id, id))
            return each;
    execution *added = SL_PUSH(&w->arena, w->ledger->executions);
    *added = (execution){sl_arena_strdup(&w->arena, id)};
    return added;
}

static void check_request(world *w, execution *step, const sl_plugin_call *call)
{
    const char *config = sl_json_str(call->request, "config_json");
    step->config = step->config ? step->config : sl_arena_strdup(&w->arena, config);
    json_auto_t *first = sl_json_load(step->config), *now = sl_json_load(config);
    if (!json_equal(first, now))
        sim_fail(w, "%s of %s gets the config %s, and not %s", call->method, step->id,
                 sl_or(config, "of nothing"), step->config);

    json_auto_t *state = sl_json_load(sl_json_str(call->request, "status_json"));
    if (state && (json_object_size(state) != 2 || !sl_equal(sl_json_str(state, "of"), step->id)))
        sim_fail(w, "%s of %s gets a state that it never gave", call->method, step->id);
    if (!sl_equal(call->method, "StepPlugin/Run") && sl_json_int(state, "reply") != step->stored)
        sim_fail(w, "%s of %s gets the state of reply %" PRId64 ", and not of reply %" PRId64,
                 call->method, step->id, sl_json_int(state, "reply"), step->stored);
}

void sim_cleanups_serve(world *w, const sl_plugin_call *call, sl_reply reply)
{
    execution *step = execution_named(w, sl_json_str(call->request, "execution_id"));
    const char *phase = sl_json_str(reply.body, "phase");
    bool done = sl_equal(phase, "PHASE_SUCCESSFUL");
    check_request(w, step, call);
    if (!sl_equal(call->method, "StepPlugin/Run")) {
        step->terminated |= done;
        step->undone |= done && sl_equal(call->method, "StepPlugin/Abort");
        sim_note(w, done ? SIM_STEP_CLEANED_UP : SIM_CLEANUP_GOES_ON);
        return;
    }

    if (step->terminated)
        sim_fail(w, "%s runs again after its clean-up", step->id);
    step->began = true;
    step->failed |= sl_equal(phase, "PHASE_FAILED");
    step->has_verdict |= done || step->failed;
    sl_json_set_str(
        reply.body, "status_json",
        sim_text(w, "{\"of\":\"%s\",\"reply\":%" PRId64 "}", step->id, ++step->replies));
}

static bool is_aborted(const json_t *status)
{
    return sl_json_at(status, "abortedAt") || sl_one_of(sl_json_str(status, "release", "phase"),
                                                        SL_STRINGS("RollingBack", "RolledBack"));
}

/* Whether a person has aborted a Rollout's release, and the controller has not acted on it. */
static bool awaits_abort(const json_t *status)
{
    return sl_json_bool(status, "abort") && !sl_json_at(status, "abortedAt") &&
           !sl_equal(sl_json_str(status, "stableRS"), sl_json_str(status, "currentPodHash"));
}

static void note_runs(world *w, const json_t *object, bool aborted)
{
    sl_plugin_lists lists = sl_plugin_lists_of(&w->arena, sl_json_at(object, "status"));
    SL_EACH (list, lists)
        SL_EACH (entry, list->entries) {
            if (entry->operation != SL_PLUGIN_RUN)
                continue;
            execution *step = execution_named(w, sim_text(w, "%s-%" PRId64 "-%zu-%" PRId64,
                                                          sl_uid(object), SL_MAX(list->wave - 1, 0),
                                                          entry->index, entry->started_ms));
            step->aborted |= aborted;
            step->stored = sl_json_int(entry->run.state, "reply");
        }
}

/* A deletion waits only with cleanupOnDelete, until cleanupTimeout, and unless a person takes the
 * finalizer away. A step that had passed has no finalizer before its Abort is recorded. */
static void note_deletion(world *w, const sim_change *change)
{
    bool forced = !change->planned_ms && sl_being_deleted(change->before);
    bool waits = w->plugin_policy.cleanup_on_delete && !forced &&
                 w->plugin_policy.cleanup_timeout_ms != SHORT_TIMEOUT_MS;
    SL_EACH (step, w->ledger->executions)
        if (sl_skip_prefix(step->id, sim_text(w, "%s-", sl_uid(change->before))))
            step->excused = step->has_verdict && !change->planned_ms;
    if (waits && change->planned_ms)
        sim_note(w, SIM_DELETION_WAITS);
    if (!waits)
        *SL_PUSH(&w->arena, w->ledger->abandoned) = sim_text(w, "%s-", sl_uid(change->before));
}

void sim_cleanups_notice(world *w, const sim_change *change)
{
    if (!sim_is(change, &sl_kind_rollout, NULL) && !sim_is(change, &sl_kind_application_set, NULL))
        return;
    const json_t *before = sl_json_at(change->before, "status");
    const json_t *after = sl_json_at(change->after, "status");
    if (!change->after) {
        note_deletion(w, change);
    } else if (change->planned_ms) {
        if (awaits_abort(before) && !json_equal(before, after))
            note_runs(w, change->before, true);
        note_runs(w, change->after, is_aborted(after) && !sl_being_deleted(change->after));
    }
}

static int retry(sl_pass *pass, const sl_command *command, sl_error *err)
{
    (void)command;
    return sl_plugin_calls_retry(pass, (sl_plugin_choice){.force = true}, &(sl_strings){0}, err);
}

static bool nudge_kind(world *w, const sl_kind *kind)
{
    sl_objects objects = sim_owned(w, NULL, kind);
    SL_EACH (object, objects) {
        const json_t *status = sl_json_at(object->json, "status");
        const char *message =
            sl_or(sl_json_str(status, "release", "message"), sl_json_str(status, "message"));
        if (!message || !strstr(message, "sluice plugin retry"))
            continue;
        if (w->plugin_policy.cleanup_timeout_ms != SHORT_TIMEOUT_MS)
            sim_fail(w, "a clean-up is given up before its time: %s", message);
        sim_note(w, SIM_CLEANUP_SENT_AGAIN);
        return sim_command(w, kind, object->ref.name, retry, (sl_command){SL_COMMAND_RETRY});
    }
    return false;
}

bool sim_cleanups_nudge(world *w)
{
    return nudge_kind(w, &sl_kind_rollout) || nudge_kind(w, &sl_kind_application_set);
}

/* A call may arrive after its object has gone. */
static bool is_excused(world *w, const execution *step)
{
    SL_EACH (prefix, w->ledger->abandoned)
        if (sl_skip_prefix(step->id, *prefix))
            return true;
    return step->excused;
}

void sim_cleanups_check_end(world *w)
{
    SL_EACH (step, w->ledger->executions) {
        if (!step->began || is_excused(w, step))
            continue;
        if (!step->has_verdict && !step->terminated)
            sim_fail(w, "%s began, and got neither Terminate nor Abort", step->id);
        if (step->aborted && !step->failed && !step->undone)
            sim_fail(w, "%s was not undone when its release was aborted", step->id);
    }
}
