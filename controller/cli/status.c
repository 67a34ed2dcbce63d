#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"
#include "cli/fetch_tree.h"
#include "cli/subcommands.h"
#include "cli/tree.h"

/* Changes come in bursts, and nobody reads faster than this. */
#define REDRAW_MS 200
#define CLEAR_SCREEN "\033[H\033[2J"

typedef struct view {
    sl_ref object; /* as sl_fetch_tree() takes it */
    bool as_json, terminal, colour, follows, waits;
    sl_version_wait version; /* its text is NULL without --for-version */
    int64_t error_timeout_ms;
    int64_t give_up_ms; /* when the object's Error will have lasted; 0 if it has none */
    json_t *nodes;      /* the newest */
    char *shown;
} view;

static int look(sl_session *session, view *v, sl_error *err)
{
    json_t *seen = NULL;
    int r =
        sl_fetch_tree(session, v->object, v->version.asked.text ? &v->version : NULL, &seen, err);
    if (r == 0) {
        json_decref(v->nodes);
        v->nodes = v->object.kind ? json_pack("[o]", seen) : seen;
    }
    return r;
}

static char *render(const view *v)
{
    sl_buf out = {0};
    const json_t *root = json_array_get(v->nodes, 0);
    const char *namespace = v->object.namespace;
    if (v->as_json) {
        SL_AUTO_FREE char *text = sl_json_dump(v->object.kind ? root : v->nodes);
        SL_AUTO_FREE char *printable = sl_printable(text);
        sl_buf_printf(&out, "%s\n", printable);
    } else if (!root) {
        sl_buf_printf(&out, "No Rollouts, Applications or ApplicationSets in %s%s.\n",
                      namespace ? "namespace " : "", sl_or(namespace, "any namespace"));
    } else {
        sl_tree_draw(&out, v->nodes, v->colour, !v->object.kind && !namespace);
    }
    return sl_buf_take(&out);
}

static void show(view *v)
{
    SL_AUTO_FREE char *text = render(v);
    if (sl_equal(text, v->shown))
        return;
    if (v->follows && !v->as_json)
        fputs(v->terminal ? CLEAR_SCREEN : v->shown ? "\n" : "", stdout);
    fputs(text, stdout);
    fflush(stdout);
    sl_replace(&v->shown, text);
}

/* For a pipeline's log: prints a line for each change in the release, instead of a tree. */
static void show_progress(view *v)
{
    json_auto_t *root = json_copy(json_array_get(v->nodes, 0));
    json_object_del(root, "children");
    json_auto_t *alone = json_pack("[O]", root);
    SL_AUTO_BUF text = {0};
    sl_tree_draw(&text, alone, false, false);
    if (!v->as_json && !sl_equal(text.data, v->shown))
        fputs(text.data, stdout);
    fflush(stdout);
    sl_replace(&v->shown, text.data);
}

/* An Error may be transient, or older than the edit that fixes it. So it ends the wait only after
 * it has lasted for a while. */
static bool error_has_lasted(view *v)
{
    int64_t now_ms = sl_monotonic_ms();
    if (!sl_equal(sl_json_str(json_array_get(v->nodes, 0), "phase"), "Error"))
        v->give_up_ms = 0;
    else if (!v->give_up_ms)
        v->give_up_ms = now_ms + v->error_timeout_ms;
    return v->give_up_ms && now_ms >= v->give_up_ms;
}

static int conclude(view *v, const char *outcome)
{
    const json_t *root = json_array_get(v->nodes, 0);
    const char *phase = sl_json_str(root, "phase");
    show(v);
    if (sl_equal(outcome, "succeeded"))
        return SL_EXIT_OK;
    if (sl_equal(phase, "Error"))
        return sl_fail("%s has an error: %s", v->object.name,
                       sl_or(sl_json_str(root, "message"), "no cause is given"));
    const char *message = v->version.asked.text ? sl_json_str(root, "message") : NULL;
    return sl_fail("%s%s is %s%s%s", outcome ? "" : "timed out: ", v->object.name, phase,
                   message ? ": " : "", sl_or(message, ""));
}

static int follow(sl_session *session, view *v, int64_t deadline_ms)
{
    for (;;) {
        sl_error err;
        int r = look(session, v, &err);
        bool late = sl_monotonic_ms() >= deadline_ms;
        /* After the first output, errors are retried, to ride out a restart of the API server. */
        if (r < 0 && (!v->shown || r == -ENOENT || late))
            return sl_fail("%s", err.text);

        const char *outcome = sl_json_str(json_array_get(v->nodes, 0), "outcome");
        if (r == 0 && v->waits && (outcome || late || error_has_lasted(v)))
            return conclude(v, outcome);
        if (r == 0 && v->waits && (!v->terminal || v->as_json))
            show_progress(v);
        else if (r == 0)
            show(v);
        if (!v->follows || late || ferror(stdout))
            return SL_EXIT_OK;

        sl_session_idle(session, REDRAW_MS);
        int64_t wake_ms =
            r == 0 && v->give_up_ms ? SL_MIN(v->give_up_ms, deadline_ms) : deadline_ms;
        sl_session_wait(session, wake_ms - sl_monotonic_ms());
    }
}

static int run(const sl_args *args)
{
    view v = {.terminal = isatty(STDOUT_FILENO),
              .colour = sl_wants_colour(),
              .waits = sl_arg_on(args, "wait")};
    v.follows = v.waits || sl_arg_on(args, "watch");

    int64_t timeout_ms = 0;
    if (sl_arg_output(args, &v.as_json) != SL_EXIT_OK)
        return SL_EXIT_MISUSE;
    if (sl_arg_duration(args, "timeout", 0, &timeout_ms) ||
        sl_arg_duration(args, "error-timeout", 0, &v.error_timeout_ms))
        return SL_EXIT_MISUSE;
    if (v.waits && args->operands.count == 0)
        return sl_misuse(args, "--wait needs KIND/NAME");
    v.version.asked = sl_named_version_parse(args->arena, sl_arg(args, "for-version"));
    if (v.version.asked.text && !v.waits)
        return sl_misuse(args, "--for-version needs --wait");
    if (v.version.asked.text && !*v.version.asked.text)
        return sl_misuse(args, "--for-version names no version");

    SL_AUTO_SESSION *session = NULL;
    int code = sl_session_open_on(args, &session, &v.object);
    if (code != SL_EXIT_OK)
        return code;
    if (v.object.kind == &sl_kind_experiment && v.version.asked.text)
        return sl_misuse(args, "an Experiment has no version for --for-version");
    if (!v.object.kind && sl_arg_on(args, "all-namespaces"))
        v.object.namespace = NULL;

    code = follow(session, &v, timeout_ms > 0 ? sl_monotonic_ms() + timeout_ms : INT64_MAX);
    json_decref(v.nodes);
    free(v.shown);
    return code;
}

const sl_subcommand sl_status_command = {
    .name = "status",
    .operands = "[KIND/NAME]",
    .max_operands = 1,
    .takes_experiments = true,
    .summary = "Show where a release stands, and why it waits",
    .examples = "sluice status -A\n"
                "sluice status applicationset/shop -n sluice --watch\n"
                "sluice status rollout/cart --wait --timeout 10m\n"
                "sluice status applicationset/shop -n sluice --wait --for-version 1.4.0\n",
    .flags =
        (const sl_flag[]){
            SL_CLUSTER_FLAGS,
            SL_NAMESPACE_FLAG,
            {"all-namespaces", 'A', NULL, "Without KIND/NAME, list every namespace"},
            {"watch", 'w', NULL, "Show it again whenever it changes"},
            {"wait", 0, NULL, "Wait for the release to end; exit 0 if it succeeded, else 1"},
            {"for-version", 0, "[NAME=]VERSION",
             "Wait for the release of this version, and no other"},
            {"timeout", 0, "DURATION", "Stop watching, or fail the wait, after this long"},
            {"error-timeout", 0, "DURATION", "Fail the wait once an Error has lasted this long",
             "30s"},
            SL_OUTPUT_FLAG,
            {0},
        },
    .run = run,
};
