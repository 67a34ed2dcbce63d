#include "base/encode.h"
#include "cli/dashboard/calls.h"
#include "cli/fetch_tree.h"
#include "cli/subcommands.h"

/* The session has its own loop, so that a handler can wait for the cluster. Between requests that
 * loop is run this often, to keep up with the watches. */
#define PUMP_EVERY_MS 100
#define PUMP_FOR_MS 5
#define DIFF_ABANDONED_MS 10000

static void pump(uv_timer_t *timer)
{
    sl_viewer *viewer = timer->data;
    sl_diffs_drop_idle(&viewer->diffs, DIFF_ABANDONED_MS);
    sl_session_idle(viewer->session, PUMP_FOR_MS);
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    uv_stop(handle->loop);
}

static void serve_until_signalled(uv_loop_t *loop, sl_server *server, sl_viewer *viewer)
{
    uv_timer_t timer = {.data = viewer};
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, pump, 0, PUMP_EVERY_MS);
    uv_signal_t signals[2];
    for (size_t i = 0; i < SL_COUNT(signals); i++) {
        uv_signal_init(loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, i ? SIGTERM : SIGINT);
    }
    uv_run(loop, UV_RUN_DEFAULT);

    sl_server_close(server);
    sl_diffs_drop_idle(&viewer->diffs, 0);
    uv_close((uv_handle_t *)&timer, NULL);
    for (size_t i = 0; i < SL_COUNT(signals); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
    uv_run(loop, UV_RUN_DEFAULT);
}

static int serve(const sl_args *args, sl_viewer *viewer)
{
    sl_error err;
    json_auto_t *overview = NULL;
    if (sl_fetch_tree(viewer->session, (sl_ref){.namespace = viewer->namespace}, NULL, &overview,
                      &err) < 0)
        return sl_fail("%s%s", err.text,
                       viewer->namespace ? "" : "; to see one namespace, pass -n");

    unsigned char noise[32];
    if (uv_random(NULL, NULL, noise, sizeof noise, 0, NULL) < 0)
        return sl_fail("the system gives no random numbers");
    const char *token = sl_arena_strndup(args->arena, sl_sha256(noise, sizeof noise).hex, 32);

    uv_loop_t loop;
    uv_loop_init(&loop);
    sl_server *server = NULL;
    const char *address = sl_arena_format(args->arena, "127.0.0.1:%s", sl_arg(args, "port"));
    int r = sl_server_new(&loop, address, &server, &err);
    if (r == 0) {
        sl_dashboard dashboard = {token, sl_dashboard_calls, viewer};
        sl_dashboard_serve(&dashboard, server, args->arena);
        printf("The dashboard is at http://%s/#token=%s\n", sl_server_address(server), token);
        fflush(stdout);
        serve_until_signalled(&loop, server, viewer);
    }
    uv_loop_close(&loop);
    return r < 0 ? sl_fail("%s; choose another with --port", err.text) : SL_EXIT_OK;
}

static int run(const sl_args *args)
{
    sl_error err;
    SL_AUTO_SESSION *session = NULL;
    if (sl_session_open(args, &session, &err) < 0)
        return sl_fail("%s", err.text);
    SL_AUTO_ACCESS *access = sl_access_new(session);
    return serve(args, &(sl_viewer){session, access, sl_arg(args, "namespace")});
}

const sl_subcommand sl_dashboard_command = {
    .name = "dashboard",
    .summary = "Serve a live picture of the releases to a browser on this machine",
    .examples = "sluice dashboard\nsluice dashboard -n shop --port 0\n",
    .flags =
        (const sl_flag[]){
            SL_CLUSTER_FLAGS,
            {"namespace", 'n', "NAME", "List only this namespace"},
            {"port", 0, "PORT", "On 127.0.0.1; 0 takes any free one", "3100"},
            {0},
        },
    .run = run,
};
