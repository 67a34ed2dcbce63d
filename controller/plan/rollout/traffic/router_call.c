#include "plan/rollout/traffic/router_call.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"

/* A new version of the plugin may accept what the last one refused. */
#define FATAL_AGAIN_MS (30 * SL_SECOND)
#define LONGEST_BACKOFF_MS (10 * SL_SECOND)

/* By router and purpose: {digest, attempt, againAt, error, body}. */
SL_MEMO_SLOT(series_of, json_t *, sl_memo_json_done)

static json_t *series_for(sl_pass *pass, const rollout_router_question *question)
{
    json_t **all = series_of(pass);
    if (!*all)
        *all = json_object();
    const char *key = sl_sprintf(pass, "%s %s", question->purpose, question->router);
    sl_digest digest = sl_json_digest(question->request);
    if (!sl_equal(sl_json_str(*all, key, "digest"), digest.hex))
        json_object_set_new(*all, key, json_pack("{s:s}", "digest", digest.hex));
    return json_object_get(*all, key);
}

static const sl_reply *call(sl_pass *pass, const rollout_router_question *question,
                            const json_t *series)
{
    const sl_object *self = pass->self;
    json_t *request = sl_keep(pass, json_copy(question->request));
    json_object_set_new(request, "resource",
                        json_pack("{s:s, s:s, s:s, s:s, s:s}", "kind", self->ref.kind->name,
                                  "namespace", self->ref.namespace, "name", self->ref.name, "uid",
                                  self->uid, "json", self->text));
    sl_json_set_str(request, "plugin_name", question->router);
    const char *method = sl_sprintf(pass, SL_ROUTER_SERVICE "/%s", question->method);
    const char *id = sl_sprintf(pass, "%s %s %s %" PRId64, method, question->router,
                                sl_json_str(series, "digest"), sl_json_int(series, "attempt"));
    return sl_call_plugin(pass, id, (sl_plugin_call){question->router, method, request});
}

static rollout_router_answer answer_of(const char *error, json_t *body)
{
    const char *phase = sl_json_str(body, "phase"), *message = sl_json_str(body, "message");
    if (!body || sl_equal(phase, "PHASE_ERROR"))
        return (rollout_router_answer){ROLLOUT_ROUTER_SILENT, sl_or(error, message)};
    return (rollout_router_answer){sl_equal(phase, "PHASE_RUNNING") ? ROLLOUT_ROUTER_PENDING
                                   : sl_equal(phase, "PHASE_FATAL") ? ROLLOUT_ROUTER_FATAL
                                                                    : ROLLOUT_ROUTER_DONE,
                                   message, body};
}

static int64_t pause_after(const rollout_router_answer *answer, int64_t attempt)
{
    if (answer->outcome == ROLLOUT_ROUTER_SILENT)
        return sl_backoff_ms(attempt + 1, SL_SECOND, LONGEST_BACKOFF_MS);
    if (answer->outcome == ROLLOUT_ROUTER_FATAL)
        return FATAL_AGAIN_MS;
    int64_t asked_ms = sl_json_int(answer->body, "requeue_after_ms");
    return asked_ms > 0 ? asked_ms : SL_SECOND;
}

rollout_router_answer rollout_router_ask(sl_pass *pass, rollout_router_question question)
{
    json_t *series = series_for(pass, &question);
    const sl_reply *reply = call(pass, &question, series);
    if (!reply) {
        json_t *last = sl_keep(pass, json_deep_copy(series));
        return answer_of(sl_json_str(last, "error"), sl_json_at(last, "body"));
    }
    json_t *body = reply->code < 0 ? NULL : reply->body ? reply->body : sl_pack(pass, "{}");
    rollout_router_answer answer = answer_of(reply->code < 0 ? reply->error : NULL, body);
    if (answer.outcome == ROLLOUT_ROUTER_DONE)
        return answer;

    int64_t attempt = sl_json_int(series, "attempt");
    if (!sl_json_at(series, "againAt"))
        sl_json_set_int(series, "againAt", pass->now_ms + pause_after(&answer, attempt));
    if (sl_wait_until(pass, sl_json_int(series, "againAt"))) {
        json_object_del(series, "againAt");
        sl_json_set_int(series, "attempt", attempt + 1);
        sl_json_set_str(series, "error", reply->code < 0 ? reply->error : NULL);
        sl_json_set(series, "body", body);
        call(pass, &question, series);
    }
    return answer;
}
