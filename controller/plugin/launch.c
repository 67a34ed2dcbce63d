#include "plugin/launch.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "io/handle.h"
#include "plugin/handshake.h"

#define BRIDGE "argo-bridge"
/* The end of what go-plugin prints when its cookie is wrong. */
#define WRONG_COOKIE "load any plugins automatically"

struct sl_launch {
    sl_arena arena;
    sl_host *host;
    const char *subject;
    sl_strings env;
    sl_plugin_spec entry;
    json_t *secret_forms;
    const sl_launch_events *events;
    void *userdata;

    sl_child *plugin, *bridge;
    bool awaiting_handshake;

    /* What has happened, for the next turn of the loop to act on. */
    uv_timer_t next_turn;
    sl_handshake handshake;
    int code;
    sl_error failure;
};

static void on_next_turn(uv_timer_t *timer);

static void fail(sl_launch *launch, int code, const sl_error *why)
{
    if (launch->code == 0) {
        launch->code = code;
        launch->failure = *why;
    }
    sl_timer_in(&launch->next_turn, on_next_turn, 0);
}

static bool on_line(const char *line, void *userdata)
{
    sl_launch *launch = userdata;
    if (!launch->awaiting_handshake)
        return false;
    SL_AUTO_ARENA scratch = {0};
    sl_error why;
    int r = sl_handshake_parse(&scratch, line, &(sl_handshake){0}, &why);
    if (r == 0)
        return false;

    launch->awaiting_handshake = false;
    if (r < 0) {
        fail(launch, r, &why);
        return false;
    }
    sl_handshake_parse(&launch->arena, line, &launch->handshake, NULL);
    sl_timer_in(&launch->next_turn, on_next_turn, 0);
    return true;
}

static void on_child_exit(sl_child *child, const char *how, void *userdata)
{
    sl_launch *launch = userdata;
    bool is_plugin = child == launch->plugin;
    bool early = is_plugin && !launch->handshake.target;
    *(is_plugin ? &launch->plugin : &launch->bridge) = NULL;

    sl_error why;
    if (early && sl_ends_with(how, WRONG_COOKIE)) {
        sl_error_format(&why, "did not start: it refuses Argo Rollouts' handshake cookie, as a "
                              "metric plugin does when it is listed as a step or as a router");
        fail(launch, -SL_EWRONGKIND, &why);
        return;
    }
    sl_error_format(&why, "%s%s %s", early ? "did not start: " : "",
                    is_plugin ? "the process" : BRIDGE, how);
    fail(launch, -EPIPE, &why);
}

static void start_child(sl_launch *launch, const char *path, sl_strings args, sl_child **ret)
{
    sl_child_options options = {
        .subject = launch->subject,
        .program = path,
        .args = args,
        .env = launch->env,
        .entry = &launch->entry,
        .kubeconfig = launch->host->kubeconfig,
        .socket = sl_equal(launch->handshake.network, "unix") ? launch->handshake.address : NULL,
        .secret_forms = launch->secret_forms,
        .on_line = on_line,
        .on_exit = on_child_exit,
        .userdata = launch,
    };
    sl_host *host = launch->host;
    sl_error why;
    launch->awaiting_handshake = true;
    if (sl_janitor_ensure(host->loop, true, &host->janitor, &why) < 0 ||
        sl_child_start(host->loop, host->janitor, &options, ret, &why) < 0)
        fail(launch, -EIO, &why);
}

static void start_bridge(sl_launch *launch)
{
    const char *path = sl_bundled_path(&launch->arena, BRIDGE);
    const char *args[] = {"--connect", launch->handshake.network, launch->handshake.address};
    if (access(path, X_OK) == 0) {
        /* The bridge is a bundled program, and has none of the plugin's Secrets or limits. */
        launch->entry = (sl_plugin_spec){.isolate = launch->entry.isolate};
        start_child(launch, path, (sl_strings){args, SL_COUNT(args)}, &launch->bridge);
        return;
    }
    sl_error why;
    sl_error_format(
        &why,
        "it speaks netrpc, as plugins for Argo Rollouts do, and that takes %s, which is "
        "not installed: build Sluice with Go on PATH",
        path);
    fail(launch, -ENOPROTOOPT, &why);
}

static void on_next_turn(uv_timer_t *timer)
{
    sl_launch *launch = timer->data;
    if (launch->code < 0)
        launch->events->failed(launch->code, launch->failure.text, launch->userdata);
    else if (launch->handshake.netrpc && !launch->bridge)
        start_bridge(launch);
    else
        launch->events->listening(launch->handshake.target, launch->userdata);
}

static sl_strings environment(sl_arena *arena, const sl_program *program)
{
    sl_strings env = sl_strings_copy(arena, program->env);
    *SL_PUSH(arena, env) = "SLUICE_PLUGIN=1";
    *SL_PUSH(arena, env) = "PLUGIN_PROTOCOL_VERSIONS=1";
    *SL_PUSH(arena, env) =
        sl_arena_format(arena, "ARGO_ROLLOUTS_RPC_PLUGIN=%s", program->kind->argo_cookie);
    return env;
}

sl_launch *sl_launch_start(sl_host *host, const sl_program *program, json_t *secret_forms,
                           const sl_launch_events *events, void *userdata)
{
    sl_launch *launch = sl_alloc(sizeof *launch);
    *launch = (sl_launch){.host = host, .events = events, .userdata = userdata};
    launch->subject = sl_arena_format(&launch->arena, "plugin %s", program->name);
    launch->env = environment(&launch->arena, program);
    if (program->entry)
        launch->entry = sl_plugin_spec_copy(&launch->arena, program->entry);
    launch->secret_forms = sl_arena_json(&launch->arena, json_incref(secret_forms));
    sl_timer_init(host->loop, &launch->next_turn, launch);
    start_child(launch, program->path, program->args, &launch->plugin);
    return launch;
}

int sl_launch_once(sl_host *host, const sl_program *program, sl_child_options options,
                   sl_child **ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    options.program = program->path;
    options.env = environment(&arena, program);
    options.entry = program->entry;
    options.for_one_call = true;
    options.kubeconfig = host->kubeconfig;
    int r = sl_janitor_ensure(host->loop, true, &host->janitor, err);
    return r < 0 ? r : sl_child_start(host->loop, host->janitor, &options, ret, err);
}

sl_program sl_program_copy(sl_arena *arena, const sl_program *program)
{
    sl_program copy = *program;
    copy.name = sl_arena_strdup(arena, program->name);
    copy.path = sl_arena_strdup(arena, program->path);
    copy.args = sl_strings_copy(arena, program->args);
    copy.env = sl_strings_copy(arena, program->env);
    if (program->entry) {
        sl_plugin_spec *entry = SL_NEW(arena, sl_plugin_spec, 1);
        *entry = sl_plugin_spec_copy(arena, program->entry);
        copy.entry = entry;
    }
    return copy;
}

void sl_launch_set_busy(sl_launch *launch, bool busy)
{
    if (launch && launch->plugin)
        sl_child_set_busy(launch->plugin, busy);
}

pid_t sl_launch_pid(const sl_launch *launch)
{
    return launch->plugin ? sl_child_pid(launch->plugin) : 0;
}

static void on_closed(uv_handle_t *timer)
{
    sl_launch *launch = timer->data;
    sl_arena_done(&launch->arena);
    free(launch);
}

void sl_launch_stop(sl_launch *launch, int signal_number)
{
    if (!launch)
        return;
    sl_child_stop(launch->bridge, signal_number);
    sl_child_stop(launch->plugin, signal_number);
    uv_close((uv_handle_t *)&launch->next_turn, on_closed);
}
