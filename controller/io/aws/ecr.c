#include "io/aws/ecr.h"

#include <string.h>

#include "base/json.h"
#include "io/aws/cache.h"
#include "io/aws/chain.h"
#include "io/aws/environment.h"

/* A login lasts 12 hours. It is kept for less, so that one that was revoked is soon replaced. */
#define KEPT_MS (20 * SL_MINUTE)
#define REQUEST_MS (30 * SL_SECOND)

typedef struct need {
    const char *region;
    sl_deadline deadline;
} need;

static int read_login(sl_arena *arena, const char *body, sl_aws_keys *ret, sl_error *err)
{
    json_auto_t *answer = sl_json_load(body);
    const json_t *data = json_array_get(sl_json_at(answer, "authorizationData"), 0);
    char *pair =
        sl_arena_own(arena, sl_base64_decode(sl_json_str(data, "authorizationToken"), NULL));
    char *colon = pair ? strchr(pair, ':') : NULL;
    if (!colon)
        return sl_error_set(err, -EBADMSG, "the answer has no valid authorizationToken");
    *colon = '\0';
    double expires_ms = json_number_value(sl_json_at(data, "expiresAt")) * SL_SECOND;
    double latest_ms = (double)(sl_now_ms() + KEPT_MS);
    *ret = (sl_aws_keys){pair, colon + 1, NULL, (int64_t)SL_MAX(SL_MIN(expires_ms, latest_ms), 0)};
    return 0;
}

static int fetch(sl_arena *arena, const void *userdata, sl_aws_keys *ret, sl_error *err)
{
    const need *n = userdata;
    const sl_http_request request = {
        .url = sl_aws_url(arena, SL_AWS_ECR, n->region),
        .headers = sl_arena_pack(arena, "{s:s, s:s}", "Content-Type", "application/x-amz-json-1.1",
                                 "X-Amz-Target",
                                 "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken"),
        .body = "{}",
        .max_bytes = SL_MIB,
        .deadline = sl_deadline_within(n->deadline, REQUEST_MS),
    };
    SL_AUTO_RESPONSE response = {0};
    int r = sl_aws_send(&(sl_aws_identity){n->region}, "ecr", request, &response, err);
    if (r == 0)
        r = sl_aws_check(&response, err);
    return r < 0 ? r : read_login(arena, sl_buf_text(&response.body), ret, err);
}

int sl_ecr_login(sl_arena *arena, const char *region, sl_deadline deadline, sl_aws_keys *ret,
                 sl_error *err)
{
    const char *name = sl_arena_format(arena, "ecr %s", region);
    int r = sl_aws_cached(arena, name, fetch, &(need){region, deadline}, ret, err);
    return r < 0 ? sl_error_wrap(err, r, "cannot log in to ECR") : 0;
}
