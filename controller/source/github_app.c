#include "source/github_app.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <pthread.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/forge.h"
#include "source/api_call.h"

#define RENEW_BEFORE_MS (10 * SL_MINUTE)
/* GitHub takes a JWT for 10 minutes at most, and the two clocks may differ. */
#define BACKDATE_SECONDS 60
#define JWT_SECONDS 480

/* ---- The tokens. */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static json_t *tokens; /* {token, renewAt} by name_of() */

/* Without an installation's id, that depends on the repository. */
static sl_digest name_of(const sl_remote *remote)
{
    const sl_credentials *app = &remote->repository->credentials;
    return sl_json_digest(sl_arena_pack(remote->arena, "[s?, s?, s?, s, s?]", app->app_id,
                                        app->app_key, app->api_url, remote->address.host,
                                        sl_or(app->app_installation, remote->address.path)));
}

static const char *recall(const sl_remote *remote)
{
    sl_digest name = name_of(remote);
    pthread_mutex_lock(&lock);
    const char *key;
    json_t *kept;
    void *next;
    json_object_foreach_safe (tokens, next, key, kept)
        if (sl_json_int(kept, "renewAt") <= sl_now_ms())
            json_object_del(tokens, key);
    const char *token = sl_arena_strdup(remote->arena, sl_json_str(tokens, name.hex, "token"));
    pthread_mutex_unlock(&lock);
    return token;
}

static void keep(const sl_remote *remote, const char *token, int64_t renew_ms)
{
    sl_digest name = name_of(remote);
    pthread_mutex_lock(&lock);
    if (!tokens)
        tokens = json_object();
    json_object_set_new(tokens, name.hex,
                        json_pack("{s:s, s:I}", "token", token, "renewAt", (json_int_t)renew_ms));
    pthread_mutex_unlock(&lock);
}

void sl_github_app_forget(const sl_remote *remote)
{
    if (remote->repository->credentials.app_key)
        keep(remote, "", 0);
}

/* ---- The JWT. */

static const char *base64url(sl_arena *arena, const void *bytes, size_t length)
{
    return sl_arena_own(arena, sl_base64url_encode(bytes, length));
}

/* RS256. NULL if the key is not RSA in PEM. The empty passphrase keeps OpenSSL from asking for one
 * on the terminal. */
static const char *signature_of(sl_arena *arena, const char *text, const char *pem)
{
    BIO *input = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, (void *)"");
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    size_t length = key && EVP_PKEY_is_a(key, "RSA") ? (size_t)EVP_PKEY_get_size(key) : 0;
    unsigned char *signature = sl_arena_alloc(arena, length + 1);
    bool done =
        length && EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
        EVP_DigestSign(context, signature, &length, (const unsigned char *)text, strlen(text)) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(key);
    BIO_free(input);
    ERR_clear_error();
    return done ? base64url(arena, signature, length) : NULL;
}

static int sign_jwt(sl_remote *remote, const char **ret, sl_error *err)
{
    static const char header[] = "{\"alg\":\"RS256\",\"typ\":\"JWT\"}";
    sl_arena *arena = remote->arena;
    const sl_credentials *app = &remote->repository->credentials;
    json_int_t now = sl_now_ms() / SL_SECOND;
    SL_AUTO_FREE char *claims =
        sl_json_dump(sl_arena_pack(arena, "{s:I, s:I, s:s?}", "iat", now - BACKDATE_SECONDS, "exp",
                                   now + JWT_SECONDS, "iss", app->app_id));
    const char *text = sl_arena_format(arena, "%s.%s", base64url(arena, header, strlen(header)),
                                       base64url(arena, claims, strlen(claims)));
    const char *signature = signature_of(arena, text, app->app_key);
    if (!signature)
        return sl_error_set(err, -EINVAL,
                            "githubAppPrivateKey is not an RSA key in PEM without a passphrase; "
                            "use the file that GitHub gave");
    *ret = sl_remote_bearer(remote, sl_arena_format(arena, "%s.%s", text, signature));
    return 0;
}

/* ---- The exchange. */

static int find_installation(const sl_remote *remote, const sl_forge *forge, const char *jwt,
                             const char **ret, sl_error *err)
{
    sl_api_answer answer;
    const char *url =
        sl_arena_format(remote->arena, "%s/repos/%s/installation", forge->api, forge->project);
    int r = sl_api_send(remote, (sl_api_call){.url = url, .authorization = jwt}, &answer, err);
    if (r == -ENOENT)
        return sl_error_set(err, r, "it is not installed on this repository; install it there");
    if (r == 0)
        *ret = sl_arena_format(remote->arena, "%lld", (long long)sl_json_int(answer.body, "id"));
    return r;
}

static int exchange(sl_remote *remote, const char **ret, sl_error *err)
{
    sl_arena *arena = remote->arena;
    const char *installation = remote->repository->credentials.app_installation, *jwt = NULL;
    sl_forge forge = {0};
    int r = sl_forge_of_repository(arena, sl_forge_type_named("github"), remote->repository, &forge,
                                   err);
    if (r == 0)
        r = sign_jwt(remote, &jwt, err);
    if (r == 0 && !installation)
        r = find_installation(remote, &forge, jwt, &installation, err);
    if (r < 0)
        return r;

    sl_api_answer answer;
    const char *url =
        sl_arena_format(arena, "%s/app/installations/%s/access_tokens", forge.api, installation);
    r = sl_api_send(remote, (sl_api_call){"POST", url, jwt, sl_arena_pack(arena, "{}")}, &answer,
                    err);
    if (r == -ENOENT)
        return sl_error_set(err, r, "%s has no installation %s; check githubAppInstallationID",
                            forge.api, installation);
    if (r < 0)
        return r;
    *ret = sl_json_str(answer.body, "token");
    if (sl_empty(*ret))
        return sl_error_set(err, -EBADMSG, "%s sent no token", forge.api);
    keep(remote, *ret, sl_json_time(answer.body, "expires_at") - RENEW_BEFORE_MS);
    return 0;
}

int sl_github_app_token(sl_remote *remote, const char **ret, sl_error *err)
{
    *ret = recall(remote);
    int r = *ret ? 0 : exchange(remote, ret, err);
    /* To a caller, -ENOENT would mean that the repository or the revision is not there. */
    if (r < 0)
        return sl_error_wrap(err, r == -ENOENT ? -EACCES : r, "GitHub App %s",
                             remote->repository->credentials.app_id);
    json_array_append_new(remote->secrets, json_string(*ret));
    return 0;
}
