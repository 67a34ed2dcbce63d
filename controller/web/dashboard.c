#include "web/dashboard.h"

#include <openssl/crypto.h>
#include <string.h>

#include "base/embedded.h"
#include "base/json.h"
#include "base/text.h"

extern const sl_embedded sl_dashboard_files[];

static const char policy[] = "default-src 'self'; base-uri 'none'; frame-ancestors 'none'";
static const char *const headers[] = {"Content-Security-Policy",
                                      policy,
                                      "Cache-Control",
                                      "no-store",
                                      "Referrer-Policy",
                                      "no-referrer",
                                      NULL};

static void serve_file(sl_web_request *request, sl_web_response *response, void *userdata)
{
    (void)request;
    const sl_embedded *file = userdata;
    response->headers = headers;
    response->content_type = sl_ends_with(file->name, ".js")    ? "text/javascript; charset=utf-8"
                             : sl_ends_with(file->name, ".css") ? "text/css; charset=utf-8"
                             : sl_ends_with(file->name, ".svg") ? "image/svg+xml"
                                                                : "text/html; charset=utf-8";
    sl_buf_puts(&response->body, file->text);
}

static bool admit(const sl_dashboard *dashboard, const sl_web_request *request,
                  sl_web_response *response)
{
    const char *token = sl_or(sl_web_header(request, "X-Sluice-Token"), "");
    size_t length = strlen(dashboard->token);
    response->headers = headers;
    if (strlen(token) == length && CRYPTO_memcmp(token, dashboard->token, length) == 0)
        return true;
    response->status = 403;
    sl_buf_puts(&response->body, "Open the whole address that `sluice dashboard` printed.");
    return false;
}

static void fail(sl_web_response *response, int code, const sl_error *err)
{
    response->status = code == -ENOENT ? 404 : code == -EINVAL ? 400 : code == -EBUSY ? 409 : 502;
    sl_buf_puts(&response->body, err->text);
}

static void serve_status_tree(sl_web_request *request, sl_web_response *response, void *userdata)
{
    const sl_dashboard *dashboard = userdata;
    if (!admit(dashboard, request, response))
        return;
    json_auto_t *tree = NULL;
    sl_error err;
    int r =
        dashboard->fetch_tree(sl_web_query(request, "namespace"), sl_web_query(request, "object"),
                              &tree, &err, dashboard->userdata);
    if (r < 0) {
        fail(response, r, &err);
        return;
    }
    response->content_type = "application/json";
    sl_buf_puts(&response->body, sl_arena_own(&request->arena, sl_json_dump(tree)));
}

static void serve_command(sl_web_request *request, sl_web_response *response, void *userdata)
{
    const sl_dashboard *dashboard = userdata;
    if (!admit(dashboard, request, response))
        return;
    sl_error err;
    int r = dashboard->command(request, &err, dashboard->userdata);
    if (r < 0)
        fail(response, r, &err);
}

void sl_dashboard_serve(sl_dashboard *dashboard, sl_server *server, sl_arena *arena)
{
    for (const sl_embedded *file = sl_dashboard_files; file->name; file++) {
        const char *path =
            sl_equal(file->name, "index.html") ? "/" : sl_arena_format(arena, "/%s", file->name);
        sl_server_route(server, (sl_web_route){"GET", path, serve_file, (void *)file});
    }
    sl_server_route(server, (sl_web_route){"GET", "/api/outline", serve_status_tree, dashboard});
    sl_server_route(server, (sl_web_route){"POST", "/api/order", serve_command, dashboard});
}
