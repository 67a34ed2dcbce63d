#include "plan/notify/delivery.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/jobs.h"

#define MAX_TRIES 5

static const char *slack_escaped(sl_arena *arena, const char *text)
{
    text = sl_arena_own(arena, sl_replace_all(text, "&", "&amp;"));
    text = sl_arena_own(arena, sl_replace_all(text, "<", "&lt;"));
    return sl_arena_own(arena, sl_replace_all(text, ">", "&gt;"));
}

static json_t *body_for(sl_pass *pass, const sl_receiver *to, json_t *notice)
{
    sl_ref self = pass->self->ref;
    if (!to->slack) {
        json_t *body = sl_pack(pass, "{s:s, s:s, s:s}", "kind", self.kind->name, "namespace",
                               self.namespace, "name", self.name);
        json_object_update_missing(body, notice);
        return body;
    }
    /* A set's rollback is named by what it goes back to, as an Application's is. */
    const json_t *target = sl_json_at(notice, "target");
    sl_strings versions = {0};
    SL_JSON_EACH (version, sl_json_at(target ? target : notice, "versions"))
        *SL_PUSH(pass->arena, versions) =
            sl_or(sl_json_str(version, "revision"), sl_or(sl_json_str(version, "version"), "?"));
    const char *text = sl_sprintf(
        pass, "%s is %s%s: %s", sl_ref_text(pass->arena, self),
        sl_or(sl_json_str(notice, "phase"), ""),
        versions.count ? sl_sprintf(pass, " (%s)", sl_join(pass->arena, versions, ", ")) : "",
        sl_or(sl_json_str(notice, "message"), ""));
    return sl_pack(pass, "{s:s}", "text", slack_escaped(pass->arena, text));
}

typedef struct delivery {
    int64_t tries, next_ms;
    bool over; /* delivered, or given up */
} delivery;

SL_MEMO_SLOT(kept_deliveries, sl_map, sl_memo_map_done)

/* True once the notice is delivered or given up. */
static bool deliver(sl_pass *pass, const sl_receiver *to, json_t *notice, const char *id)
{
    delivery *progress = sl_memo_map_get(kept_deliveries(pass), id, sizeof *progress);
    const char *phase = sl_or(sl_json_str(notice, "phase"), "");
    if (progress->over || !sl_receiver_wants(to, phase))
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
                      phase, reply->error);
    return progress->over;
}

static void forget_other_deliveries(sl_pass *pass, const char *queue, sl_strings ids)
{
    sl_map *deliveries = kept_deliveries(pass);
    SL_MAP_EACH (entry, deliveries)
        if (sl_skip_prefix(entry->key, queue) && !sl_contains(ids, entry->key))
            free(sl_map_remove(deliveries, entry->key));
}

size_t sl_notices_deliver(sl_pass *pass, const char *queue, sl_receivers all, const json_t *notices)
{
    size_t over = 0;
    sl_strings ids = {0};
    bool *behind = SL_NEW(pass->arena, bool, all.count + 1);
    SL_JSON_EACH (notice, notices) {
        sl_digest digest = sl_json_digest(notice);
        bool done = true;
        for (size_t i = 0; i < all.count; i++) {
            const char *id = sl_sprintf(pass, "%s %.16s %zu", queue, digest.hex, i);
            *SL_PUSH(pass->arena, ids) = id;
            behind[i] = behind[i] || !deliver(pass, &all.items[i], notice, id);
            done &= !behind[i];
        }
        over += done;
    }
    forget_other_deliveries(pass, queue, ids);
    return over;
}
