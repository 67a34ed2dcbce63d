#include "web/dashboard.h"

#include "base/encode.h"
#include "base/text.h"
#include "cli/fetch_tree.h"
#include "cli/release_commands.h"
#include "cli/subcommands.h"

/* The session has its own loop, so that a handler can wait for the cluster. Between requests that
 * loop is run this often, to keep up with the watches. */
#define PUMP_EVERY_MS 100
#define PUMP_FOR_MS 5

typedef struct viewer {
    sl_session *session;
    const char *namespace; /* of the overview; NULL for all */
} viewer;

static int find(const char *namespace, const char *object, sl_ref *ret, sl_error *err)
{
    if (sl_empty(namespace) || !object)
        return sl_error_set(err, -EINVAL, "namespace and object are required");
    int r = sl_ref_parse(object, ret, err);
    ret->namespace = namespace;
    return r;
}

static int fetch_tree(const char *namespace, const char *object, json_t **ret, sl_error *err,
                      void *userdata)
{
    const viewer *self = userdata;
    if (sl_session_is_cut_off(self->session))
        return sl_error_set(err, -ETIMEDOUT, "The cluster's API server does not answer.");
    sl_ref ref = {.namespace = self->namespace};
    int r = object ? find(namespace, object, &ref, err) : 0;
    return r < 0 ? r : sl_fetch_tree(self->session, ref, NULL, ret, err);
}

static int command(sl_web_request *request, sl_error *err, void *userdata)
{
    const viewer *self = userdata;
    const char *verb = sl_web_query(request, "verb");
    if (!sl_one_of(verb, SL_STRINGS("promote", "abort", "retry")))
        return sl_error_set(err, -EINVAL, "verb must be promote, abort or retry");
    sl_promotion_words words = {sl_equal(sl_web_query(request, "resume"), "true"),
                                sl_web_query(request, "step"), sl_web_query(request, "wave"),
                                sl_web_query(request, "gate"), sl_web_query(request, "release")};
    sl_command order = {sl_command_verb_named(verb)};
    sl_ref ref;
    int r = find(sl_web_query(request, "namespace"), sl_web_query(request, "object"), &ref, err);
    if (r == 0)
        r = sl_promotion_read(words, &order.only, err);
    return r < 0 ? r : sl_command_send(self->session, ref, order, err);
}

static void pump(uv_timer_t *timer)
{
    sl_session_idle(timer->data, PUMP_FOR_MS);
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    uv_stop(handle->loop);
}

static void serve_until_signalled(uv_loop_t *loop, sl_server *server, sl_session *session)
{
    uv_timer_t timer = {.data = session};
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, pump, 0, PUMP_EVERY_MS);
    uv_signal_t signals[2];
    for (size_t i = 0; i < SL_COUNT(signals); i++) {
        uv_signal_init(loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, i ? SIGTERM : SIGINT);
    }
    uv_run(loop, UV_RUN_DEFAULT);

    sl_server_close(server);
    uv_close((uv_handle_t *)&timer, NULL);
    for (size_t i = 0; i < SL_COUNT(signals); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
    uv_run(loop, UV_RUN_DEFAULT);
}

static int serve(const sl_args *args, viewer *self)
{
    sl_error err;
    json_auto_t *overview = NULL;
    if (fetch_tree(NULL, NULL, &overview, &err, self) < 0)
        return sl_fail("%s%s", err.text, self->namespace ? "" : "; to see one namespace, pass -n");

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
        sl_dashboard dashboard = {token, fetch_tree, command, self};
        sl_dashboard_serve(&dashboard, server, args->arena);
        printf("The dashboard is at http://%s/#token=%s\n", sl_server_address(server), token);
        fflush(stdout);
        serve_until_signalled(&loop, server, self->session);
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
    return serve(args, &(viewer){session, sl_arg(args, "namespace")});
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
