/* The token is a signed URL of STS's GetCallerIdentity, which the cluster fetches to learn who we
 * are. libcurl can sign only in a header, and only what it sends, so the text to sign is put
 * together here, as Signature Version 4 lays it out, and OpenSSL makes the HMAC. */
#include "io/aws/eks.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/encode.h"
#include "base/text.h"
#include "io/aws/chain.h"
#include "io/aws/environment.h"
#include "lang/address.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
/* EKS takes a token for 15 minutes, whatever its X-Amz-Expires. */
#define LIFE_MS (14 * SL_MINUTE)

/* Each part of the scope, and then the text, is signed with the result of the one before. */
static const char *signature(sl_arena *arena, const char *secret, const char *scope,
                             const char *text)
{
    sl_strings parts = sl_split(arena, scope, '/');
    *SL_PUSH(arena, parts) = text;
    const unsigned char *key = (unsigned char *)sl_arena_format(arena, "AWS4%s", secret);
    int length = (int)strlen((const char *)key);
    SL_EACH (part, parts) {
        key = HMAC(EVP_sha256(), key, length, (const unsigned char *)*part, strlen(*part),
                   sl_arena_alloc(arena, SHA256_DIGEST_LENGTH), NULL);
        length = SHA256_DIGEST_LENGTH;
        if (!key)
            return NULL;
    }
    return sl_arena_own(arena, sl_hex_encode(key, (size_t)length));
}

static const char *escaped(sl_arena *arena, const char *text)
{
    return sl_arena_own(arena, sl_url_escape(text));
}

/* The parameters must be in the order of their names. */
static const char *query_of(sl_arena *arena, const sl_aws_keys *keys, const char *scope,
                            const char *date)
{
    return sl_arena_format(arena,
                           "Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Algorithm=" ALGORITHM
                           "&X-Amz-Credential=%s&X-Amz-Date=%s&X-Amz-Expires=60%s%s"
                           "&X-Amz-SignedHeaders=host%%3Bx-k8s-aws-id",
                           escaped(arena, sl_arena_format(arena, "%s/%s", keys->id, scope)), date,
                           keys->token ? "&X-Amz-Security-Token=" : "",
                           escaped(arena, sl_or(keys->token, "")));
}

static int presign(sl_arena *arena, const sl_aws_keys *keys, const char *region,
                   const char *cluster, const char **ret, sl_error *err)
{
    sl_address sts;
    int r = sl_address_parse(arena, sl_aws_url(arena, SL_AWS_STS, region), &sts, err);
    if (r < 0)
        return sl_error_wrap(err, r, "AWS_ENDPOINT_URL_STS or AWS_ENDPOINT_URL");

    char date[32] = "";
    time_t now = sl_now_ms() / SL_SECOND;
    (void)strftime(date, sizeof date, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    const char *scope = sl_arena_format(arena, "%.8s/%s/sts/aws4_request", date, region);
    const char *query = query_of(arena, keys, scope, date);
    const char *request =
        sl_arena_format(arena, "GET\n/\n%s\nhost:%s\nx-k8s-aws-id:%s\n\nhost;x-k8s-aws-id\n%s",
                        query, sts.host, cluster, sl_sha256("", 0).hex);
    const char *hex = signature(arena, keys->secret, scope,
                                sl_arena_format(arena, ALGORITHM "\n%s\n%s\n%s", date, scope,
                                                sl_sha256(request, strlen(request)).hex));
    if (!hex)
        return sl_error_set(err, -EIO, "OpenSSL cannot make an HMAC with SHA-256");
    *ret =
        sl_arena_format(arena, "%s://%s/?%s&X-Amz-Signature=%s", sts.scheme, sts.host, query, hex);
    return 0;
}

int sl_eks_token(sl_arena *arena, const sl_eks_cluster *cluster, sl_deadline deadline,
                 const char **ret, int64_t *ret_expires_ms, sl_error *err)
{
    sl_aws_identity who = {.role = cluster->role};
    sl_aws_keys keys = {0};
    const char *url = "";
    int r = sl_aws_region(arena, cluster->region, &who.region, err);
    if (r == 0)
        r = sl_aws_keys_of(arena, &who, deadline, &keys, err);
    if (r == 0)
        r = presign(arena, &keys, who.region, cluster->name, &url, err);
    if (r < 0)
        return r;

    SL_AUTO_FREE char *encoded = sl_base64url_encode(url, strlen(url));
    *ret = sl_arena_format(arena, "k8s-aws-v1.%s", encoded);
    *ret_expires_ms = SL_MIN(sl_now_ms() + LIFE_MS, keys.expires_ms);
    return 0;
}
