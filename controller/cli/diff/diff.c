#include <signal.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/diff/client.h"
#include "cli/diff/text.h"
#include "cli/subcommands.h"

#define POLL_MS 50
#define GOODBYE_MS 500 /* for the request to be withdrawn */

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
    interrupted = number;
}

static int fetch(sl_session *session, sl_ref object, const char *to, json_t **ret, sl_error *err)
{
    sl_diff_request *request = sl_diff_ask(session, object, to);
    struct sigaction once = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    int r;
    while ((r = sl_diff_poll(request, ret, err)) == -EINPROGRESS && !interrupted)
        sl_session_idle(session, POLL_MS);
    sl_diff_cancel(request);
    if (interrupted) {
        sl_session_idle(session, GOODBYE_MS);
        raise(interrupted);
    }
    return r;
}

static bool has_changes(const json_t *result)
{
    SL_JSON_EACH (group, sl_json_at(result, "groups"))
        if (json_array_size(sl_json_at(group, "objects")) > 0 || sl_json_at(group, "hooks") ||
            sl_json_at(group, "omittedObjects"))
            return true;
    return false;
}

static int run(const sl_args *args)
{
    const char *to = sl_arg(args, "to");
    bool as_json = false;
    if (sl_arg_output(args, &as_json) != SL_EXIT_OK)
        return SL_EXIT_MISUSE;
    if (to && (!*to || *to == '=' || sl_ends_with(to, "=")))
        return sl_misuse(args, "--to must be VERSION, NAME=VERSION or id=ID");
    /* As with diff(1), 1 then means only that there are changes. */
    bool tells_changes = sl_arg_on(args, "exit-code");
    int failed = tells_changes ? SL_EXIT_MISUSE : SL_EXIT_FAILED;

    SL_AUTO_SESSION *session = NULL;
    sl_ref object;
    int code = sl_session_open_on(args, &session, &object);
    if (code != SL_EXIT_OK)
        return SL_MAX(code, failed);
    json_auto_t *result = NULL;
    sl_error err;
    if (fetch(session, object, to, &result, &err) < 0) {
        sl_fail("%s", err.text);
        return failed;
    }

    if (as_json)
        sl_print_json(result);
    else
        sl_diff_print(result, sl_wants_colour());
    fflush(stdout);
    const json_t *errors = sl_json_at(result, "errors");
    SL_JSON_EACH (error, errors)
        sl_fail("Application %s: %s", sl_or(sl_json_str(error, "application"), ""),
                sl_or(sl_json_str(error, "message"), ""));
    return json_array_size(errors) > 0 ? failed : tells_changes && has_changes(result);
}

const sl_subcommand sl_diff_command = {
    .name = "diff",
    .operands = "KIND/NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show what a release has yet to change, or what another version would",
    .examples = "sluice diff applicationset/shop -n sluice\n"
                "sluice diff application/cart --to 1.4.0 --exit-code -n sluice\n"
                "sluice diff rollout/cart --to 3\n",
    .flags =
        (const sl_flag[]){
            SL_CLUSTER_FLAGS,
            SL_NAMESPACE_FLAG,
            {"to", 0, "VERSION", "Or NAME=VERSION, an image's tag, or an id from `sluice history`"},
            {"exit-code", 0, NULL, "Exit with 1 if something would change, and with 2 on failure"},
            SL_OUTPUT_FLAG,
            {0},
        },
    .run = run,
};
