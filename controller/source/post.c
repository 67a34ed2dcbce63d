#include "source/post.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "io/http.h"

#define TIMEOUT_MS (10 * SL_SECOND)

int sl_post_job(sl_job_context *context, json_t *input, json_t **ret, sl_error *err)
{
    json_auto_t *headers = json_pack("{s:s}", "Content-Type", "application/json");
    json_object_update(headers, sl_json_at(input, "headers"));
    SL_AUTO_FREE char *body = sl_json_dump(sl_json_at(input, "body"));
    sl_http_request request = {.url = sl_json_str(input, "url"),
                               .headers = headers,
                               .body = body,
                               .max_bytes = SL_MIB,
                               .deadline = sl_deadline_within(context->deadline, TIMEOUT_MS)};
    SL_AUTO_RESPONSE response = {0};
    int r = sl_http_send(&request, &response, err);
    if (r < 0)
        return r;
    if (response.status / 100 != 2)
        return sl_error_set(err, -EIO, "it answered HTTP %d", response.status);
    *ret = json_object();
    return 0;
}
