#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/plugin_requests.h"
#include "cli/subcommands.h"

/* A person is watching, so a plugin that names no wait gets a shorter one than the controller's. */
#define DEFAULT_WAIT_MS SL_SECOND

typedef struct session {
    sl_driver driver;
    uv_signal_t interrupt;
    const sl_plugin_kind *kind;
    const sl_driver_script *script;
    json_t *request;
    json_t *shown; /* the last request that was printed */
} session;

static void print_fields(json_t *message, const json_t *unless_in)
{
    const char *key;
    json_t *value;
    json_object_foreach (message, key, value) {
        if (json_equal(value, json_object_get(unless_in, key)))
            continue;
        json_auto_t *embedded =
            sl_ends_with(key, "json") ? sl_json_load(json_string_value(value)) : NULL;
        json_auto_t *brief = json_copy(embedded ? embedded : value);
        if (sl_equal(key, "resource"))
            json_object_del(brief, "json");
        SL_AUTO_FREE char *text = json_dumps(brief, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        sl_print_escaped("    %s: %s\n", key,
                         sl_equal(key, "phase") ? json_string_value(value) : text);
    }
}

/* Of each request after the first, only what has changed is printed. */
static const sl_reply *exchange(session *s, const char *method)
{
    sl_print_escaped("> %s/%s\n", s->kind->service, method);
    print_fields(s->request, s->shown);
    s->shown = s->request;

    sl_driver_call *call = sl_driver_send(&s->driver, s->kind, method, s->request);
    const sl_reply *reply = sl_driver_await(call);
    if (reply->code < 0) {
        sl_print_escaped("< %s\n", reply->error);
        return reply;
    }
    sl_print_escaped("< after %s\n", sl_duration_format(call->took_ms).text);
    print_fields(reply->body, NULL);
    s->request = sl_driver_follow(&s->driver, s->kind, s->request, reply);
    return reply;
}

static bool is_running(const sl_reply *reply)
{
    return sl_equal(sl_reply_phase(reply), "RUNNING");
}

static bool is_good(const sl_reply *reply)
{
    return reply->code == 0 && sl_one_of(sl_reply_phase(reply), SL_STRINGS("", "SUCCESSFUL"));
}

static const sl_reply *run_to_verdict(session *s, int64_t max_calls)
{
    const sl_reply *reply = exchange(s, "Run");
    for (int64_t calls = 1; is_running(reply) && calls != max_calls; calls++) {
        int64_t wait_ms = sl_json_int(reply->body, s->kind->requeue_field);
        sl_driver_sleep(&s->driver, wait_ms ? wait_ms : DEFAULT_WAIT_MS);
        if (s->driver.interrupted)
            break;
        reply = exchange(s, s->script->continue_method);
    }
    return reply;
}

static const sl_reply *clean_up(session *s, const char *method, const char *reason)
{
    s->driver.interrupted = false;
    s->request = sl_driver_with_reason(&s->driver, s->kind, s->request, reason);
    return exchange(s, method);
}

static int conclude(const session *s, const char *what, const sl_reply *reply)
{
    if (is_good(reply))
        return SL_EXIT_OK;
    if (reply->code < 0)
        return sl_fail("%s: %s", s->driver.options.program.name, reply->error);
    const char *message = sl_json_str(reply->body, "message");
    return sl_fail("the %s %s %s%s%s", what, is_running(reply) ? "was still" : "ended as",
                   sl_reply_phase(reply), message ? ": " : "", sl_or(message, ""));
}

static void on_interrupt(uv_signal_t *interrupt, int signal_number)
{
    (void)signal_number;
    ((session *)interrupt->data)->driver.interrupted = true;
}

static int drive(session *s, int64_t max_calls, bool then_abort)
{
    s->request = sl_driver_request(&s->driver, s->kind);
    uv_signal_init(&s->driver.loop, &s->interrupt);
    s->interrupt.data = s;
    uv_signal_start_oneshot(&s->interrupt, on_interrupt, SIGINT);

    const sl_reply *reply = run_to_verdict(s, max_calls);
    const sl_reply *undone = NULL;
    if (then_abort && !sl_equal(sl_reply_phase(reply), "FAILED"))
        undone = clean_up(s, s->script->abort_method, "asked for by --abort");
    else if (is_running(reply) || reply->code == -ECANCELED)
        clean_up(s, "Terminate", "stopped from the command line");

    uv_close((uv_handle_t *)&s->interrupt, NULL);
    if (undone && !is_good(undone))
        return conclude(s, "abort", undone);
    return conclude(s, s->script->work, reply);
}

static const sl_plugin_kind *first_served_kind(const sl_driver *driver)
{
    SL_EACH_PLUGIN_KIND (kind)
        if (sl_driver_serves(driver, kind))
            return kind;
    return NULL;
}

static int start_and_drive(session *s, const sl_args *args, int64_t max_calls)
{
    sl_driver *driver = &s->driver;
    if (!sl_driver_start(driver))
        return sl_fail("%s: %s", driver->options.program.name, driver->down_why);
    puts("> Plugin/InitPlugin\n<");
    print_fields(driver->about, NULL);

    s->kind = first_served_kind(driver);
    if (!s->kind)
        return sl_fail("the plugin says that it serves neither %s; give --kind",
                       sl_driver_list_kinds(args->arena, "s", " nor "));
    s->script = sl_driver_script_of(s->kind);
    if (!s->script->abort_method && sl_arg_on(args, "abort"))
        return sl_misuse(args, "--abort is for steps");
    return drive(s, max_calls, sl_arg_on(args, "abort"));
}

static int run(const sl_args *args)
{
    int64_t max_calls = 0;
    const char *limit = sl_arg(args, "max-calls");
    if (limit && (!sl_parse_int(limit, &max_calls) || max_calls < 1))
        return sl_misuse(args, "--max-calls must be 1 or more");

    session s = {0};
    int code = sl_driver_open(&s.driver, args);
    if (code != SL_EXIT_OK)
        return code;
    code = start_and_drive(&s, args, max_calls);
    sl_driver_close(&s.driver);
    return code;
}

const sl_subcommand sl_plugin_run_command = {
    .name = "plugin run",
    .operands = SL_DRIVER_OPERANDS,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Drive a plugin through one step or measurement, and print the exchange",
    .examples = "sluice plugin run ./my-step --config '{ticket: OPS-412}'\n"
                "sluice plugin run webhook --config @hook.yaml --abort\n"
                "sluice plugin run prometheus -c '{address: http://localhost:9090, query: up}'\n",
    .flags =
        (const sl_flag[]){
            SL_DRIVER_FLAGS,
            {"max-calls", 0, "N", "Terminate it if it is still running after this many calls"},
            {"abort", 0, NULL, "Abort the step at the end, as if its release had failed"},
            {0},
        },
    .run = run,
};
