#include "web/webhook.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <string.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/metrics.h"
#include "base/text.h"
#include "domain/repository.h"
#include "web/push.h"

#define SECRET_NAME "sluice-webhook"
#define SECRET_KEY "secret"
#define MAX_BODY_BYTES SL_MIB
#define MAX_PATHS 20
#define REFRESH_COST_MS 200
#define BURST 30

static const sl_metric webhooks_total = {"sluice_webhooks_total",
                                         "Requests to /webhook, by the status of the answer."};

/* ---- Who sent it. */

/* Compares hashes, so that the time taken reveals nothing of the secret, not even its length. */
static bool same_secret(const char *given, const char *secret)
{
    if (!given)
        return false;
    sl_digest a = sl_sha256(given, strlen(given)), b = sl_sha256(secret, strlen(secret));
    return CRYPTO_memcmp(a.hex, b.hex, sizeof a.hex) == 0;
}

static bool is_signed(const sl_web_request *request, const char *secret)
{
    const char *signature = sl_web_header(request, "X-Hub-Signature-256");
    unsigned char mac[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    if (!signature || !HMAC(EVP_sha256(), secret, (int)strlen(secret),
                            (const unsigned char *)sl_buf_text(&request->body),
                            request->body.length, mac, &length))
        return false;

    SL_AUTO_FREE char *expected = sl_hex_encode(mac, length);
    return same_secret(sl_skip_prefix(signature, "sha256="), expected);
}

static bool knows_secret(const sl_web_request *request, const char *secret)
{
    const char *authorization = sl_web_header(request, "Authorization");
    return same_secret(sl_or(sl_skip_prefix(authorization, "Bearer "), authorization), secret) ||
           same_secret(sl_web_header(request, "X-Gitlab-Token"), secret) ||
           same_secret(sl_web_query(request, "secret"), secret) || is_signed(request, secret);
}

/* ---- The answer. */

static unsigned say(sl_buf *out, unsigned status, const char *words)
{
    sl_buf_printf(out, "%s\n", words);
    return status;
}

/* Only a request that refreshes a lookup counts against the rate limit. So neither strangers nor
 * a registry's other traffic can crowd out a push that matters. */
static unsigned refresh(sl_webhook *webhook, sl_arena *arena, json_t *paths, sl_buf *out)
{
    int64_t now_ms = sl_monotonic_ms();
    if (json_object_size(paths) && webhook->paid_until_ms - now_ms > BURST * REFRESH_COST_MS)
        return say(out, 429, "too many pushes; polling will find this one");
    if (json_object_size(paths) > MAX_PATHS)
        return say(out, 413, "too many repositories in one request");

    size_t total = 0;
    const char *path;
    json_t *unused;
    json_object_foreach (paths, path, unused) {
        size_t count = sl_engine_refresh(webhook->engine, sl_repository_topic(arena, path));
        if (count)
            webhook->paid_until_ms = SL_MAX(webhook->paid_until_ms, now_ms) + REFRESH_COST_MS;
        total += count;
    }
    return say(out, 200, total ? "looking" : "nothing to look at");
}

static unsigned answer(sl_webhook *webhook, sl_web_request *request, sl_buf *out)
{
    json_auto_t *holder = sl_engine_secret(webhook->engine, SECRET_NAME);
    SL_AUTO_FREE char *value = sl_secret_value(holder, SECRET_KEY);
    const char *secret = value ? sl_trim(value) : NULL;
    if (sl_empty(secret))
        return say(out, 403,
                   "webhooks are off until the Secret " SECRET_NAME " has the key " SECRET_KEY);
    if (!knows_secret(request, secret))
        return say(out, 401, "the shared secret is missing or wrong");

    json_auto_t *payload = sl_json_load(sl_buf_text(&request->body));
    if (!json_is_object(payload))
        return say(out, 400, "the body must be a JSON object");
    return refresh(webhook, &request->arena, sl_pushed_paths(&request->arena, payload), out);
}

static void on_request(sl_web_request *request, sl_web_response *response, void *userdata)
{
    static const char *const retry_soon[] = {"Retry-After", "1", NULL};
    response->status = answer(userdata, request, &response->body);
    if (response->status == 429)
        response->headers = retry_soon;
    sl_metric_count(&webhooks_total,
                    SL_STRINGS("code", sl_arena_format(&request->arena, "%u", response->status)));
}

void sl_webhook_serve(sl_webhook *webhook, sl_server *server, sl_engine *engine)
{
    webhook->engine = engine;
    sl_server_route(server,
                    (sl_web_route){"POST", "/webhook", on_request, webhook, MAX_BODY_BYTES});
}
