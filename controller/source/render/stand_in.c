#include "source/render/stand_in.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/random.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "io/file.h"
#include "source/render/stand_in_api.h"

struct sl_stand_in {
    sl_arena arena;
    sl_stand_in_api api;
    /* Every path begins with this, so that no other process on the machine can read the objects. */
    const char *secret_prefix;
    struct MHD_Daemon *daemon;
};

static enum MHD_Result on_request(void *userdata, struct MHD_Connection *connection,
                                  const char *url, const char *method, const char *protocol,
                                  const char *upload, size_t *upload_size, void **state)
{
    (void)method, (void)protocol, (void)upload, (void)state;
    *upload_size = 0;
    sl_stand_in *server = userdata;
    SL_AUTO_ARENA arena = {0};
    const char *type = "application/json";
    json_auto_t *body = sl_stand_in_answer(
        &server->api, &arena, sl_skip_prefix(url, server->secret_prefix),
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept"), &type);
    char *text = sl_json_dump(body);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);
    MHD_add_response_header(response, "Content-Type", type);
    enum MHD_Result result =
        MHD_queue_response(connection, body ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
    MHD_destroy_response(response);
    return result;
}

static int write_kubeconfig(sl_stand_in *server, const char *path, sl_error *err)
{
    const char *text =
        sl_arena_format(&server->arena,
                        "{current-context: c, contexts: [{name: c, context: {cluster: c}}],"
                        " clusters: [{name: c, cluster: {server: 'http://127.0.0.1:%u%s'}}]}",
                        MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port,
                        server->secret_prefix);
    return sl_file_write(path, text, strlen(text), 0600, err);
}

static int serve(sl_stand_in *server, const char *kubeconfig, sl_error *err)
{
    char random[32];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return sl_error_errno(err, "cannot get random bytes");
    server->secret_prefix =
        sl_arena_format(&server->arena, "/%s/", sl_sha256(random, sizeof random).hex);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    server->daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
                         server, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    return server->daemon ? write_kubeconfig(server, kubeconfig, err)
                          : sl_error_set(err, -EIO, "cannot listen on 127.0.0.1 for helm");
}

int sl_stand_in_start(sl_stand_in_view view, const char *kubeconfig, sl_stand_in **ret,
                      sl_error *err)
{
    sl_stand_in *server = sl_alloc(sizeof *server);
    *server = (sl_stand_in){0};
    server->api = sl_stand_in_api_of(&server->arena, view);

    int r = serve(server, kubeconfig, err);
    if (r < 0)
        sl_stand_in_stop(server, NULL);
    else
        *ret = server;
    return r;
}

int sl_stand_in_stop(sl_stand_in *server, sl_error *err)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    bool asked_too_much = server->api.asked_too_much;
    sl_arena_done(&server->arena);
    free(server);
    return asked_too_much ? sl_error_set(err, -E2BIG, "the chart looks up more than %d objects",
                                         SL_MAX_LOOKUPS)
                          : 0;
}
