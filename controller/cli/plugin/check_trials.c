/* The checks of step and metric plugins, whose work begins with Run and is owed a clean-up. */
#include "base/json.h"
#include "base/text.h"
#include "cli/plugin/check.h"

/* Calls that are quicker than this cannot show whether they overlap. */
#define TELLING_CALL_MS 200
#define REASON "sluice plugin check"

static sl_driver_call *send_call(checker *c, const char *method, json_t *request)
{
    return sl_driver_send(&c->driver, c->service.kind, method, request);
}

/* Whatever its Run will answer, the trial is owed a clean-up. */
static sl_trial *begin_trial(checker *c)
{
    return *SL_PUSH(c->driver.arena, c->service.unclean) =
               sl_trial_new(&c->driver, c->service.kind);
}

static const sl_reply *await_run(checker *c, sl_trial *trial, sl_driver_call *call)
{
    const sl_reply *reply = sl_trial_await(trial, call);
    c->service.any_outcome |= !sl_reply_is_error(reply);
    return reply;
}

static const char *advice(int code)
{
    switch (code) {
    case -EIO:
        return "; answer PHASE_ERROR with a message instead, or give the check a --config";
    case -ETIMEDOUT:
        return "; answer PHASE_RUNNING instead of waiting, and be called again";
    case -ENOSYS:
        return "; serve it, or do not claim its service in InitPlugin";
    default:
        return "";
    }
}

/* Any valid reply passes, ERROR too: the check is of the protocol, not of the config. */
static verdict judge(checker *c, const sl_reply *reply)
{
    if (reply->code < 0)
        return VERDICT(c, FAIL, "%s%s", reply->error, advice(reply->code));
    const char *message = sl_json_str(reply->body, "message");
    return VERDICT(c, PASS, "%s%s%s", sl_or(sl_reply_phase(reply), "a value"), message ? ": " : "",
                   sl_or(message, ""));
}

static verdict check_run(checker *c)
{
    sl_trial *trial = c->service.trial = begin_trial(c);
    c->service.request = trial->request;
    sl_driver_call *call = send_call(c, "Run", trial->request);
    c->service.first = await_run(c, trial, call);
    c->service.fastest_run_ms = call->took_ms;
    return judge(c, c->service.first);
}

static bool have_same_state(const sl_trial *a, const sl_trial *b)
{
    for (const char *const *key = SL_STRINGS("status_json", "metadata"); *key; key++)
        if (!sl_json_equal(sl_json_at(a->request, *key), sl_json_at(b->request, *key)))
            return false;
    return true;
}

/* The controller repeats a call if it dies before it has recorded the reply. */
static const sl_reply *repeat_run(checker *c)
{
    sl_trial *twin = begin_trial(c);
    twin->request = c->service.request;
    sl_driver_call *call = send_call(c, "Run", twin->request);
    const sl_reply *again = await_run(c, twin, call);
    c->service.fastest_run_ms = SL_MIN(c->service.fastest_run_ms, call->took_ms);
    /* With another state, the plugin may have started the work a second time. */
    if (have_same_state(twin, c->service.trial))
        c->service.unclean.count--;
    return again;
}

/* A measurement may rightly differ from the last one. */
static verdict check_repeat(checker *c)
{
    return judge(c, repeat_run(c));
}

static verdict check_repeat_agrees(checker *c)
{
    const sl_reply *again = repeat_run(c);
    const char *before = sl_reply_phase(c->service.first), *now = sl_reply_phase(again);
    const char *const *verdicts = SL_STRINGS("SUCCESSFUL", "FAILED");
    if (sl_one_of(before, verdicts) && sl_one_of(now, verdicts) && !sl_equal(before, now))
        return VERDICT(c, FAIL,
                       "the same request was answered %s and then %s; any call can be repeated, so "
                       "use execution_id as an idempotency key",
                       before, now);
    return judge(c, again);
}

static verdict check_continue(checker *c)
{
    if (!sl_equal(sl_reply_phase(c->service.first), "RUNNING"))
        return (verdict){SKIP, "the first Run did not answer RUNNING"};
    sl_trial *trial = c->service.trial;
    const char *method = sl_driver_flow_of(trial->kind)->continue_method;
    return judge(c, await_run(c, trial, send_call(c, method, trial->request)));
}

static verdict judge_cleanup(checker *c, const sl_trial *trial)
{
    const sl_reply *last = &trial->cleanup.call->reply;
    if (trial->cleanup.fault && trial->cleanup.fault->code != -ECANCELED)
        return judge(c, trial->cleanup.fault);
    if (sl_equal(sl_reply_phase(last), "RUNNING"))
        return VERDICT(c, WARN,
                       "still RUNNING after %s; raise --cleanup-timeout if it needs longer",
                       sl_duration_format(c->followed_ms).text);
    verdict v = judge(c, last);
    return v.result == PASS && !sl_trial_is_clean(trial) ? (verdict){WARN, v.words} : v;
}

/* Once a clean-up has used up its time, the later ones are expected to do so too. */
static void follow(checker *c, sl_trials trials, const char *method)
{
    c->followed_ms = c->cleanup_timeout_ms;
    sl_trials_clean_up(&c->driver, trials, method, REASON, c->followed_ms);
    SL_EACH (trial, trials)
        if (!(*trial)->cleanup.ended)
            c->cleanup_timeout_ms = SL_MIN(c->cleanup_timeout_ms, SL_SECOND);
}

static verdict clean_up(checker *c, sl_trial *trial, const char *method)
{
    follow(c, (sl_trials){&trial, 1}, method);
    return if_served(c, method, judge_cleanup(c, trial));
}

/* The first trial is the first of the list. */
static void first_trial_is_done(checker *c)
{
    sl_trials *trials = &c->service.unclean;
    trials->items[0] = trials->items[--trials->count];
}

static verdict check_terminate(checker *c)
{
    verdict v = clean_up(c, c->service.trial, "Terminate");
    if (!sl_driver_flow_of(c->service.kind)->abort_method && c->driver.instance)
        first_trial_is_done(c);
    return v;
}

static verdict check_abort(checker *c)
{
    verdict v = clean_up(c, c->service.trial, "Abort");
    if (c->driver.instance)
        first_trial_is_done(c);
    return v;
}

static verdict check_abort_alone(checker *c)
{
    sl_trial *trial = sl_trial_new(&c->driver, c->service.kind);
    trial->reply = c->service.first; /* what its Run would have answered */
    return clean_up(c, trial, "Abort");
}

static verdict check_collect(checker *c)
{
    json_t *request = sl_driver_request(&c->driver, c->service.kind);
    json_object_del(request, "measurement_id");
    sl_json_set_int(request, "keep", 10);
    const sl_reply *reply = sl_driver_await(send_call(c, "GarbageCollect", request));
    return reply->code < 0 ? judge(c, reply)
                           : if_served(c, "GarbageCollect", (verdict){PASS, "done"});
}

static verdict check_concurrency(checker *c)
{
    sl_driver_call *calls[CONCURRENT_CALLS];
    sl_trial *trials[CONCURRENT_CALLS];
    for (size_t i = 0; i < SL_COUNT(calls); i++) {
        trials[i] = begin_trial(c);
        calls[i] = send_call(c, "Run", trials[i]->request);
    }

    const sl_reply *bad = NULL;
    int64_t slowest_ms = 0, fastest_ms = c->service.fastest_run_ms;
    for (size_t i = 0; i < SL_COUNT(calls); i++) {
        const sl_reply *reply = await_run(c, trials[i], calls[i]);
        bad = !bad && reply->code < 0 ? reply : bad;
        slowest_ms = SL_MAX(slowest_ms, calls[i]->took_ms);
        fastest_ms = SL_MIN(fastest_ms, calls[i]->took_ms);
    }
    if (bad)
        return VERDICT(c, FAIL, "with %d calls at once: %s", CONCURRENT_CALLS, bad->error);
    if (fastest_ms >= TELLING_CALL_MS && slowest_ms >= fastest_ms * (CONCURRENT_CALLS - 2))
        return VERDICT(c, FAIL,
                       "%d calls took %s where one takes %s: they are served one at a time, so a "
                       "slow one would hold up every other release",
                       CONCURRENT_CALLS, sl_duration_format(slowest_ms).text,
                       sl_duration_format(fastest_ms).text);
    return VERDICT(c, PASS, "%d calls at once", CONCURRENT_CALLS);
}

static verdict check_cancellation(checker *c)
{
    sl_trial *unanswered = begin_trial(c);
    if (sl_equal(sl_reply_phase(c->service.first), "FATAL"))
        unanswered->reply = c->service.first; /* it will be refused as the first one was */
    sl_driver_call *doomed = send_call(c, "Run", unanswered->request);
    sl_driver_sleep(&c->driver, c->service.fastest_run_ms / 2);
    sl_driver_cancel(doomed);
    sl_trial *trial = begin_trial(c);
    const sl_reply *reply = await_run(c, trial, send_call(c, "Run", trial->request));
    if (reply->code < 0)
        return VERDICT(c, FAIL, "after a cancelled call: %s", reply->error);
    return (verdict){PASS, "it answers after a cancelled call"};
}

/* Returns the verdict on the first of these clean-ups that did not end well, or a PASS. */
static verdict clean_up_all(checker *c, const char *method, bool (*needs)(const sl_trial *trial))
{
    sl_trials trials = {0};
    SL_EACH (trial, c->service.unclean)
        if (needs(*trial))
            *SL_PUSH(c->driver.arena, trials) = *trial;
    follow(c, trials, method);

    size_t left = 0;
    verdict first = {PASS};
    SL_EACH (trial, trials)
        if (!sl_trial_is_clean(*trial) && left++ == 0)
            first = judge_cleanup(c, *trial);
    if (left == 0)
        return VERDICT(c, PASS, "%zu %s", trials.count, method);
    return VERDICT(c, first.result == FAIL ? FAIL : WARN,
                   "%s did not end well for %zu of %zu runs, whose work may be left behind: %s",
                   method, left, trials.count, first.words);
}

static verdict check_nothing_is_left(checker *c)
{
    sl_driver *driver = &c->driver;
    if (c->service.unclean.count == 0)
        return (verdict){SKIP, "nothing is left to stop"};
    if (!driver->instance && !c->failed)
        report_verdict(c, "life",
                       VERDICT(c, FAIL, "before it was asked to stop, %s", driver->down_why));
    if (!driver->instance && !sl_driver_start(driver))
        return VERDICT(c, FAIL, "its work may be left behind, as it did not start again: %s",
                       driver->down_why);

    verdict stopped = clean_up_all(c, "Terminate", sl_trial_is_unfinished);
    const char *undo = sl_driver_flow_of(c->service.kind)->abort_method;
    if (!undo)
        return stopped.result == PASS ? VERDICT(c, PASS, "sent %s", stopped.words) : stopped;
    verdict undone = clean_up_all(c, undo, sl_trial_can_be_undone);
    if (stopped.result == PASS && undone.result == PASS)
        return VERDICT(c, PASS, "sent %s and %s", stopped.words, undone.words);
    return undone.result == FAIL || stopped.result == PASS ? undone : stopped;
}

static verdict check_outcome(checker *c)
{
    if (!c->service.any_outcome)
        return (verdict){WARN, "every Run ended in an error, so little of the plugin was tried; "
                               "give a --config that works"};
    return (verdict){PASS, "a Run got further than an error"};
}

const check step_checks[] = {
    {"step: validate", check_validate},
    {"step: pending values", check_pending},
    {"step: unknown key", check_unknown_key},
    {"step: run", check_run},
    {"step: repeated run", check_repeat_agrees},
    {"step: next run", check_continue},
    {"step: terminate", check_terminate},
    {"step: abort", check_abort},
    {"step: abort without a run", check_abort_alone},
    {"step: concurrency", check_concurrency},
    {"step: cancellation", check_cancellation},
    {"step: outcome", check_outcome},
    {"step: clean-up", check_nothing_is_left, .always = true},
    {0},
};

const check metric_checks[] = {
    {"metric: validate", check_validate},
    {"metric: pending values", check_pending},
    {"metric: unknown key", check_unknown_key},
    {"metric: run", check_run},
    {"metric: repeated run", check_repeat},
    {"metric: resume", check_continue},
    {"metric: terminate", check_terminate},
    {"metric: garbage collect", check_collect},
    {"metric: concurrency", check_concurrency},
    {"metric: cancellation", check_cancellation},
    {"metric: outcome", check_outcome},
    {"metric: clean-up", check_nothing_is_left, .always = true},
    {0},
};
