/* `sluice plugin check`: starts the plugin, runs the checks of each kind that it serves, and stops
 * it. */
#include "cli/plugin/check.h"

#include <assert.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/subcommands.h"
#include "plugin/child.h"

bool report_verdict(checker *c, const char *name, verdict v)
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
        report_verdict(c, sl_arena_format(c->driver.arena, "%s: config", kind->name),
                       (verdict){FAIL, err.text});
        return;
    }
    for (const check *each = checks_by_kind[kind->id]; each->name; each++) {
        const char *skip = each->always ? NULL : reason_to_skip(c);
        verdict v = skip ? (verdict){SKIP, skip} : each->run(c);
        bool cut_short = c->driver.interrupted && !each->always;
        report_verdict(c, each->name, cut_short ? (verdict){SKIP, "interrupted"} : v);
    }
}

static bool check_start(checker *c)
{
    sl_driver *driver = &c->driver;
    bool started = sl_driver_start(driver);
    if (driver->options.socket)
        report_verdict(c, "handshake", (verdict){SKIP, "a sidecar has none"});
    else if (driver->options.script)
        report_verdict(c, "handshake", (verdict){SKIP, "a script has none"});
    else if (!driver->announced)
        return report_verdict(c, "handshake", (verdict){FAIL, driver->down_why});
    else
        report_verdict(c, "handshake", (verdict){PASS, "it says where it listens"});
    if (!started)
        return report_verdict(c, "init", (verdict){FAIL, driver->down_why});

    sl_arena *arena = driver->arena;
    sl_strings fields = {0}, served = {0};
    SL_EACH_PLUGIN_KIND (kind) {
        *SL_PUSH(arena, fields) = kind->serves_field;
        if (sl_json_bool(driver->about, kind->serves_field))
            *SL_PUSH(arena, served) = sl_arena_format(arena, "%ss", kind->name);
    }
    if (served.count == 0)
        return report_verdict(
            c, "init",
            VERDICT(c, FAIL, "InitPlugin sets neither %s", sl_join(arena, fields, " nor ")));
    return report_verdict(c, "init",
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
        report_verdict(&c, "shutdown",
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
