#include "plan/step/plugin_call.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/secret.h"

#define FIRST_BACKOFF_MS SL_SECOND
#define SECRET_BACKOFF_MS (30 * SL_SECOND)
/* Argo's CRD stores the count in 32 bits. It starts again there: a count that stood still would
 * give two calls one id, and so one reply. */
#define MAX_ANSWERS INT32_MAX

sl_call_pacing sl_call_pacing_read(const json_t *holder, bool erred)
{
    int64_t backoff_ms = 0;
    if (sl_duration_parse(sl_or(sl_json_str(holder, "backoff"), "0s"), &backoff_ms, NULL) < 0)
        backoff_ms = 0;
    int64_t answers = sl_json_int(holder, "executions");
    return (sl_call_pacing){answers >= 0 && answers < MAX_ANSWERS ? answers : 0,
                            sl_json_time(holder, "updatedAt"), SL_MAX(backoff_ms, 0), erred};
}

void sl_call_pacing_write(json_t *holder, const sl_call_pacing *pacing)
{
    sl_json_set_time(holder, "updatedAt", pacing->updated_ms);
    if (pacing->backoff_ms)
        sl_json_set_str(holder, "backoff", sl_duration_format(pacing->backoff_ms).text);
    sl_json_set_int(holder, "executions", pacing->answers);
}

bool sl_plugin_call_is_due(sl_pass *pass, const sl_call_pacing *pacing)
{
    /* A last call in the future comes of a wrong clock or an edited status. */
    return pacing->updated_ms > pass->now_ms ||
           sl_wait_until(pass, pacing->updated_ms + pacing->backoff_ms);
}

const sl_reply *sl_plugin_call_next(sl_pass *pass, const sl_call_pacing *pacing, const char *id,
                                    sl_plugin_call call, json_t *config)
{
    json_t *filled = NULL;
    sl_error why;
    call.secrets = sl_pack(pass, "[]");
    int r = sl_secret_fill(pass, config, call.secrets, &filled, &why);
    if (r == -EINPROGRESS)
        return NULL;
    if (r < 0) {
        sl_reply *failure = SL_NEW(pass->arena, sl_reply, 1);
        *failure = (sl_reply){-EINVAL, sl_sprintf(pass, "config: %s", why.text),
                              .backoff_ms = SECRET_BACKOFF_MS};
        return failure;
    }

    if (filled)
        sl_json_set_str(call.request, "config_json",
                        sl_arena_own(pass->arena, sl_json_dump(filled)));
    return sl_call_plugin(
        pass, sl_sprintf(pass, "%s %s %" PRId64, call.method, id, pacing->answers), call);
}

void sl_call_pacing_update(sl_call_pacing *pacing, const sl_pass *pass, const sl_reply *reply,
                           sl_call_outcome outcome)
{
    int64_t backoff_ms = 0;
    if (outcome == SL_CALL_AGAIN)
        backoff_ms = sl_json_int(reply->body, "requeue_after_ms");
    if (outcome == SL_CALL_ERRED) {
        int64_t doubled_ms = pacing->erred ? 2 * pacing->backoff_ms : 0;
        int64_t longest_ms = reply->backoff_ms ? reply->backoff_ms : FIRST_BACKOFF_MS;
        backoff_ms = SL_MIN(SL_MAX(doubled_ms, FIRST_BACKOFF_MS), longest_ms);
    }
    *pacing =
        (sl_call_pacing){pacing->answers + 1, pass->now_ms, backoff_ms, outcome == SL_CALL_ERRED};
}
