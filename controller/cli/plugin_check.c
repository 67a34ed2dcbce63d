#include "cli/plugin_check.h"

#include <assert.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/subcommands.h"
#include "plugin/child.h"

/* Calls that are quicker than this cannot show whether they overlap. */
#define TELLING_CALL_MS 200
#define REASON "sluice plugin check"
#define UNKNOWN_KEY "sluicePluginCheck"

static bool report(checker *c, const char *name, verdict v)
{
    static const char *const marks[] = {
        [PASS] = "ok", [FAIL] = "FAIL", [SKIP] = "skip", [WARN] = "warn"};
    if (v.result == WARN && c->strict)
        v.result = FAIL;
    SL_AUTO_FREE char *line = sl_replace_all(v.words, "\n", " ");
    sl_print_escaped("%-4s  %-26s %s\n", marks[v.result], name, line);
    c->passed += v.result == PASS;
    c->failed += v.result == FAIL;
    return v.result != FAIL;
}

static sl_driver_call *send_call(checker *c, const char *method, json_t *request)
{
    return sl_driver_send(&c->driver, c->service.kind, method, request);
}

/* Whatever its Run will answer, the work is owed a clean-up. */
static sl_trial *begin_work(checker *c)
{
    return *SL_PUSH(c->driver.arena, c->service.unclean) =
               sl_trial_new(&c->driver, c->service.kind);
}

static const sl_reply *await_run(checker *c, sl_trial *work, sl_driver_call *call)
{
    const sl_reply *reply = sl_trial_await(work, call);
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

/* An optional call that the plugin does not serve succeeds, but shows nothing. */
static verdict if_served(checker *c, const char *method, verdict v)
{
    if (!sl_driver_lacks(&c->driver, c->service.kind, method))
        return v;
    return VERDICT(c, SKIP, "it has no %s, which is optional", method);
}

verdict check_validate(checker *c)
{
    const sl_reply *reply = sl_driver_validate(&c->driver, c->service.kind, c->driver.inputs.config,
                                               &c->service.refusal);
    if (reply->code < 0)
        return VERDICT(c, FAIL, "%s; answer with a list of problems, or with none", reply->error);
    if (c->service.refusal)
        return VERDICT(c, WARN, "it would hold a release: %s", c->service.refusal);
    return if_served(c, "Validate", (verdict){PASS, "it has no problem with the config"});
}

/* Any value may be an output, an argument or a Secret, which Validate sees as a placeholder. */
static verdict check_pending(checker *c)
{
    json_t *config = c->driver.inputs.config, *value;
    if (json_object_size(config) == 0 || c->service.refusal)
        return (verdict){SKIP, "it takes a --config that is valid"};
    const char *key;
    json_object_foreach (config, key, value) {
        json_auto_t *changed = json_copy(config);
        sl_json_set_str(changed, key, "{{outputs.example}}");
        const char *refusal = NULL;
        const sl_reply *reply = sl_driver_validate(&c->driver, c->service.kind, changed, &refusal);
        if (reply->code < 0 || refusal)
            return VERDICT(c, c->driver.instance ? WARN : FAIL, "with a placeholder for %s: %s",
                           key, sl_or(refusal, reply->error));
    }
    return if_served(c, "Validate", (verdict){PASS, "any value may be a placeholder"});
}

verdict check_unknown_key(checker *c)
{
    json_auto_t *config = json_pack("{s:b}", UNKNOWN_KEY, true);
    json_object_update(config, c->driver.inputs.config);
    const char *refusal = NULL;
    const sl_reply *reply = sl_driver_validate(&c->driver, c->service.kind, config, &refusal);
    if (reply->code < 0)
        return VERDICT(c, c->driver.instance ? WARN : FAIL, "with an unknown key: %s",
                       reply->error);
    if (!refusal || sl_equal(refusal, c->service.refusal))
        return if_served(c, "Validate", (verdict){SKIP, "Validate does not refuse one"});
    return (verdict){PASS, "it refuses one"};
}

static verdict check_run(checker *c)
{
    sl_trial *work = c->service.work = begin_work(c);
    c->service.request = work->request;
    sl_driver_call *call = send_call(c, "Run", work->request);
    c->service.first = await_run(c, work, call);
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
    sl_trial *twin = begin_work(c);
    twin->request = c->service.request;
    sl_driver_call *call = send_call(c, "Run", twin->request);
    const sl_reply *again = await_run(c, twin, call);
    c->service.fastest_run_ms = SL_MIN(c->service.fastest_run_ms, call->took_ms);
    /* With another state, the plugin may have started the work a second time. */
    if (have_same_state(twin, c->service.work))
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
    sl_trial *work = c->service.work;
    const char *method = sl_driver_script_of(work->kind)->continue_method;
    return judge(c, await_run(c, work, send_call(c, method, work->request)));
}

static verdict judge_cleanup(checker *c, const sl_trial *work)
{
    const sl_reply *last = &work->cleanup.call->reply;
    if (work->cleanup.fault && work->cleanup.fault->code != -ECANCELED)
        return judge(c, work->cleanup.fault);
    if (sl_equal(sl_reply_phase(last), "RUNNING"))
        return VERDICT(c, WARN,
                       "still RUNNING after %s; raise --cleanup-timeout if it needs longer",
                       sl_duration_format(c->followed_ms).text);
    verdict v = judge(c, last);
    return v.result == PASS && !sl_trial_is_clean(work) ? (verdict){WARN, v.words} : v;
}

/* Once a clean-up has used up its time, the later ones are expected to do so too. */
static void follow(checker *c, sl_trials works, const char *method)
{
    c->followed_ms = c->cleanup_timeout_ms;
    sl_trials_clean_up(&c->driver, works, method, REASON, c->followed_ms);
    SL_EACH (work, works)
        if (!(*work)->cleanup.ended)
            c->cleanup_timeout_ms = SL_MIN(c->cleanup_timeout_ms, SL_SECOND);
}

static verdict clean_up(checker *c, sl_trial *work, const char *method)
{
    follow(c, (sl_trials){&work, 1}, method);
    return if_served(c, method, judge_cleanup(c, work));
}

/* The first work is the first of the list. */
static void first_work_is_done(checker *c)
{
    sl_trials *works = &c->service.unclean;
    works->items[0] = works->items[--works->count];
}

static verdict check_terminate(checker *c)
{
    verdict v = clean_up(c, c->service.work, "Terminate");
    if (!sl_driver_script_of(c->service.kind)->abort_method && c->driver.instance)
        first_work_is_done(c);
    return v;
}

static verdict check_abort(checker *c)
{
    verdict v = clean_up(c, c->service.work, "Abort");
    if (c->driver.instance)
        first_work_is_done(c);
    return v;
}

static verdict check_abort_alone(checker *c)
{
    sl_trial *work = sl_trial_new(&c->driver, c->service.kind);
    work->reply = c->service.first; /* what its Run would have answered */
    return clean_up(c, work, "Abort");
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
    sl_trial *works[CONCURRENT_CALLS];
    for (size_t i = 0; i < SL_COUNT(calls); i++) {
        works[i] = begin_work(c);
        calls[i] = send_call(c, "Run", works[i]->request);
    }

    const sl_reply *bad = NULL;
    int64_t slowest_ms = 0, fastest_ms = c->service.fastest_run_ms;
    for (size_t i = 0; i < SL_COUNT(calls); i++) {
        const sl_reply *reply = await_run(c, works[i], calls[i]);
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
    sl_trial *unanswered = begin_work(c);
    if (sl_equal(sl_reply_phase(c->service.first), "FATAL"))
        unanswered->reply = c->service.first; /* it will be refused as the first one was */
    sl_driver_call *doomed = send_call(c, "Run", unanswered->request);
    sl_driver_sleep(&c->driver, c->service.fastest_run_ms / 2);
    sl_driver_cancel(doomed);
    sl_trial *work = begin_work(c);
    const sl_reply *reply = await_run(c, work, send_call(c, "Run", work->request));
    if (reply->code < 0)
        return VERDICT(c, FAIL, "after a cancelled call: %s", reply->error);
    return (verdict){PASS, "it answers after a cancelled call"};
}

/* Returns the verdict on the first of these clean-ups that did not end well, or a PASS. */
static verdict clean_up_all(checker *c, const char *method, bool (*needs)(const sl_trial *work))
{
    sl_trials works = {0};
    SL_EACH (work, c->service.unclean)
        if (needs(*work))
            *SL_PUSH(c->driver.arena, works) = *work;
    follow(c, works, method);

    size_t left = 0;
    verdict first = {PASS};
    SL_EACH (work, works)
        if (!sl_trial_is_clean(*work) && left++ == 0)
            first = judge_cleanup(c, *work);
    if (left == 0)
        return VERDICT(c, PASS, "%zu %s", works.count, method);
    return VERDICT(c, first.result == FAIL ? FAIL : WARN,
                   "%s did not end well for %zu of %zu runs, whose work may be left behind: %s",
                   method, left, works.count, first.words);
}

static verdict check_nothing_is_left(checker *c)
{
    sl_driver *driver = &c->driver;
    if (c->service.unclean.count == 0)
        return (verdict){SKIP, "nothing is left to stop"};
    if (!driver->instance && !c->failed)
        report(c, "life", VERDICT(c, FAIL, "before it was asked to stop, %s", driver->down_why));
    if (!driver->instance && !sl_driver_start(driver))
        return VERDICT(c, FAIL, "its work may be left behind, as it did not start again: %s",
                       driver->down_why);

    verdict stopped = clean_up_all(c, "Terminate", sl_trial_is_unfinished);
    const char *undo = sl_driver_script_of(c->service.kind)->abort_method;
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

static verdict check_shutdown(checker *c)
{
    sl_driver *driver = &c->driver;
    if (!driver->instance)
        return c->failed ? (verdict){SKIP, "the plugin is gone"}
                         : VERDICT(c, FAIL, "before it was asked to stop, %s", driver->down_why);
    pid_t group = sl_instance_pid(driver->instance);
    if (!group)
        return (verdict){SKIP, driver->options.script ? "a script ends with its call"
                                                      : "Sluice does not stop a sidecar"};

    kill(-group, SIGTERM);
    sl_driver_sleep(driver, SL_CHILD_GRACE_MS);
    if (!driver->instance)
        return (verdict){PASS, "it exits on SIGTERM"};
    kill(-group, SIGKILL);
    return VERDICT(c, FAIL, "still running %s after SIGTERM, when the controller would kill it",
                   sl_duration_format(SL_CHILD_GRACE_MS).text);
}

static const check step_checks[] = {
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

static const check metric_checks[] = {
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

static const check *const checks_by_kind[] = {
    [SL_STEP_PLUGINS] = step_checks,
    [SL_METRIC_PLUGINS] = metric_checks,
    [SL_ROUTER_PLUGINS] = router_checks,
};
static_assert(SL_COUNT(checks_by_kind) == SL_PLUGIN_KIND_COUNT, "each kind of plugin needs checks");

static const char *reason_to_skip(const checker *c)
{
    if (c->driver.interrupted)
        return "interrupted";
    if (!c->driver.instance)
        return "the plugin is gone";
    return c->service.first && c->service.first->code < 0 ? "the first Run failed"
                                                          : c->service.skip;
}

static void check_service(checker *c, const sl_plugin_kind *kind)
{
    c->service = (struct service){kind};
    sl_error err;
    if (sl_driver_prepare(&c->driver, kind, &err) < 0) {
        report(c, sl_arena_format(c->driver.arena, "%s: config", kind->name),
               (verdict){FAIL, err.text});
        return;
    }
    for (const check *each = checks_by_kind[kind->id]; each->name; each++) {
        const char *skip = each->always ? NULL : reason_to_skip(c);
        verdict v = skip ? (verdict){SKIP, skip} : each->run(c);
        bool cut_short = c->driver.interrupted && !each->always;
        report(c, each->name, cut_short ? (verdict){SKIP, "interrupted"} : v);
    }
}

static bool check_start(checker *c)
{
    sl_driver *driver = &c->driver;
    bool started = sl_driver_start(driver);
    if (driver->options.socket)
        report(c, "handshake", (verdict){SKIP, "a sidecar has none"});
    else if (driver->options.script)
        report(c, "handshake", (verdict){SKIP, "a script has none"});
    else if (!driver->announced)
        return report(c, "handshake", (verdict){FAIL, driver->down_why});
    else
        report(c, "handshake", (verdict){PASS, "it says where it listens"});
    if (!started)
        return report(c, "init", (verdict){FAIL, driver->down_why});

    sl_arena *arena = driver->arena;
    sl_strings fields = {0}, served = {0};
    SL_EACH_PLUGIN_KIND (kind) {
        *SL_PUSH(arena, fields) = kind->serves_field;
        if (sl_json_bool(driver->about, kind->serves_field))
            *SL_PUSH(arena, served) = sl_arena_format(arena, "%ss", kind->name);
    }
    if (served.count == 0)
        return report(
            c, "init",
            VERDICT(c, FAIL, "InitPlugin sets neither %s", sl_join(arena, fields, " nor ")));
    return report(c, "init",
                  VERDICT(c, PASS, "%s %s serves %s",
                          sl_or(sl_json_str(driver->about, "type"), "unnamed"),
                          sl_or(sl_json_str(driver->about, "version"), "(no version)"),
                          sl_join(arena, served, " and ")));
}

static int run(const sl_args *args)
{
    checker c = {.strict = sl_arg_on(args, "strict")};
    int code = sl_arg_duration(args, "cleanup-timeout", 1, &c.cleanup_timeout_ms);
    if (code == SL_EXIT_OK)
        code = sl_driver_open(&c.driver, args);
    if (code != SL_EXIT_OK)
        return code;
    if (check_start(&c)) {
        sl_driver_catch_interrupt(&c.driver);
        SL_EACH_PLUGIN_KIND (kind)
            if (sl_driver_serves(&c.driver, kind))
                check_service(&c, kind);
        report(&c, "shutdown",
               c.driver.interrupted ? (verdict){FAIL, "the check was interrupted"}
                                    : check_shutdown(&c));
    }
    sl_driver_close(&c.driver);
    sl_print_escaped("\n%d passed, %d failed\n", c.passed, c.failed);
    return c.failed ? SL_EXIT_FAILED : SL_EXIT_OK;
}

const sl_subcommand sl_plugin_check_command = {
    .name = "plugin check",
    .operands = SL_DRIVER_OPERANDS,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Check that a plugin keeps to the protocol, with no cluster",
    .examples = "sluice plugin check ./my-step\n"
                "sluice plugin check ./my-step --strict --config '{ticket: OPS-412}'\n"
                "sluice plugin check ./my-router --objects rollout.yaml --objects routes.yaml\n"
                "sluice plugin check node -- plugin.js --verbose\n"
                "sluice plugin check unix:///run/plugins/my-step.sock\n",
    .flags =
        (const sl_flag[]){
            SL_DRIVER_FLAGS,
            {"strict", 0, NULL,
             "Fail on a warning, such as a plugin that only ever answers with errors"},
            {"cleanup-timeout", 0, "DURATION", "How long Terminate, Abort and Route are followed",
             "30s"},
            {0},
        },
    .run = run,
};
