#include "cli/plugin/trial.h"

#include "base/json.h"
#include "base/text.h"

#define MAX_ERRORS 3
#define ERROR_WAIT_MS 500

static bool has_phase(const sl_reply *reply, const char *phase)
{
    return reply && sl_equal(sl_reply_phase(reply), phase);
}

sl_trial *sl_trial_new(sl_driver *driver, const sl_plugin_kind *kind)
{
    sl_trial *trial = SL_NEW(driver->arena, sl_trial, 1);
    *trial = (sl_trial){kind, sl_driver_request(driver, kind)};
    return trial;
}

const sl_reply *sl_trial_await(sl_trial *trial, sl_driver_call *call)
{
    trial->reply = sl_driver_await(call);
    if (trial->reply->code == 0)
        trial->request = sl_driver_follow(call->driver, trial->kind, trial->request, trial->reply);
    return trial->reply;
}

bool sl_trial_is_unfinished(const sl_trial *trial)
{
    const sl_reply *reply = trial->reply;
    if (!reply || reply->code == -ECANCELED || has_phase(reply, "RUNNING"))
        return true;
    return sl_driver_flow_of(trial->kind)->outlives_errors && sl_reply_is_error(reply);
}

bool sl_trial_can_be_undone(const sl_trial *trial)
{
    return sl_driver_flow_of(trial->kind)->abort_method && !has_phase(trial->reply, "FAILED");
}

/* Returns how long to wait until the next call, unless the clean-up has ended. */
static int64_t take_reply(sl_driver *driver, sl_trial *trial)
{
    sl_trial_cleanup *cleanup = &trial->cleanup;
    const sl_reply *reply = sl_driver_await(cleanup->call);
    if (reply->code < 0 && !cleanup->fault)
        cleanup->fault = reply;
    if (has_phase(reply, "RUNNING")) {
        cleanup->errors = 0;
        cleanup->request = sl_driver_follow(driver, trial->kind, cleanup->request, reply);
        int64_t asked_ms = sl_json_int(reply->body, trial->kind->requeue_field);
        return asked_ms ? asked_ms : SL_TRIAL_DEFAULT_WAIT_MS;
    }
    cleanup->ended =
        !(reply->code < 0 || has_phase(reply, "ERROR")) || ++cleanup->errors == MAX_ERRORS;
    return ERROR_WAIT_MS;
}

/* One call for each clean-up that has not ended. Returns the shortest wait, or 0 if all have. */
static int64_t call_each(sl_driver *driver, sl_trials trials, const char *method)
{
    SL_EACH (trial, trials)
        if (!(*trial)->cleanup.ended)
            (*trial)->cleanup.call =
                sl_driver_send(driver, (*trial)->kind, method, (*trial)->cleanup.request);
    int64_t shortest_ms = 0;
    SL_EACH (trial, trials) {
        int64_t wait_ms = (*trial)->cleanup.ended ? 0 : take_reply(driver, *trial);
        if (!(*trial)->cleanup.ended && (!shortest_ms || wait_ms < shortest_ms))
            shortest_ms = wait_ms;
    }
    return shortest_ms;
}

void sl_trials_clean_up(sl_driver *driver, sl_trials trials, const char *method, const char *reason,
                        int64_t timeout_ms)
{
    SL_EACH (trial, trials)
        (*trial)->cleanup = (sl_trial_cleanup){
            sl_driver_with_reason(driver, (*trial)->kind, (*trial)->request, reason)};

    /* A first interrupt asks for the clean-up. A second one ends the program. */
    bool interrupted = driver->interrupted;
    int64_t ends_ms = sl_monotonic_ms() + timeout_ms;
    for (;;) {
        interrupted |= driver->interrupted;
        driver->interrupted = false;
        int64_t wait_ms = call_each(driver, trials, method), left_ms = ends_ms - sl_monotonic_ms();
        if (!wait_ms || left_ms <= 0 || !driver->instance)
            break;
        sl_driver_sleep(driver, SL_MIN(wait_ms, left_ms));
    }
    driver->interrupted |= interrupted;
}

bool sl_trial_is_clean(const sl_trial *trial)
{
    const sl_reply *reply = &trial->cleanup.call->reply;
    bool refused = has_phase(trial->reply, "FATAL") && !sl_json_at(trial->request, "status_json");
    return sl_reply_is_good(reply) || (refused && has_phase(reply, "FATAL"));
}
