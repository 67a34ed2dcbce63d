#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/redact.h"
#include "base/text.h"
#include "cli/plugin/run_router.h"
#include "cli/plugin/trial.h"
#include "cli/subcommands.h"
#include "plugin/state.h"

typedef struct session {
    sl_driver driver; /* first, so that its callbacks can find the session */
    const sl_plugin_kind *kind;
    const sl_driver_flow *flow;
    int64_t max_calls, cleanup_timeout_ms;
    json_t *shown; /* the last request that was printed */
} session;

/* Replies, and so the state in later requests, come redacted. Only the config is not. */
static void print_field(const char *key, json_t *value, const json_t *secrets)
{
    SL_AUTO_ARENA arena = {0};
    json_auto_t *embedded =
        sl_ends_with(key, "json") ? sl_json_load(json_string_value(value)) : NULL;
    json_auto_t *brief = json_copy(embedded ? embedded : value);
    if (sl_equal(key, "resource"))
        json_object_del(brief, "json");
    json_object_del(brief, SL_MASKED_STATE);
    const json_t *clean =
        sl_equal(key, "config_json") ? sl_redact_json(&arena, brief, secrets) : brief;
    SL_AUTO_FREE char *text = json_dumps(clean, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    sl_print_escaped("    %s: %s\n", key, sl_equal(key, "phase") ? json_string_value(value) : text);
}

static void print_fields(json_t *message, const json_t *unless_in, const json_t *secrets)
{
    const char *key;
    json_t *value;
    json_object_foreach (message, key, value) {
        if (sl_one_of(key, SL_STRINGS("log", "problems", "objects"))) {
            SL_JSON_EACH (item, value)
                print_field(key, item, secrets);
        } else if (!json_equal(value, json_object_get(unless_in, key)) &&
                   !sl_one_of(key, SL_STRINGS("masked_outputs", "objects_json"))) {
            print_field(key, value, secrets);
        }
    }
}

/* Of each request after the first Run, only what has changed is printed. */
static void on_sent(sl_driver *driver, const sl_plugin_kind *kind, const char *method,
                    json_t *request)
{
    session *s = (session *)driver;
    sl_print_escaped("> %s/%s\n", kind->service, method);
    print_fields(request, s->shown, driver->inputs.secrets);
    s->shown = sl_equal(method, "Validate") ? NULL : request;
}

static void on_answered(const sl_reply *reply, int64_t took_ms)
{
    if (reply->code < 0)
        sl_print_escaped("< %s\n", reply->error);
    else
        sl_print_escaped("< after %s\n", sl_duration_format(took_ms).text);
    print_fields(reply->body, NULL, NULL);
}

static bool is_running(const sl_reply *reply)
{
    return sl_equal(sl_reply_phase(reply), "RUNNING");
}

static void run_to_verdict(session *s, sl_trial *trial)
{
    const char *method = "Run";
    for (int64_t calls = 1; !s->driver.interrupted; calls++) {
        const sl_reply *reply =
            sl_trial_await(trial, sl_driver_send(&s->driver, s->kind, method, trial->request));
        if (!is_running(reply) || calls == s->max_calls)
            return;
        int64_t wait_ms = sl_json_int(reply->body, s->kind->requeue_field);
        sl_driver_sleep(&s->driver, wait_ms ? wait_ms : SL_TRIAL_DEFAULT_WAIT_MS);
        method = s->flow->continue_method;
    }
}

static int conclude(const session *s, const char *what, const sl_reply *reply)
{
    if (sl_reply_is_good(reply))
        return SL_EXIT_OK;
    if (reply->code < 0)
        return sl_fail("%s: %s", s->driver.options.program.name, reply->error);
    const char *message = sl_json_str(reply->body, "message");
    return sl_fail("the %s %s %s%s%s", what, is_running(reply) ? "was still" : "ended as",
                   sl_reply_phase(reply), message ? ": " : "", sl_or(message, ""));
}

/* As in the controller, a plugin that has crashed is started again for its clean-up. */
static int clean_up(session *s, sl_trial *trial, const char *method, const char *what,
                    const char *reason)
{
    if (!s->driver.instance)
        sl_driver_start(&s->driver);
    sl_trials_clean_up(&s->driver, (sl_trials){&trial, 1}, method, reason, s->cleanup_timeout_ms);
    return sl_trial_is_clean(trial) ? SL_EXIT_OK : conclude(s, what, &trial->cleanup.call->reply);
}

static int drive(session *s, bool then_abort)
{
    sl_driver *driver = &s->driver;
    driver->on_sent = on_sent;
    driver->on_answered = on_answered;

    sl_routing routing = {0};
    if (s->kind->id == SL_ROUTER_PLUGINS)
        sl_routing_init(&routing, driver);

    /* A Validate that gets no answer holds no release. */
    const char *refusal = NULL;
    sl_driver_validate(driver, s->kind, driver->inputs.config, &refusal);
    if (refusal)
        return sl_fail("the plugin would hold the release: %s", refusal);
    if (routing.driver)
        return sl_run_router(&routing, s->cleanup_timeout_ms);
    sl_error err;
    if (sl_driver_prepare(driver, s->kind, &err) < 0)
        return sl_fail("%s", err.text);

    sl_driver_catch_interrupt(driver);
    sl_trial *trial = sl_trial_new(driver, s->kind);
    run_to_verdict(s, trial);

    int cleaned = SL_EXIT_OK;
    if (then_abort && sl_trial_can_be_undone(trial))
        cleaned = clean_up(s, trial, s->flow->abort_method, "abort", "asked for by --abort");
    else if (sl_trial_is_unfinished(trial))
        cleaned = clean_up(s, trial, "Terminate", "termination", "stopped from the command line");
    int code = conclude(s, s->flow->work, trial->reply);
    return code == SL_EXIT_OK ? cleaned : code;
}

static const sl_plugin_kind *first_served_kind(const sl_driver *driver)
{
    SL_EACH_PLUGIN_KIND (kind)
        if (sl_driver_serves(driver, kind))
            return kind;
    return NULL;
}

static int start_and_drive(session *s, const sl_args *args)
{
    sl_driver *driver = &s->driver;
    if (!sl_driver_start(driver))
        return sl_fail("%s: %s", driver->options.program.name, driver->down_why);
    puts("> Plugin/InitPlugin\n<");
    print_fields(driver->about, NULL, NULL);

    s->kind = first_served_kind(driver);
    if (!s->kind)
        return sl_fail("the plugin says that it serves neither %s; give --kind",
                       sl_driver_list_kinds(args->arena, "s", " nor "));
    s->flow = sl_driver_flow_of(s->kind);
    if (s->kind->id == SL_METRIC_PLUGINS && sl_arg_on(args, "abort"))
        return sl_misuse(args, "--abort is for steps and routers");
    return drive(s, sl_arg_on(args, "abort"));
}

static int run(const sl_args *args)
{
    session s = {0};
    const char *limit = sl_arg(args, "max-calls");
    if (limit && (!sl_parse_int(limit, &s.max_calls) || s.max_calls < 1))
        return sl_misuse(args, "--max-calls must be 1 or more");

    int code = sl_arg_duration(args, "cleanup-timeout", 1, &s.cleanup_timeout_ms);
    if (code == SL_EXIT_OK)
        code = sl_driver_open(&s.driver, args);
    if (code != SL_EXIT_OK)
        return code;
    code = start_and_drive(&s, args);
    sl_driver_close(&s.driver);
    return code;
}

const sl_subcommand sl_plugin_run_command = {
    .name = "plugin run",
    .operands = SL_DRIVER_OPERANDS,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Drive a plugin through one step, measurement or split, and print the exchange",
    .examples = "sluice plugin run ./my-step --config '{ticket: OPS-412}'\n"
                "sluice plugin run webhook --config @hook.yaml --abort\n"
                "sluice plugin run ./my-gate -c @gate.yaml --secrets secrets.yaml --wave 2\n"
                "sluice plugin run istio --objects app.yaml --weight 25 --abort\n"
                "sluice plugin run prometheus -c '{address: http://localhost:9090, query: up}'\n",
    .flags =
        (const sl_flag[]){
            SL_DRIVER_FLAGS,
            SL_ROUTER_RUN_FLAGS,
            {"max-calls", 0, "N", "Terminate it if it is still running after this many calls"},
            {"abort", 0, NULL, "Abort the step or split at the end, as if its release had failed"},
            {"cleanup-timeout", 0, "DURATION", "How long Terminate, Abort and Route are followed",
             "1h"},
            {0},
        },
    .run = run,
};
