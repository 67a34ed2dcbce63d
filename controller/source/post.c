#include "source/post.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/redact.h"
#include "base/text.h"
#include "io/http.h"

#define TIMEOUT_MS (10 * SL_SECOND)

/* The URL is often a secret, and the error of sl_http_send() begins with its host. */
static int hide_url(const json_t *url, int code, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    SL_AUTO_FREE char *origin = sl_url_origin(json_string_value(url));
    const char *cause =
        sl_skip_prefix(err->text, sl_arena_format(&arena, "%s: ", sl_or(origin, "")));
    return sl_error_set(
        err, code, "%s",
        sl_redact_message(&arena, sl_or(cause, err->text), sl_arena_pack(&arena, "[O*]", url)));
}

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
        return hide_url(sl_json_at(input, "url"), r, err);
    if (response.status / 100 != 2)
        return sl_error_set(err, -EIO, "it answered HTTP %d", response.status);
    *ret = json_object();
    return 0;
}
