#include "common/hosted.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/condition.h"

#define FIRST_WAIT_MS (5 * SL_SECOND)
#define LONGEST_GUESS_MS SL_MINUTE
#define LONGEST_WAIT_MS SL_HOUR

void query_done(query *q)
{
    sl_http_response_done(&q->response);
    sl_arena_done(&q->arena);
}

/* ---- The Secret. */

static const char *source_of(const profile *from)
{
    return sl_or(from->source, "config: credentials");
}

bool profile_get(query *q, const profile *from, const char *key, const char *fallback,
                 const char **ret)
{
    const char *value = sl_or(sl_json_str(from->values, key), "");
    *ret = sl_or(sl_trim(sl_arena_strdup(&q->arena, value)), fallback);
    if (!*ret && !from->values && from->source)
        q->phase = sluice_reply_error(q->call, "%s does not exist", from->source);
    else if (!*ret)
        q->phase = sluice_reply_error(q->call, "%s has no key \"%s\"", source_of(from), key);
    return *ret;
}

bool profile_refuse(query *q, const profile *from, const char *key, const char *wanted)
{
    q->phase =
        sluice_reply_error(q->call, "%s: key \"%s\" must be %s", source_of(from), key, wanted);
    return false;
}

bool profile_get_url(query *q, const profile *from, const char *key, const char *fallback,
                     const char **ret)
{
    if (!profile_get(q, from, key, fallback, ret))
        return false;
    const char *origin = sl_arena_own(&q->arena, sl_url_origin(*ret));
    if (!origin || !(sl_skip_prefix(*ret, "http://") || sl_skip_prefix(*ret, "https://")))
        return profile_refuse(q, from, key, "an http:// or https:// URL");
    size_t length = strlen(*ret);
    while ((*ret)[length - 1] == '/')
        length--;
    *ret = sl_arena_strndup(&q->arena, *ret, length);
    return true;
}

/* ---- Asking. */

/* The second header is Datadog's. */
static int64_t wait_named_in(const sl_http_response *response)
{
    int64_t seconds = 0;
    if (!sl_parse_int(sl_json_str(response->headers, "retry-after"), &seconds))
        sl_parse_int(sl_json_str(response->headers, "x-ratelimit-reset"), &seconds);
    return sl_clamp(seconds, 0, INT32_MAX) * SL_SECOND;
}

sluice_phase reply_rate_limited(sluice_call *call, const sluice_metric *metric,
                                const sl_http_response *response)
{
    int64_t wait_ms = wait_named_in(response);
    int64_t refusals = 0;
    sl_parse_int(sl_json_str(metric->metadata, SLUICE_RATE_LIMITED), &refusals);
    refusals = sl_clamp(refusals, 0, INT32_MAX) + 1;
    json_object_set_new(metric->metadata, SLUICE_RATE_LIMITED, json_sprintf("%" PRId64, refusals));
    wait_ms = wait_ms > 0 ? SL_MIN(wait_ms, LONGEST_WAIT_MS)
                          : sl_backoff_ms(refusals, FIRST_WAIT_MS, LONGEST_GUESS_MS);
    return sluice_reply_running(call, wait_ms,
                                "the server's rate limit is reached; asking again after %s",
                                sl_duration_format(wait_ms).text);
}

bool query_send(query *q, const endpoint *to, sl_http_request request)
{
    sl_error err;
    request.follow_redirects = true;
    const char *type = request.body ? "application/json" : NULL;
    int r = endpoint_send(to, q->call, request, type, &q->response, &err);
    /* The controller hides the values of Secrets, and does not know those of the environment. */
    for (const char *const *secret = to->secrets; r == 0 && secret && *secret; secret++)
        response_hide(*secret, &q->response);
    if (r < 0)
        q->phase = sluice_reply_error(q->call, "%s", err.text);
    else if (q->response.status == 429)
        q->phase = reply_rate_limited(q->call, q->metric, &q->response);
    else if (q->response.status != 200)
        q->phase = sluice_reply_error(q->call, "%s answered %s",
                                      sl_arena_own(&q->arena, sl_url_origin(request.url)),
                                      response_summary(&q->arena, &q->response));
    else
        return true;
    return false;
}

bool query_json(query *q, json_t **ret)
{
    sl_error err;
    const sl_buf *body = &q->response.body;
    int r = sl_json_parse(sl_buf_text(body), body->length, ret, &err);
    if (r == -E2BIG)
        q->phase =
            sluice_reply_error(q->call, "the result: %s; aggregate it in the query", err.text);
    else if (r < 0)
        q->phase =
            sluice_reply_error(q->call, "the answer is not JSON: %s",
                               sl_or(response_words(&q->arena, &q->response), "it is empty"));
    else
        sl_arena_json(&q->arena, *ret);
    return r == 0;
}

/* ---- No data. */

sluice_phase reply_no_data(query *q, const json_t *empty, const char *test)
{
    sl_condition_input input = {sl_value_from_json(&q->arena, (json_t *)empty)};
    const json_t *metric = q->metric->metric;
    if (sl_conditions_provide_for(sl_json_str(metric, "successCondition"),
                                  sl_json_str(metric, "failureCondition"), input))
        return sluice_reply_json(q->call, empty);
    return sluice_reply_error(q->call,
                              "no data: the query found no values. If that is to be expected, test "
                              "for it with %s in a condition",
                              test);
}

sluice_phase reply_first_series_is_empty(query *q, size_t count, const json_t *empty,
                                         const char *test)
{
    if (count < 2)
        return reply_no_data(q, empty, test);
    return sluice_reply_error(q->call,
                              "no data: the first of %zu series is empty, and only that is "
                              "judged; aggregate them in the query",
                              count);
}

int serve_provider(const char *type, sluice_validate_handler *validate,
                   sluice_metric_handler *measure)
{
    return serve_with_http(&(sluice_plugin){
        .type = type,
        .version = SLUICE_VERSION,
        .metric_validate = validate,
        .metric_run = measure,
        .metric_resume = measure,
    });
}
