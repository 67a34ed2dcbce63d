#include "plan/appset/notify/notify.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "plan/appset/notify/receivers.h"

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

static json_t *body_for(sl_pass *pass, const appset_receiver *to, const appset_notice *notice)
{
    sl_ref self = pass->self->ref;
    if (!to->slack) {
        json_t *body = sl_pack(pass, "{s:s, s:s, s:s}", "kind", self.kind->name, "namespace",
                               self.namespace, "name", self.name);
        json_object_update(body, appset_notice_json(pass->arena, notice));
        return body;
    }
    sl_strings versions = {0};
    SL_JSON_EACH (version, notice->versions)
        *SL_PUSH(pass->arena, versions) = sl_or(sl_json_str(version, "revision"), "?");
    const char *text = sl_sprintf(pass, "%s is %s (%s): %s", sl_ref_text(pass->arena, self),
                                  appset_phase_name(notice->phase),
                                  sl_join(pass->arena, versions, ", "), notice->message);
    return sl_pack(pass, "{s:s}", "text", slack_escaped(pass->arena, text));
}

static bool wants(const appset_receiver *to, const appset_notice *notice)
{
    return to->phases.count == 0 || sl_contains(to->phases, appset_phase_name(notice->phase));
}

typedef struct delivery {
    int64_t tries, next_ms;
    bool over; /* delivered, or given up */
} delivery;

SL_MEMO_SLOT(kept_deliveries, sl_map, sl_memo_map_done)

/* True once the notice is delivered or given up. */
static bool deliver(sl_pass *pass, const appset_receiver *to, const appset_notice *notice,
                    const char *id)
{
    delivery *progress = sl_memo_map_get(kept_deliveries(pass), id, sizeof *progress);
    if (progress->over || !wants(to, notice))
        return true;
    if (!sl_wait_until(pass, progress->next_ms))
        return false;

    int64_t tries = progress->tries + 1;
    json_t *input = sl_pack(pass, "{s:o, s:O, s:O}", "url", sl_json_text(to->url), "headers",
                            to->headers, "body", body_for(pass, to, notice));
    sl_job job = {SL_JOB_POST, sl_sprintf(pass, "receiver %s", to->name), .input = input};
    const sl_reply *reply =
        sl_call_job(pass, sl_sprintf(pass, "notice %s %" PRId64, id, tries), job);
    if (!reply)
        return false;

    *progress = (delivery){tries, pass->now_ms + sl_backoff_ms(tries, SL_SECOND, SL_MINUTE),
                           reply->code == 0 || tries >= MAX_TRIES};
    if (!progress->over)
        sl_wake_at(pass, progress->next_ms);
    else if (reply->code < 0)
        sl_emit_event(pass, SL_WARNING, "NotificationFailed", "%s was not told of %s: %s", to->name,
                      appset_phase_name(notice->phase), reply->error);
    return progress->over;
}

/* ---- The queue. Each receiver gets its notices in order, whatever the others do. */

static void forget_other_deliveries(sl_pass *pass, sl_strings ids)
{
    sl_map *deliveries = kept_deliveries(pass);
    SL_MAP_EACH (entry, deliveries)
        if (!sl_contains(ids, entry->key))
            free(sl_map_remove(deliveries, entry->key));
}

static appset_notices undelivered(sl_pass *pass, appset_receivers all, appset_notices notices)
{
    appset_notices left = {0};
    sl_strings ids = {0};
    bool *behind = SL_NEW(pass->arena, bool, all.count + 1);
    SL_EACH (notice, notices) {
        sl_digest digest = sl_json_digest(appset_notice_json(pass->arena, notice));
        bool done = true;
        for (size_t i = 0; i < all.count; i++) {
            const char *id = sl_sprintf(pass, "%.16s %zu", digest.hex, i);
            *SL_PUSH(pass->arena, ids) = id;
            behind[i] = behind[i] || !deliver(pass, &all.items[i], notice, id);
            done &= !behind[i];
        }
        if (!done)
            *SL_PUSH(pass->arena, left) = *notice;
    }
    forget_other_deliveries(pass, ids);
    return left;
}

/* The oldest notices make room. */
static appset_notices with_notice(sl_arena *arena, appset_notices notices, appset_notice notice)
{
    appset_notices longer = {0};
    for (size_t i = 0; i < notices.count; i++)
        if (notices.count - i < MAX_NOTICES)
            *SL_PUSH(arena, longer) = notices.items[i];
    *SL_PUSH(arena, longer) = notice;
    return longer;
}

appset_notices appset_notify(const appset_plan *plan, appset_errors *errors)
{
    sl_pass *pass = plan->pass;
    const appset_release *release = &plan->release;
    appset_notices notices = release->notices;
    bool changed = plan->selected->just_begun || release->phase != plan->in->stored.phase;
    if (release->phase == APPSET_PHASE_NONE || (!changed && notices.count == 0))
        return notices;

    appset_receivers all = {0};
    sl_error why;
    int r = appset_receivers_read(pass, &all, &why);
    if (r < 0)
        appset_set_error(errors, APPSET_ERROR_NOTIFICATION, "ConfigMap %s: %s",
                         pass->settings->config_map, why.text);
    else
        notices = undelivered(pass, all, notices);
    if (!changed)
        return notices;

    const char *message = sl_arena_clip(pass->arena, release->message, MAX_MESSAGE_BYTES);
    sl_emit_event(pass, appset_has_stopped(release) ? SL_WARNING : SL_NORMAL,
                  sl_sprintf(pass, "Release%s", appset_phase_name(release->phase)),
                  "Release %s: %s", release->current.id, message);
    if (r == 0 && all.count == 0)
        return notices;
    return with_notice(pass->arena, notices,
                       (appset_notice){release->phase, message, release->current.id,
                                       release->attempt, pass->now_ms, release->current.versions});
}
