#include "io/aws/chain.h"

#include "base/clock.h"
#include "base/encode.h"
#include "base/text.h"
#include "io/aws/cache.h"
#include "io/aws/environment.h"
#include "io/file.h"

#define REQUEST_MS (10 * SL_SECOND)

typedef struct need {
    const sl_aws_identity *who;
    sl_deadline deadline;
    const char *sts_region;
} need;

/* The kubelet replaces the file before its token expires, so each fetch reads it anew. */
static int read_token(sl_arena *arena, const char *variable, const char **ret, sl_error *err)
{
    const char *path = sl_aws_variable(arena, variable), *text = NULL;
    int r = sl_file_text(arena, path, &text, err);
    if (r < 0)
        return sl_error_wrap(err, r, "%s", variable);
    *ret = sl_trim(sl_arena_strdup(arena, sl_skip_byte_order_mark(text)));
    if (!sl_aws_is_key(*ret))
        return sl_error_set(err, -EINVAL, "%s: %s must hold one token", variable, path);
    return 0;
}

/* `token` is what the request carried, and may be NULL. */
static int read_keys(sl_arena *arena, const char *token, sl_http_response *response,
                     sl_aws_keys *ret, sl_error *err)
{
    sl_aws_hide(token, response);
    int r = sl_aws_check(response, err);
    if (r == 0)
        r = sl_aws_keys_parse(arena, sl_buf_text(&response->body), ret, err);
    if (r == 0 && ret->expires_ms <= sl_now_ms())
        return sl_error_set(err, -EIO, "the keys have expired already; check this node's clock");
    return r;
}

static sl_http_request sts_request(sl_arena *arena, const need *n, const char *action,
                                   const char *role, const char *session)
{
    return (sl_http_request){
        .url = sl_aws_url(arena, SL_AWS_STS, n->sts_region),
        .headers = sl_arena_pack(arena, "{s:s}", "Content-Type",
                                 "application/x-www-form-urlencoded; charset=utf-8"),
        .body = sl_arena_format(arena, "Action=%s&Version=2011-06-15&RoleArn=%s&RoleSessionName=%s",
                                action, sl_arena_own(arena, sl_url_escape(role)),
                                sl_arena_own(arena, sl_url_escape(sl_or(session, "sluice")))),
        .max_bytes = SL_MIB,
        .deadline = sl_deadline_within(n->deadline, REQUEST_MS),
    };
}

static int from_web_identity(sl_arena *arena, const void *userdata, sl_aws_keys *ret, sl_error *err)
{
    const char *role = sl_aws_variable(arena, "AWS_ROLE_ARN"), *token = NULL;
    if (!sl_aws_is_role(role))
        return sl_error_set(err, -EINVAL,
                            "AWS_WEB_IDENTITY_TOKEN_FILE needs a role's ARN in AWS_ROLE_ARN");
    int r = read_token(arena, "AWS_WEB_IDENTITY_TOKEN_FILE", &token, err);
    if (r < 0)
        return r;

    sl_http_request request = sts_request(arena, userdata, "AssumeRoleWithWebIdentity", role,
                                          sl_aws_variable(arena, "AWS_ROLE_SESSION_NAME"));
    request.body = sl_arena_format(arena, "%s&WebIdentityToken=%s", request.body,
                                   sl_arena_own(arena, sl_url_escape(token)));
    SL_AUTO_RESPONSE response = {0};
    r = sl_http_send(&request, &response, err);
    if (r == 0)
        r = read_keys(arena, token, &response, ret, err);
    return r < 0 ? sl_error_wrap(err, r, "cannot assume %s with the web identity: STS", role) : 0;
}

static int from_container(sl_arena *arena, const void *userdata, sl_aws_keys *ret, sl_error *err)
{
    const need *n = userdata;
    const char *url = sl_aws_variable(arena, "AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (!sl_aws_is_container_origin(sl_arena_own(arena, sl_url_origin(url))))
        return sl_error_set(err, -EINVAL,
                            "AWS_CONTAINER_CREDENTIALS_FULL_URI: must be an https:// URL, or an "
                            "http:// one of loopback or of the EKS Pod Identity agent");
    const char *token = sl_aws_variable(arena, "AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *file = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
    int r = sl_aws_variable(arena, file) ? read_token(arena, file, &token, err) : 0;
    if (r < 0)
        return r;

    const sl_http_request request = {
        .url = url,
        .headers = sl_arena_pack(arena, "{s:s*}", "Authorization", token),
        .no_proxy = "*", /* a proxy would see the token and the keys */
        .max_bytes = SL_MIB,
        .deadline = sl_deadline_within(n->deadline, REQUEST_MS),
    };
    SL_AUTO_RESPONSE response = {0};
    r = sl_http_send(&request, &response, err);
    if (r == 0)
        r = read_keys(arena, token, &response, ret, err);
    return r < 0 ? sl_error_wrap(err, r, "cannot get AWS keys from the container endpoint") : 0;
}

static int own_keys(sl_arena *arena, const need *n, sl_aws_keys *ret, sl_error *err)
{
    sl_aws_keys keys = {sl_aws_variable(arena, "AWS_ACCESS_KEY_ID"),
                        sl_aws_variable(arena, "AWS_SECRET_ACCESS_KEY"),
                        sl_aws_variable(arena, "AWS_SESSION_TOKEN"), INT64_MAX};
    if (keys.id || keys.secret) {
        if (!sl_aws_is_key(keys.id) || !sl_aws_is_key(keys.secret))
            return sl_error_set(err, -EINVAL,
                                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must both be set, "
                                "each to one word");
        *ret = keys;
        return 0;
    }
    if (sl_aws_variable(arena, "AWS_WEB_IDENTITY_TOKEN_FILE"))
        return sl_aws_cached(arena, "web identity", from_web_identity, n, ret, err);
    if (sl_aws_variable(arena, "AWS_CONTAINER_CREDENTIALS_FULL_URI"))
        return sl_aws_cached(arena, "container", from_container, n, ret, err);
    return sl_error_set(err, -EACCES,
                        "Sluice has no AWS identity: give its service account a role with EKS Pod "
                        "Identity or IRSA, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. It "
                        "uses neither the node's role nor profiles");
}

static int from_role(sl_arena *arena, const void *userdata, sl_aws_keys *ret, sl_error *err)
{
    const need *n = userdata;
    const sl_aws_identity *who = n->who;
    sl_aws_keys own;
    int r = own_keys(arena, n, &own, err);
    if (r < 0)
        return r;
    SL_AUTO_RESPONSE response = {0};
    r = sl_aws_send_signed(&own, n->sts_region, "sts",
                           sts_request(arena, n, "AssumeRole", who->role, who->session), &response,
                           err);
    if (r == 0)
        r = read_keys(arena, NULL, &response, ret, err);
    return r < 0 ? sl_error_wrap(err, r, "cannot assume %s: STS", who->role) : 0;
}

int sl_aws_keys_of(sl_arena *arena, const sl_aws_identity *who, sl_deadline deadline,
                   sl_aws_keys *ret, sl_error *err)
{
    /* The service's region may be a tenant's choice, so it chooses among AWS's own STS hosts only
     * if the controller has no region. */
    need n = {who, deadline};
    int r = sl_aws_region(arena, who->region, &n.sts_region, err);
    if (r < 0)
        return r;
    if (!who->role)
        return own_keys(arena, &n, ret, err);
    /* A role may trust one session name and not another. */
    const char *name = sl_arena_format(arena, "role %s %s", who->role, sl_or(who->session, ""));
    return sl_aws_cached(arena, name, from_role, &n, ret, err);
}

int sl_aws_send(const sl_aws_identity *who, const char *service, sl_http_request request,
                sl_http_response *ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_aws_keys keys;
    int r = sl_aws_keys_of(&arena, who, request.deadline, &keys, err);
    return r < 0 ? r : sl_aws_send_signed(&keys, who->region, service, request, ret, err);
}
