#include <assert.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/plugin_requests.h"
#include "cli/subcommands.h"
#include "plugin/child.h"

#define CONCURRENT_CALLS 8
/* Calls that are quicker than this cannot show whether they overlap. */
#define TELLING_CALL_MS 200

typedef struct checker {
    sl_driver driver;
    int passed, failed;

    /* Of the service that is being checked. */
    const sl_plugin_kind *kind;
    json_t *request;
    const sl_reply *first;
    int64_t fastest_run_ms;
} checker;

typedef struct verdict {
    enum {
        PASS,
        FAIL,
        SKIP,
    } result;
    const char *words;
} verdict;

#define VERDICT(c, result, ...) ((verdict){result, sl_arena_format((c)->driver.arena, __VA_ARGS__)})

typedef struct check {
    const char *name;
    verdict (*run)(checker *c);
} check;

static bool report(checker *c, const char *name, verdict v)
{
    static const char *const marks[] = {[PASS] = "ok", [FAIL] = "FAIL", [SKIP] = "skip"};
    SL_AUTO_FREE char *line = sl_replace_all(v.words, "\n", " ");
    sl_print_escaped("%-4s  %-26s %s\n", marks[v.result], name, line);
    c->passed += v.result == PASS;
    c->failed += v.result == FAIL;
    return v.result != FAIL;
}

static sl_driver_call *send_call(checker *c, const char *method, json_t *request)
{
    return sl_driver_send(&c->driver, c->kind, method, request);
}

static sl_driver_call *send_new_run(checker *c)
{
    return send_call(c, "Run", sl_driver_request(&c->driver, c->kind));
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
    c->request = sl_driver_request(&c->driver, c->kind);
    sl_driver_call *call = send_call(c, "Run", c->request);
    c->first = sl_driver_await(call);
    c->fastest_run_ms = call->took_ms;
    return judge(c, c->first);
}

/* The controller repeats a call if it dies before it has recorded the reply. */
static const sl_reply *repeat_run(checker *c)
{
    sl_driver_call *call = send_call(c, "Run", c->request);
    const sl_reply *again = sl_driver_await(call);
    c->fastest_run_ms = SL_MIN(c->fastest_run_ms, call->took_ms);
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
    const char *before = sl_reply_phase(c->first), *now = sl_reply_phase(again);
    const char *const *verdicts = SL_STRINGS("SUCCESSFUL", "FAILED");
    if (sl_one_of(before, verdicts) && sl_one_of(now, verdicts) && !sl_equal(before, now))
        return VERDICT(c, FAIL,
                       "the same request was answered %s and then %s; any call can be repeated, so "
                       "use execution_id as an idempotency key",
                       before, now);
    return judge(c, again);
}

static json_t *next_request(checker *c)
{
    return sl_driver_follow(&c->driver, c->kind, c->request, c->first);
}

static verdict check_continue(checker *c)
{
    if (!sl_equal(sl_reply_phase(c->first), "RUNNING"))
        return (verdict){SKIP, "the first Run did not answer RUNNING"};
    const char *method = sl_driver_script_of(c->kind)->continue_method;
    return judge(c, sl_driver_await(send_call(c, method, next_request(c))));
}

static verdict clean_up(checker *c, const char *method, json_t *request)
{
    request = sl_driver_with_reason(&c->driver, c->kind, request, "sluice plugin check");
    return judge(c, sl_driver_await(send_call(c, method, request)));
}

static verdict check_terminate(checker *c)
{
    return clean_up(c, "Terminate", next_request(c));
}

static verdict check_abort(checker *c)
{
    return clean_up(c, "Abort", next_request(c));
}

static verdict check_abort_alone(checker *c)
{
    return clean_up(c, "Abort", sl_driver_request(&c->driver, c->kind));
}

static verdict check_collect(checker *c)
{
    json_t *request = sl_driver_request(&c->driver, c->kind);
    json_object_del(request, "measurement_id");
    sl_json_set_int(request, "keep", 10);
    const sl_reply *reply = sl_driver_await(send_call(c, "GarbageCollect", request));
    return reply->code < 0 ? judge(c, reply) : (verdict){PASS, "done"};
}

static verdict check_concurrency(checker *c)
{
    sl_driver_call *calls[CONCURRENT_CALLS];
    for (size_t i = 0; i < SL_COUNT(calls); i++)
        calls[i] = send_new_run(c);

    const sl_reply *bad = NULL;
    int64_t slowest_ms = 0, fastest_ms = c->fastest_run_ms;
    for (size_t i = 0; i < SL_COUNT(calls); i++) {
        const sl_reply *reply = sl_driver_await(calls[i]);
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
    sl_driver_call *doomed = send_new_run(c);
    sl_driver_sleep(&c->driver, c->fastest_run_ms / 2);
    sl_driver_cancel(doomed);
    const sl_reply *reply = sl_driver_await(send_new_run(c));
    if (reply->code < 0)
        return VERDICT(c, FAIL, "after a cancelled call: %s", reply->error);
    return (verdict){PASS, "it answers after a cancelled call"};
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
                                                      : "a sidecar is not ours to stop"};

    kill(-group, SIGTERM);
    sl_driver_sleep(driver, SL_CHILD_GRACE_MS);
    if (!driver->instance)
        return (verdict){PASS, "it exits on SIGTERM"};
    kill(-group, SIGKILL);
    return VERDICT(c, FAIL, "still running %s after SIGTERM, when the controller would kill it",
                   sl_duration_format(SL_CHILD_GRACE_MS).text);
}

static const check step_checks[] = {
    {"step: run", check_run},
    {"step: repeated run", check_repeat_agrees},
    {"step: next run", check_continue},
    {"step: terminate", check_terminate},
    {"step: abort", check_abort},
    {"step: abort without a run", check_abort_alone},
    {"step: concurrency", check_concurrency},
    {"step: cancellation", check_cancellation},
    {0},
};

static const check metric_checks[] = {
    {"metric: run", check_run},
    {"metric: repeated run", check_repeat},
    {"metric: resume", check_continue},
    {"metric: terminate", check_terminate},
    {"metric: garbage collect", check_collect},
    {"metric: concurrency", check_concurrency},
    {"metric: cancellation", check_cancellation},
    {0},
};

static const check *const checks_by_kind[] = {
    [SL_STEP_PLUGINS] = step_checks,
    [SL_METRIC_PLUGINS] = metric_checks,
};
static_assert(SL_COUNT(checks_by_kind) == SL_PLUGIN_KIND_COUNT, "each kind of plugin needs checks");

static void check_service(checker *c, const sl_plugin_kind *kind)
{
    c->kind = kind;
    c->first = NULL;
    for (const check *each = checks_by_kind[kind->id]; each->name; each++) {
        if (!c->driver.instance)
            report(c, each->name, (verdict){SKIP, "the plugin is gone"});
        else if (c->first && c->first->code < 0)
            report(c, each->name, (verdict){SKIP, "the first Run failed"});
        else
            report(c, each->name, each->run(c));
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
    checker c = {0};
    int code = sl_driver_open(&c.driver, args);
    if (code != SL_EXIT_OK)
        return code;
    if (check_start(&c)) {
        SL_EACH_PLUGIN_KIND (kind)
            if (sl_driver_serves(&c.driver, kind))
                check_service(&c, kind);
        report(&c, "shutdown", check_shutdown(&c));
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
                "sluice plugin check ./my-step --config '{ticket: OPS-412}'\n"
                "sluice plugin check node -- plugin.js --verbose\n"
                "sluice plugin check unix:///run/plugins/my-step.sock\n",
    .flags = (const sl_flag[]){SL_DRIVER_FLAGS, {0}},
    .run = run,
};
