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
    sl_buf_puts(&response->body, "Open the whole address that `sluice dashboard` printed, in "
                                 "this tab or another. This page then goes on where it is.");
    return false;
}

typedef struct bound_call {
    const sl_dashboard *dashboard;
    sl_dashboard_fn *fn;
} bound_call;

static void serve_call(sl_web_request *request, sl_web_response *response, void *userdata)
{
    const bound_call *call = userdata;
    if (!admit(call->dashboard, request, response))
        return;
    json_auto_t *answer = NULL;
    sl_error err;
    int r = call->fn(request, &answer, &err, call->dashboard->userdata);
    if (r < 0) {
        response->status = r == -ENOENT ? 404 : r == -EINVAL ? 400 : r == -EBUSY ? 409 : 502;
        sl_buf_puts(&response->body, err.text);
    } else if (answer) {
        response->content_type = "application/json";
        sl_buf_puts(&response->body, sl_arena_own(&request->arena, sl_json_dump(answer)));
    }
}

void sl_dashboard_serve(const sl_dashboard *dashboard, sl_server *server, sl_arena *arena)
{
    for (const sl_embedded *file = sl_dashboard_files; file->name; file++) {
        const char *path =
            sl_equal(file->name, "index.html") ? "/" : sl_arena_format(arena, "/%s", file->name);
        sl_server_route(server, (sl_web_route){"GET", path, serve_file, (void *)file});
    }
    for (const sl_dashboard_call *call = dashboard->calls; call->method; call++) {
        bound_call *bound = SL_NEW(arena, bound_call, 1);
        *bound = (bound_call){dashboard, call->fn};
        sl_server_route(server, (sl_web_route){call->method, call->path, serve_call, bound});
    }
}
