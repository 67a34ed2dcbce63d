#include "plan/application/app.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/argocd_cm.h"
#include "plan/source/null_values.h"

#define MAX_CONDITION_BYTES 1024
#define CONFLICT_PAUSE_MS 50

typedef struct app_memo {
    /* A call is made once for its id. Every id therefore holds the time at which the present
     * round of calls began, and a new round repeats them all. */
    int64_t round_ms;
    bool round_is_over; /* the next pass begins a new round */
    struct first_seen {
        sl_digest digest;
        int64_t at_ms;
    } requests[APP_REQUEST_KINDS];
} app_memo;

SL_MEMO_SLOT(memo_of, app_memo, NULL)

static void release(void *app)
{
    sl_map_done(&((app_context *)app)->resources, NULL);
}

app_context *app_open(sl_pass *pass)
{
    app_memo *memo = memo_of(pass);
    if (memo->round_is_over)
        memo->round_ms = SL_MAX(pass->now_ms, memo->round_ms + 1);
    memo->round_is_over = false;

    sl_ref self = pass->self->ref;
    app_context *app = SL_NEW(pass->arena, app_context, 1);
    app->pass = pass;
    app->next = sl_keep(pass, json_deep_copy(pass->self->json));
    app->status = sl_json_ensure(app->next, "status");
    app->instance = sl_equal(self.namespace, pass->settings->home_namespace)
                        ? self.name
                        : sl_sprintf(pass, "%s_%s", self.namespace, self.name);
    app->settings = app_settings_parse(pass->arena, sl_argocd_cm(pass));
    sl_arena_defer(pass->arena, release, app);
    return app;
}

bool app_view_incomplete(const app_context *app)
{
    return app->discovering || app->unreachable || app->pass->missing;
}

void app_condition(app_context *app, const char *type, const char *message)
{
    sl_pass *pass = app->pass;
    json_t *all = sl_json_at(app->status, "conditions"), *old = sl_json_find(all, "type", type);
    if (message)
        message = sl_arena_clip(pass->arena, message, MAX_CONDITION_BYTES);
    if (old && message) {
        sl_json_set_str(old, "message", message);
        return;
    }

    json_t *kept = sl_pack(pass, "[]");
    SL_JSON_EACH (condition, all)
        if (condition != old)
            json_array_append(kept, condition);
    if (message)
        json_array_append_new(kept,
                              json_pack("{s:s, s:s, s:s}", "type", type, "message", message,
                                        "lastTransitionTime", sl_time_format(pass->now_ms).text));
    sl_json_set(app->status, "conditions", kept);
}

int64_t app_first_seen(app_context *app, app_request request, const json_t *value)
{
    struct first_seen *seen = &memo_of(app->pass)->requests[request];
    struct first_seen now = {0};
    if (value)
        now = (struct first_seen){sl_json_digest(value), app->pass->now_ms};
    if (!sl_equal(seen->digest.hex, now.digest.hex))
        *seen = now;
    return seen->at_ms;
}

const json_t *app_refresh_request(const app_context *app)
{
    return sl_json_at(app->next, "metadata", "annotations", SL_REFRESH_ANNOTATION);
}

int64_t app_refresh_since(app_context *app)
{
    return app_first_seen(app, APP_REQUEST_REFRESH, app_refresh_request(app));
}

const sl_reply *app_call(app_context *app, const char *id, sl_request request)
{
    sl_pass *pass = app->pass;
    id = sl_sprintf(pass, "%" PRId64 " %s %s", app_round_began(app), sl_or(app->cluster->id, ""),
                    id);
    const sl_reply *reply = sl_call_cluster(pass, id, request);
    if (reply && reply->code == -ESTALE) {
        app_call_again(app, reply->started_ms + CONFLICT_PAUSE_MS);
        reply = NULL;
    }
    app->busy |= !reply;
    return reply;
}

void app_call_again(app_context *app, int64_t at_ms)
{
    if (!sl_wait_until(app->pass, at_ms))
        return;
    memo_of(app->pass)->round_is_over = true;
    sl_wake_at(app->pass, at_ms);
}

int64_t app_round_began(const app_context *app)
{
    return memo_of(app->pass)->round_ms;
}

void app_write(app_context *app)
{
    sl_write_with_values(app->pass, app->pass->self, app->next);
}
