#include "source/api_call.h"

#include <string.h>

#include "base/json.h"
#include "base/redact.h"
#include "base/text.h"

#define MAX_QUOTE_BYTES 200

/* The host's own explanation, in brackets, or "". GitHub has the details under `errors`, and
 * GitLab's `message` may be a list. */
static const char *explanation(const sl_remote *remote, const json_t *body)
{
    const char *words = sl_json_str(json_array_get(sl_json_at(body, "errors"), 0), "message");
    words = sl_or(words, json_string_value(json_array_get(sl_json_at(body, "message"), 0)));
    words = sl_or(words, sl_or(sl_json_str(body, "message"), sl_json_str(body, "error")));
    if (sl_empty(words))
        return "";
    words = sl_redact_message(remote->arena, words, remote->secrets);
    return sl_arena_format(remote->arena, " (%s)",
                           sl_arena_clip(remote->arena, words, MAX_QUOTE_BYTES));
}

/* GitHub may say so with a 403, and gives the time at which its limit ends. For a secondary
 * limit it may give only words, and then wants a minute's rest. Those words hold the request's id,
 * and so are not quoted. */
static bool hold_if_limited(const sl_remote *remote, const sl_http_response *response,
                            const json_t *body)
{
    const json_t *headers = response->headers;
    bool spent = sl_equal(sl_json_str(headers, "x-ratelimit-remaining"), "0");
    bool told = sl_json_str(headers, "retry-after");
    bool said = strstr(sl_or(sl_json_str(body, "message"), ""), "secondary rate limit");
    if (response->status != 429 && (response->status != 403 || (!spent && !told && !said)))
        return false;

    int64_t reset = 0;
    sl_remote_check(remote, &(sl_http_response){429, response->headers}, NULL);
    if (spent && !told && sl_parse_int(sl_json_str(headers, "x-ratelimit-reset"), &reset) &&
        reset > 0 && reset < SL_JSON_MAX_INT)
        remote->context->hold_host_ms = SL_MAX(reset * SL_SECOND - sl_now_ms(), SL_SECOND);
    else if (said && !told)
        remote->context->hold_host_ms = SL_MINUTE;
    return true;
}

static int check(const sl_remote *remote, const sl_api_call *call, const sl_http_response *response,
                 const json_t *body, sl_error *err)
{
    int status = response->status;
    if (status == 200 || status == 201)
        return body ? 0
                    : sl_error_set(err, -EBADMSG,
                                   "the API's answer is not JSON; check the API's address");
    if (hold_if_limited(remote, response, body))
        return sl_error_set(err, -EAGAIN, "rate limited with HTTP %d; waiting to ask again%s",
                            status, call->authorization ? "" : ". A token has a higher limit");

    const char *words = explanation(remote, body);
    const char *advice =
        !call->authorization ? "check the name, and give a token if the repository is private"
        : status == 401
            ? "the credentials are wrong or have expired, so put current ones in their Secret"
        : status == 403
            ? "the credentials lack a right, so check their scopes and their role"
            : "check the name, the API's address, and that the credentials can see the repository";
    if (status == 404)
        return sl_error_set(err, -ENOENT, "not found%s at %.*s; %s", words,
                            (int)strcspn(call->url, "?"), call->url, advice);
    if (status == 401 || status == 403)
        return sl_error_set(err, status == 401 ? -EACCES : -EPERM, "refused with HTTP %d%s; %s",
                            status, words, advice);
    /* GitLab redirects only what reads, and answers a write to a project's old path with 405. */
    bool moved = status / 100 == 3 || status == 405;
    return sl_error_set(err, -EIO, "the API answered HTTP %d%s%s", status, words,
                        moved ? "; if the repository has moved, use its new URL" : "");
}

int sl_api_send(const sl_remote *remote, sl_api_call call, sl_api_answer *ret, sl_error *err)
{
    sl_arena *arena = remote->arena;
    sl_http_request request = sl_remote_request(remote, call.url, call.authorization);
    request.method = call.method;
    request.tls.insecure = remote->repository->insecure_api;
    request.headers =
        sl_arena_pack(arena, "{s:s, s:s*, s:s*}", "Accept", "application/json", "Authorization",
                      call.authorization, "Content-Type", call.body ? "application/json" : NULL);
    request.body = call.body ? sl_arena_own(arena, sl_json_dump(call.body)) : NULL;
    request.follow_redirects = !call.body; /* a redirect would turn a write into a GET */

    SL_AUTO_RESPONSE response = {0};
    int r = sl_remote_send(remote, &request, &response, err);
    if (r < 0)
        return r;
    json_t *body = sl_arena_json(arena, sl_json_load(sl_buf_text(&response.body)));
    *ret = (sl_api_answer){body, sl_arena_json(arena, json_incref(response.headers))};
    return check(remote, &call, &response, body, err);
}
