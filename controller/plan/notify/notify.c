#include "plan/notify/notify.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/annotation_list.h"
#include "domain/next_step.h"
#include "plan/notify/delivery.h"

/* A new receiver is not told of what happened longer ago, or every object at rest would notify. */
#define NEW_FOR_MS SL_MINUTE

static const sl_annotation_list queue = {SL_NOTICES_ANNOTATION, SL_MAX_NOTICES, 32 * SL_KIB};
/* Its one item is {phase, wait}, each a text that changes when there is something new to tell. */
static const sl_annotation_list last_told = {SL_NOTIFIED_ANNOTATION, 1, 2 * SL_KIB};

bool sl_notify_is_on(sl_pass *pass)
{
    sl_ref config =
        sl_ref_in_controller_namespace(pass, &sl_kind_config_map, pass->settings->config_map);
    return sl_is_loaded(pass, config) && (!sl_empty(sl_config(pass, SL_NOTIFICATIONS_KEY)) ||
                                          sl_annotation(pass->self->json, last_told.key));
}

/* NULL while pods come and go under a release that has ended, which is no news. */
static const char *phase_of(const sl_news *news)
{
    const sl_release_entry *release = &news->release;
    if (!news->health || sl_equal(news->health, "Degraded"))
        return news->health;
    if (release->outcome == SL_OUTCOME_UNDER_WAY)
        return release->rollback                  ? "RollingBack"
               : sl_equal(news->health, "Paused") ? "Paused"
                                                  : "Progressing";
    if (release->outcome == SL_OUTCOME_SUCCEEDED && sl_equal(news->health, "Healthy"))
        return release->rollback ? "RolledBack" : "Healthy";
    return NULL;
}

static json_t *notice_of(sl_pass *pass, const sl_news *news, const char *phase, const char *message)
{
    json_t *versions = news->release.versions ? news->release.versions : sl_pack(pass, "[]");
    return sl_pack(pass, "{s:s, s:s, s:s*, s:O, s:s}", "phase", phase, "message", message,
                   "release", news->release.id, "versions", versions, "time",
                   sl_time_format(pass->now_ms).text);
}

/* Stores what `told` has under `key`, and returns whether that is something new. */
static bool tell(json_t *told, const char *key, const char *text)
{
    bool is_new = text && !sl_equal(sl_json_str(told, key), text);
    sl_json_set_str(told, key, text);
    return is_new;
}

static void add_phase(sl_pass *pass, sl_receivers all, const sl_news *news, const char *phase,
                      json_t *told, json_t *notices)
{
    const sl_release_entry *release = &news->release;
    /* A sync gets its id late, and a return to the stable pods has no start of its own. */
    const char *which = release->started_ms ? sl_sprintf(pass, "%" PRId64, release->started_ms)
                                            : sl_or(release->id, "");
    const char *key =
        sl_receivers_want(all, phase) ? sl_sprintf(pass, "%s %s", phase, which) : NULL;
    const char *message =
        sl_or(news->message, release->finished_ms ? "the release has ended" : "it is under way");
    if (tell(told, "phase", key))
        json_array_append(
            notices, notice_of(pass, news, phase,
                               sl_arena_clip(pass->arena, message, SL_MAX_NOTICE_MESSAGE_BYTES)));
}

static void add_wait(sl_pass *pass, sl_receivers all, const sl_news *news, json_t *told,
                     json_t *notices)
{
    const sl_person_wait *wait = &news->wait;
    bool wanted = wait->command && sl_receivers_want(all, SL_PHASE_WAITING);
    if (!tell(told, "wait",
              wanted ? sl_sprintf(pass, "%s %s", wait->command, sl_or(wait->release, "")) : NULL))
        return;
    const char *where = sl_arena_clip(pass->arena, wait->where, SL_MAX_NOTICE_MESSAGE_BYTES);
    json_t *notice =
        notice_of(pass, news, SL_PHASE_WAITING,
                  sl_with_next_step(pass->arena, where, (sl_next_step){"go on", wait->command}));
    sl_json_set_str(notice, "command", wait->command);
    json_array_append(notices, notice);
}

static void add_news(sl_pass *pass, sl_receivers all, const sl_news *news, json_t *draft,
                     json_t *notices)
{
    json_t *before = json_array_get(sl_annotation_list_read(pass->arena, draft, &last_told), 0);
    json_t *told = before ? sl_keep(pass, json_copy(before)) : sl_pack(pass, "{}");
    const char *phase = phase_of(news);
    bool ended_well = sl_one_of(phase, SL_STRINGS("Healthy", "RolledBack"));
    int64_t since_ms =
        ended_well ? news->release.finished_ms : SL_MAX(news->since_ms, news->release.started_ms);
    if (phase && (before || pass->now_ms - since_ms < NEW_FOR_MS))
        add_phase(pass, all, news, phase, told, notices);
    add_wait(pass, all, news, told, notices);
    if (before || json_object_size(told) > 0)
        sl_annotation_list_write(pass->arena, draft, &last_told, sl_pack(pass, "[O]", told));
}

SL_MEMO_SLOT(warned_of, sl_digest, NULL)

/* Once for each error, and only on an object that has something to tell. */
static void warn(sl_pass *pass, const char *error)
{
    sl_digest digest = sl_json_digest(sl_keep(pass, sl_json_text(error)));
    if (!sl_equal(warned_of(pass)->hex, digest.hex))
        sl_emit_event(pass, SL_WARNING, "NotificationFailed", "No receiver is told: %s", error);
    *warned_of(pass) = digest;
}

void sl_notify(sl_pass *pass, json_t *draft, const sl_news *news)
{
    sl_receivers all = {0};
    sl_error why;
    int r = sl_receivers_read(pass, &all, &why);
    json_t *notices = sl_annotation_list_read(pass->arena, draft, &queue);
    for (size_t over = r < 0 ? 0 : sl_notices_deliver(pass, queue.key, all, notices); over > 0;
         over--)
        json_array_remove(notices, 0);

    if (all.count > 0 && news)
        add_news(pass, all, news, draft, notices);
    if (all.count == 0 && r == 0)
        json_object_del(sl_json_at(draft, "metadata", "annotations"), last_told.key);
    sl_annotation_list_write(pass->arena, draft, &queue, notices);

    bool releasing = news && news->release.outcome == SL_OUTCOME_UNDER_WAY;
    if (r < 0 && r != -EAGAIN && (releasing || json_array_size(notices) > 0))
        warn(pass, why.text);
}
