/* Each change of phase is an event, and a notice to the receivers in the controller's ConfigMap.
 * Notices wait in the status until they are delivered, so a restart may repeat one but loses none.
 * A release never waits for them. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "plan/appset/notify/receivers.h"
#include "plan/appset/run.h"

#define MEMO "delivery"
#define MAX_NOTICES 20
#define MAX_MESSAGE_BYTES 1024
#define MAX_TRIES 5

/* ---- One notice to one receiver. */

static const char *slack_escaped(sl_arena *arena, const char *text)
{
    text = sl_arena_own(arena, sl_replace_all(text, "&", "&amp;"));
    text = sl_arena_own(arena, sl_replace_all(text, "<", "&lt;"));
    return sl_arena_own(arena, sl_replace_all(text, ">", "&gt;"));
}

static json_t *body_for(sl_pass *pass, const appset_receiver *to, json_t *notice)
{
    sl_ref self = pass->self->ref;
    if (!to->slack) {
        json_t *body = sl_pack(pass, "{s:s, s:s, s:s}", "kind", self.kind->name, "namespace",
                               self.namespace, "name", self.name);
        json_object_update(body, notice);
        return body;
    }
    sl_strings versions = {0};
    SL_JSON_EACH (version, sl_json_at(notice, "versions"))
        *SL_PUSH(pass->arena, versions) = sl_or(sl_json_str(version, "revision"), "?");
    const char *text = sl_sprintf(
        pass, "%s is %s (%s): %s", sl_ref_text(pass->arena, self), sl_json_str(notice, "phase"),
        sl_join(pass->arena, versions, ", "), sl_or(sl_json_str(notice, "message"), ""));
    return sl_pack(pass, "{s:s}", "text", slack_escaped(pass->arena, text));
}

static bool wants(const appset_receiver *to, const json_t *notice)
{
    return to->phases.count == 0 || sl_contains(to->phases, sl_json_str(notice, "phase"));
}

/* `progress` is {tries, next, over}. True once it is delivered or given up. */
static bool deliver(sl_pass *pass, const appset_receiver *to, json_t *notice, const char *id,
                    json_t *progress)
{
    if (sl_json_bool(progress, "over") || !wants(to, notice))
        return true;
    if (!sl_wait_until(pass, sl_json_int(progress, "next")))
        return false;

    int64_t tries = sl_json_int(progress, "tries") + 1;
    json_t *input = sl_pack(pass, "{s:o, s:O, s:O}", "url", sl_json_text(to->url), "headers",
                            to->headers, "body", body_for(pass, to, notice));
    sl_job job = {SL_JOB_POST, sl_sprintf(pass, "receiver %s", to->name), .input = input};
    const sl_reply *reply =
        sl_call_job(pass, sl_sprintf(pass, "notice %s %" PRId64, id, tries), job);
    if (!reply)
        return false;

    bool over = reply->code == 0 || tries >= MAX_TRIES;
    int64_t next_ms = pass->now_ms + sl_backoff_ms(tries, SL_SECOND, SL_MINUTE);
    json_object_update_new(progress, json_pack("{s:b, s:I, s:I}", "over", over, "tries",
                                               (json_int_t)tries, "next", (json_int_t)next_ms));
    if (!over)
        sl_wake_at(pass, next_ms);
    else if (reply->code < 0)
        sl_emit_event(pass, SL_WARNING, "NotificationFailed", "%s was not told of %s: %s", to->name,
                      sl_json_str(notice, "phase"), reply->error);
    return over;
}

/* ---- The queue. Each receiver gets its notices in order, whatever the others do. */

static json_t *undelivered(sl_pass *pass, appset_receivers all, json_t *notices)
{
    json_t *memo = sl_json_ensure(pass->memo, MEMO), *left = sl_pack(pass, "[]");
    bool *behind = SL_NEW(pass->arena, bool, all.count + 1);
    SL_JSON_EACH (notice, notices) {
        bool done = true;
        for (size_t i = 0; i < all.count; i++) {
            const char *id = sl_sprintf(pass, "%.16s %zu", sl_json_digest(notice).hex, i);
            behind[i] =
                behind[i] || !deliver(pass, &all.items[i], notice, id, sl_json_ensure(memo, id));
            done &= !behind[i];
        }
        if (!done)
            json_array_append(left, notice);
    }
    return left;
}

static void announce(appset_run *run, bool has_receivers)
{
    sl_pass *pass = run->pass;
    appset_release *release = &run->release;
    const char *phase = appset_phase_name(release->phase);
    const char *message = sl_arena_clip(pass->arena, release->message, MAX_MESSAGE_BYTES);
    sl_emit_event(pass, release->failure ? SL_WARNING : SL_NORMAL,
                  sl_sprintf(pass, "Release%s", phase), "Release %s: %s", release->current.id,
                  message);
    if (!has_receivers)
        return;

    json_t *notices = sl_keep(pass, release->notices ? json_copy(release->notices) : json_array());
    if (json_array_size(notices) >= MAX_NOTICES)
        json_array_remove(notices, 0);
    json_array_append_new(notices, json_pack("{s:s, s:s, s:s, s:I, s:O*, s:s}", "phase", phase,
                                             "message", message, "release", release->current.id,
                                             "attempt", (json_int_t)release->attempt, "versions",
                                             release->current.versions, "time",
                                             sl_time_format(pass->now_ms).text));
    release->notices = notices;
}

void appset_notify(appset_run *run)
{
    sl_pass *pass = run->pass;
    appset_release *release = &run->release;
    const char *before = sl_json_str(pass->self->json, "status", "release", "phase");
    bool changed = run->just_begun || !sl_equal(before, appset_phase_name(release->phase));
    if (!release->notices)
        json_object_del(pass->memo, MEMO);
    if (release->phase == APPSET_PHASE_NONE || (!changed && !release->notices))
        return;

    appset_receivers all = {0};
    sl_error why;
    int r = appset_receivers_read(pass, &all, &why);
    if (r < 0)
        appset_set_error(run, "NotificationError", "ConfigMap %s: %s", pass->settings->config_map,
                         why.text);
    else
        release->notices = undelivered(pass, all, release->notices);
    if (changed)
        announce(run, r < 0 || all.count > 0);
}
