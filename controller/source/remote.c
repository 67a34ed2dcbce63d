#include "source/remote.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/redact.h"
#include "base/text.h"

#define REQUEST_MS (30 * SL_SECOND)
#define DEFAULT_HOLD_MS (30 * SL_SECOND)
#define LONGEST_HOLD_MS SL_HOUR
#define MAX_QUOTE_BYTES 200

static const char *hide(sl_remote *remote, const char *secret)
{
    if (!sl_empty(secret))
        json_array_append_new(remote->secrets, sl_json_text(secret));
    return secret;
}

int sl_remote_open(sl_arena *arena, sl_job_context *context, const sl_repository *repository,
                   sl_remote *ret, sl_error *err)
{
    sl_remote remote = {arena, context, repository, .secrets = sl_arena_json(arena, json_array())};
    int r = sl_address_parse(arena, remote.repository->url, &remote.address, err);
    if (r < 0)
        return r;

    hide(&remote, remote.repository->credentials.password);
    hide(&remote, remote.repository->credentials.bearer_token);
    hide(&remote, remote.repository->credentials.identity_token);
    remote.anonymous = !json_array_size(remote.secrets) &&
                       !remote.repository->credentials.username &&
                       !remote.repository->credentials.helper;

    const char *proxy_password = sl_url_password(arena, remote.repository->proxy);
    if (hide(&remote, proxy_password))
        hide(&remote, sl_arena_own(arena, sl_url_unescape(proxy_password, strlen(proxy_password))));
    *ret = remote;
    return 0;
}

int sl_remote_finish(const sl_remote *remote, int code, sl_error *err)
{
    if (code >= 0 || !err)
        return code;
    const char *cause = sl_arena_strdup(remote->arena, err->text);
    return sl_error_set(err, code, "%s: %s", sl_repository_name(remote->arena, remote->repository),
                        sl_redact_message(remote->arena, cause, remote->secrets));
}

const char *sl_remote_basic(sl_remote *remote, const char *username, const char *password)
{
    SL_AUTO_FREE char *pair =
        sl_format("%s:%s", sl_or(username, ""), sl_or(hide(remote, password), ""));
    SL_AUTO_FREE char *encoded = sl_base64_encode(pair, strlen(pair));
    return sl_arena_format(remote->arena, "Basic %s", hide(remote, encoded));
}

const char *sl_remote_bearer(sl_remote *remote, const char *token)
{
    return sl_arena_format(remote->arena, "Bearer %s", hide(remote, token));
}

const char *sl_remote_login(sl_remote *remote)
{
    const sl_credentials *given = &remote->repository->credentials;
    return remote->anonymous     ? NULL
           : given->bearer_token ? sl_remote_bearer(remote, given->bearer_token)
                                 : sl_remote_basic(remote, given->username, given->password);
}

/* Argo CD's list may have "*.example.com" and "example.com:8443". curl takes neither. */
const char *sl_remote_no_proxy(const sl_remote *remote)
{
    sl_strings hosts = sl_split(remote->arena, remote->repository->no_proxy, ',');
    SL_EACH (host, hosts) {
        *host = sl_or(sl_skip_prefix(*host, "*."), *host);
        const char *colon = strchr(*host, ':');
        if (colon && !strchr(colon + 1, ':'))
            *host = sl_arena_strndup(remote->arena, *host, (size_t)(colon - *host));
    }
    return sl_or(sl_join(remote->arena, hosts, ","), NULL);
}

/* A private registry may well keep its blobs, or its token service, behind a public certificate. */
sl_http_request sl_remote_request(const sl_remote *remote, const char *url,
                                  const char *authorization)
{
    return (sl_http_request){
        .url = url,
        .headers = sl_arena_pack(remote->arena, "{s:s*}", "Authorization", authorization),
        .tls = {.ca = remote->repository->ca,
                .also_system = true,
                .cert = remote->repository->client_cert,
                .key = remote->repository->client_key,
                .insecure = remote->repository->insecure},
        .proxy = remote->repository->proxy,
        .no_proxy = sl_remote_no_proxy(remote),
        .follow_redirects = true,
        .deadline = sl_deadline_within(remote->context->deadline, REQUEST_MS),
    };
}

int sl_remote_send(const sl_remote *remote, const sl_http_request *request, sl_http_response *ret,
                   sl_error *err)
{
    sl_error cause;
    int r = sl_http_send(request, ret, &cause);
    if (r != -EIO && r != -ETIMEDOUT)
        return r < 0 ? sl_error_set(err, r, "%s", cause.text) : 0;

    const char *advice = "check the address, and that it can be reached from where Sluice runs";
    if (strstr(cause.text, "certificate"))
        advice = "if its authority is private, add that as ca.crt to the repository's Secret";
    else if (strstr(cause.text, "SSL") && remote->repository->type == SL_REPOSITORY_OCI)
        advice = "if it has no TLS, set insecureOCIForceHttp in the repository's Secret";
    return sl_error_set(err, r, "cannot reach %s; %s", cause.text, advice);
}

/* A registry's own explanation. Pages of text or HTML are left out: they are long, and tend to hold
 * a request id, which would change the status at each try. */
static const char *quote(const sl_remote *remote, const sl_http_response *response)
{
    sl_arena *arena = remote->arena;
    json_t *body = sl_arena_json(arena, sl_json_load(sl_buf_text(&response->body)));
    const json_t *first = json_array_get(sl_json_at(body, "errors"), 0);
    const char *words = sl_or(sl_json_str(first, "message"), sl_json_str(body, "details"));
    if (sl_empty(words))
        return "";
    words = sl_redact_message(arena, words, remote->secrets);
    SL_AUTO_FREE char *line = sl_strndup(words, strcspn(words, "\r\n"));
    return sl_arena_format(arena, " (%s)", sl_arena_clip(arena, line, MAX_QUOTE_BYTES));
}

static int64_t pause_asked_ms(const sl_http_response *response)
{
    const char *text = sl_json_str(response->headers, "retry-after");
    int64_t seconds;
    if (!text)
        return response->status == 429 ? DEFAULT_HOLD_MS : 0;
    if (!sl_parse_int(text, &seconds))
        seconds = curl_getdate(text, NULL) - sl_now_ms() / SL_SECOND;
    return SL_MAX(SL_MIN(seconds, LONGEST_HOLD_MS / SL_SECOND), 1) * SL_SECOND;
}

int sl_remote_check(const sl_remote *remote, const sl_http_response *response, sl_error *err)
{
    int status = response->status;
    if (status == 200)
        return 0;
    if (status == 429 || status == 503)
        remote->context->hold_host_ms = pause_asked_ms(response);

    const char *words = quote(remote, response);
    if (status == 429)
        return sl_error_set(err, -EAGAIN, "rate limited with HTTP 429%s; waiting to ask again",
                            words);
    if (status == 404)
        return sl_error_set(err, -ENOENT, "not found%s; check the URL and the chart's name", words);
    if (status != 401 && status != 403)
        return sl_error_set(err, -EIO, "the server answered HTTP %d%s", status, words);
    return sl_error_set(err, -EACCES, "refused with HTTP %d%s; check the URL, and %s", status,
                        words,
                        remote->anonymous ? "add a repository Secret if it needs credentials"
                                          : "that the credentials are current and may read it");
}

const char *sl_content_digest(sl_arena *arena, const sl_buf *content)
{
    return sl_arena_format(arena, "sha256:%s",
                           sl_sha256(sl_buf_text(content), content->length).hex);
}

bool sl_is_digest(const char *text)
{
    const char *hex = sl_skip_prefix(text, "sha256:");
    return hex && sl_hex_length(hex) == 64 && !hex[64];
}
