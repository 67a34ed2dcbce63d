#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/session.h"
#include "cli/subcommands.h"
#include "cli/tree.h"
#include "outline/outline.h"

/* Changes come in bursts, and nobody reads faster than this. */
#define REDRAW_MS 200
#define CLEAR_SCREEN "\033[H\033[2J"

typedef struct view {
    sl_ref object;         /* its kind is NULL for the overview */
    const char *namespace; /* of the overview; NULL for all */
    bool as_json, terminal, colour, follows, waits;
    json_t *nodes; /* the newest */
    char *shown;
} view;

static int look(sl_pass *pass, void *userdata, sl_error *err)
{
    (void)err;
    view *v = userdata;
    json_decref(v->nodes);
    v->nodes = pass->self ? json_pack("[O]", sl_outline(pass, pass->self))
                          : json_incref(sl_overview(pass, v->namespace));
    return 0;
}

static char *render(const view *v)
{
    sl_buf out = {0};
    const json_t *root = json_array_get(v->nodes, 0);
    if (v->as_json) {
        SL_AUTO_FREE char *text = sl_json_dump(v->object.kind ? root : v->nodes);
        sl_buf_printf(&out, "%s\n", text);
    } else if (!root) {
        sl_buf_printf(&out, "No Rollouts, Applications or ApplicationSets in %s%s.\n",
                      v->namespace ? "namespace " : "", sl_or(v->namespace, "any namespace"));
    } else {
        sl_tree_draw(&out, v->nodes, v->colour, !v->object.kind && !v->namespace);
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

/* A pipeline's log gets a line for each turn that the release takes, instead of a tree. */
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

static int conclude(view *v, const char *outcome)
{
    const json_t *root = json_array_get(v->nodes, 0);
    show(v);
    if (sl_equal(outcome, "succeeded"))
        return SL_EXIT_OK;
    return sl_fail("%s%s is %s", outcome ? "" : "timed out: ", v->object.name,
                   sl_json_str(root, "phase"));
}

static int follow(sl_session *session, view *v, int64_t deadline_ms)
{
    for (;;) {
        sl_error err;
        int r = sl_session_run(session, v->object.kind ? &v->object : NULL, look, v, &err);
        bool late = sl_monotonic_ms() >= deadline_ms;
        /* Once it has begun, it sits out an API server's restart. */
        if (r < 0 && (!v->shown || r == -ENOENT || late))
            return sl_fail("%s", err.text);

        const char *outcome = sl_json_str(json_array_get(v->nodes, 0), "outcome");
        if (r == 0 && v->waits && (outcome || late))
            return conclude(v, outcome);
        if (r == 0 && v->waits && (!v->terminal || v->as_json))
            show_progress(v);
        else if (r == 0)
            show(v);
        if (!v->follows || late || ferror(stdout))
            return SL_EXIT_OK;

        sl_session_idle(session, REDRAW_MS);
        sl_session_wait(session, deadline_ms - sl_monotonic_ms());
    }
}

static int run(const sl_args *args)
{
    const char *output = sl_arg(args, "output"), *timeout = sl_arg(args, "timeout");
    view v = {.as_json = sl_equal(output, "json"),
              .terminal = isatty(STDOUT_FILENO),
              .waits = sl_arg_on(args, "wait")};
    v.colour = v.terminal && sl_empty(getenv("NO_COLOR")) && !sl_equal(getenv("TERM"), "dumb");
    v.follows = v.waits || sl_arg_on(args, "watch");

    sl_error err;
    int64_t timeout_ms = 0;
    if (!sl_one_of(output, SL_STRINGS("text", "json")))
        return sl_misuse(args, "--output must be text or json");
    if (timeout && sl_duration_parse(timeout, &timeout_ms, &err) < 0)
        return sl_misuse(args, "--timeout: %s", err.text);
    if (v.waits && args->operands.count == 0)
        return sl_misuse(args, "--wait needs KIND/NAME");
    if (args->operands.count && sl_ref_parse(args->operands.items[0], &v.object, &err) < 0)
        return sl_misuse(args, "%s", err.text);

    SL_AUTO_SESSION *session = NULL;
    if (sl_session_open(args, &session, &err) < 0)
        return sl_fail("%s", err.text);
    v.object.namespace = sl_session_namespace(session);
    v.namespace = sl_arg_on(args, "all-namespaces") ? NULL : v.object.namespace;

    int code = follow(session, &v, timeout_ms > 0 ? sl_monotonic_ms() + timeout_ms : INT64_MAX);
    json_decref(v.nodes);
    free(v.shown);
    return code;
}

const sl_subcommand sl_status_command = {
    .name = "status",
    .operands = "[KIND/NAME]",
    .max_operands = 1,
    .summary = "Show where a release stands, and why it waits",
    .examples = "sluice status -A\n"
                "sluice status applicationset/shop -n sluice --watch\n"
                "sluice status rollout/cart --wait --timeout 10m\n",
    .flags =
        (const sl_flag[]){
            SL_CLUSTER_FLAGS,
            SL_NAMESPACE_FLAG,
            {"all-namespaces", 'A', NULL, "Without KIND/NAME, list every namespace"},
            {"watch", 'w', NULL, "Show it again whenever it changes"},
            {"wait", 0, NULL, "Wait for the release to end; exit 0 if it succeeded, else 1"},
            {"timeout", 0, "DURATION", "Stop watching, or fail the wait, after this long"},
            {"output", 'o', "FORMAT", "text or json", "text"},
            {0},
        },
    .run = run,
};
