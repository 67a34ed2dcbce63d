#include "common/oauth2.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/map.h"
#include "base/text.h"

#define EXPIRY_MARGIN_MS (30 * SL_SECOND)
#define MAX_LIFETIME_SECONDS 86400
#define MAX_TOKENS 256

typedef struct token {
    char *authorization;
    int64_t usable_until_ms;
} token;

/* The lock is never held during a request, so one slow issuer delays nobody else. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sl_map tokens;

static void token_free(void *pointer)
{
    token *t = pointer;
    if (t)
        free(t->authorization);
    free(t);
}

/* The secret is part of it: knowing a client's id must not yield its token. */
static sl_digest cache_key(const oauth2_client *client)
{
    json_auto_t *identity =
        json_pack("[sssO?]", client->token_url, client->id, client->secret, client->scopes);
    return sl_json_digest(identity);
}

static char *cached_token(const oauth2_client *client)
{
    sl_digest key = cache_key(client);
    pthread_mutex_lock(&lock);
    const token *t = sl_map_get(&tokens, key.hex);
    char *found = t && sl_monotonic_ms() < t->usable_until_ms ? sl_strdup(t->authorization) : NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

static void remember(const oauth2_client *client, const char *authorization, int64_t seconds)
{
    token *t = sl_alloc(sizeof *t);
    t->authorization = sl_strdup(authorization);
    t->usable_until_ms = sl_monotonic_ms() - EXPIRY_MARGIN_MS +
                         sl_clamp(seconds, 0, MAX_LIFETIME_SECONDS) * SL_SECOND;

    sl_digest key = cache_key(client);
    pthread_mutex_lock(&lock);
    if (tokens.count >= MAX_TOKENS)
        sl_map_done(&tokens, token_free);
    token_free(sl_map_put(&tokens, key.hex, t));
    pthread_mutex_unlock(&lock);
}

bool oauth2_forget(const oauth2_client *client)
{
    sl_digest key = cache_key(client);
    pthread_mutex_lock(&lock);
    token *t = sl_map_remove(&tokens, key.hex);
    pthread_mutex_unlock(&lock);
    bool was_kept = t != NULL;
    token_free(t);
    return was_kept;
}

static int ask(const oauth2_client *client, const sl_http_request *like, bool in_form,
               sl_http_response *ret, sl_error *err)
{
    SL_AUTO_FREE char *id = sl_url_escape(client->id);
    SL_AUTO_FREE char *secret = sl_url_escape(client->secret);
    SL_AUTO_BUF form = {0};
    sl_buf_puts(&form, "grant_type=client_credentials");
    SL_JSON_EACH (scope, client->scopes) {
        SL_AUTO_FREE char *escaped = sl_url_escape(sl_or(json_string_value(scope), ""));
        sl_buf_printf(&form, "%s%s", scope_index == 0 ? "&scope=" : "+", escaped);
    }
    if (in_form)
        sl_buf_printf(&form, "&client_id=%s&client_secret=%s", id, secret);

    json_auto_t *headers = json_pack("{s:s}", "Accept", "application/json");
    const sl_http_request request = {
        .url = client->token_url,
        .headers = headers,
        .body = sl_buf_text(&form),
        .username = in_form ? NULL : id,
        .password = in_form ? NULL : secret,
        .tls = like->tls,
        .max_bytes = SL_MIB,
        .deadline = like->deadline,
    };
    return sl_http_send(&request, ret, err);
}

int oauth2_authorization(const oauth2_client *client, const sl_http_request *like, char **ret,
                         sl_error *err)
{
    *ret = cached_token(client);
    if (*ret)
        return 0;

    /* Issuers want the client's credentials either as Basic or in the form, and do not say. */
    SL_AUTO_RESPONSE response = {0};
    int r = ask(client, like, false, &response, err);
    if (r == 0 && response.status / 100 == 4) {
        sl_http_response_done(&response);
        r = ask(client, like, true, &response, err);
    }
    if (r < 0)
        return r;

    json_auto_t *answer = sl_json_load(sl_buf_text(&response.body));
    const char *access_token = sl_json_str(answer, "access_token");
    if (response.status / 100 != 2 || sl_empty(access_token)) {
        SL_AUTO_FREE char *why =
            sl_clip(sl_or(sl_json_str(answer, "error"), "no access_token"), 100);
        return sl_error_set(err, -EACCES, "the issuer answered %d: %s", response.status, why);
    }

    *ret = sl_format("Bearer %s", access_token);
    remember(client, *ret, sl_json_int(answer, "expires_in"));
    return 0;
}
