#include "kube/credentials.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "io/background.h"
#include "io/file.h"
#include "kube/login.h"

#define TOKEN_FILE_LIFE_MS SL_MINUTE
#define LOGIN_TIMEOUT_MS SL_MINUTE
/* A result is reused for at least this long, so that a failing login is not tried for every
 * request. */
#define SHORTEST_LIFE_MS (2 * SL_SECOND)
#define EXPIRY_MARGIN_MS (30 * SL_SECOND)

/* One login, on a thread. It has copies of what it needs, since it may outlive its owner. */
typedef struct attempt {
    sl_credentials *owner; /* NULL once the owner is closed */
    atomic_bool cancelled;
    sl_arena arena;
    sl_kube_login login;
    json_t *status; /* in the arena; NULL after a failure */
    sl_error err;
} attempt;

struct sl_credentials {
    uv_loop_t *loop;
    const sl_kube_config *config;
    sl_credentials_cb *cb;
    void *userdata;

    attempt *running;
    int64_t expires_ms;
    json_t *status; /* as in an ExecCredential; NULL after a failure */
    sl_error failure;
};

sl_credentials *sl_credentials_new(uv_loop_t *loop, const sl_kube_config *config,
                                   sl_credentials_cb *cb, void *userdata)
{
    sl_credentials *credentials = sl_alloc(sizeof *credentials);
    *credentials = (sl_credentials){loop, config, cb, userdata};
    return credentials;
}

void sl_credentials_close(sl_credentials *credentials)
{
    if (credentials->running) {
        credentials->running->owner = NULL;
        credentials->running->cancelled = true;
    }
    json_decref(credentials->status);
    free(credentials);
}

static void adopt(sl_credentials *credentials, json_t *status, int64_t expires_ms)
{
    json_decref(credentials->status);
    credentials->status = json_incref(status);
    credentials->expires_ms = SL_MAX(expires_ms, sl_now_ms() + SHORTEST_LIFE_MS);
}

static void read_token_file(sl_credentials *credentials)
{
    SL_AUTO_BUF text = {0};
    if (sl_file_read(credentials->config->token_file, SL_MIB, &text, &credentials->failure) < 0) {
        /* If the file cannot be read for a moment, the old token probably still works. */
        json_auto_t *old = json_incref(credentials->status);
        adopt(credentials, old, 0);
        return;
    }
    json_auto_t *status = json_pack("{s:o}", "token", sl_json_text(sl_trim(text.data)));
    adopt(credentials, status, sl_now_ms() + TOKEN_FILE_LIFE_MS);
}

static void log_in(void *userdata)
{
    attempt *run = userdata;
    sl_deadline deadline = {sl_monotonic_ms() + LOGIN_TIMEOUT_MS, sl_flag_is_set, &run->cancelled};
    sl_kube_log_in(&run->arena, &run->login, deadline, &run->status, &run->err);
}

static void login_ended(int status, void *userdata)
{
    attempt *run = userdata;
    if (status < 0)
        sl_error_format(&run->err, "cannot start a thread");
    sl_credentials *credentials = run->owner;
    if (credentials) {
        int64_t expiry = sl_json_time(run->status, "expirationTimestamp");
        int64_t until_ms = expiry ? expiry - EXPIRY_MARGIN_MS : INT64_MAX;
        credentials->running = NULL;
        credentials->failure = run->err;
        adopt(credentials, run->status, run->status ? until_ms : 0);
        credentials->cb(credentials->userdata);
    }
    sl_arena_done(&run->arena);
    free(run);
}

static void start_login(sl_credentials *credentials)
{
    attempt *run = sl_alloc(sizeof *run);
    run->owner = credentials;
    run->login = sl_kube_login_of(&run->arena, credentials->config);
    credentials->running = run;
    sl_background(credentials->loop, log_in, login_ended, run);
}

static bool renewable(const sl_kube_config *config)
{
    return config->token_file || config->exec.argv || config->eks.name;
}

int sl_credentials_get(sl_credentials *credentials, const char **ret_token, sl_tls *ret_tls,
                       sl_error *err)
{
    const sl_kube_config *config = credentials->config;
    if (renewable(config) && !credentials->running && sl_now_ms() >= credentials->expires_ms) {
        if (config->token_file)
            read_token_file(credentials);
        else
            start_login(credentials);
    }
    if (credentials->running)
        return -EINPROGRESS;
    if (renewable(config) && !credentials->status)
        return sl_error_set(err, -EACCES, "%s gives no credentials: %s", config->origin,
                            credentials->failure.text);

    const json_t *status = credentials->status;
    *ret_token = sl_or(sl_json_str(status, "token"), config->token);
    *ret_tls = config->tls;
    ret_tls->cert = sl_or(sl_json_str(status, "clientCertificateData"), config->tls.cert);
    ret_tls->key = sl_or(sl_json_str(status, "clientKeyData"), config->tls.key);
    return 0;
}

bool sl_credentials_expire(sl_credentials *credentials)
{
    credentials->expires_ms = 0;
    return renewable(credentials->config);
}
