#include "plan/appset/notify.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "domain/next_step.h"
#include "domain/rolled_back.h"
#include "pass/command.h"
#include "plan/appset/appset.h"
#include "plan/appset/release/rollback.h"
#include "plan/appset/release_log.h"
#include "plan/notify/delivery.h"
#include "plan/notify/notify.h"

#define A_PERSON "a person"

static appset_notices undelivered(sl_pass *pass, sl_receivers all, appset_notices notices)
{
    json_t *list = sl_pack(pass, "[]");
    SL_EACH (notice, notices)
        json_array_append(list, appset_notice_json(pass->arena, notice));
    appset_notices left = {0};
    for (size_t i = sl_notices_deliver(pass, "status", all, list); i < notices.count; i++)
        *SL_PUSH(pass->arena, left) = notices.items[i];
    return left;
}

/* The oldest notices make room. */
static appset_notices with_notice(sl_arena *arena, appset_notices notices, appset_notice notice)
{
    appset_notices longer = {0};
    for (size_t i = 0; i < notices.count; i++)
        if (notices.count - i < SL_MAX_NOTICES)
            *SL_PUSH(arena, longer) = notices.items[i];
    *SL_PUSH(arena, longer) = notice;
    return longer;
}

/* The release's message, with who stopped the release and why, and with both ends of a rollback. */
static const char *message_of(sl_pass *pass, const appset_release *release)
{
    const char *message = release->message, *person = strstr(message, A_PERSON);
    appset_requester by = release->stopped_by;
    if (person && (by.user || by.reason))
        message = sl_sprintf(
            pass, "%.*s%s%s%s", (int)(person - message), message, sl_or(by.user, A_PERSON),
            by.reason ? sl_sprintf(pass, " (%s)", by.reason) : "", person + strlen(A_PERSON));
    if (!appset_reversed(release) || sl_skip_prefix(release->message, APPSET_ASKED_FOR_ROLLBACK))
        return message;
    return sl_sprintf(pass, "%s back from %s to %s: %s",
                      release->phase == APPSET_PHASE_ROLLED_BACK ? "went" : "going",
                      sl_release_versions_text(pass->arena, release->current.versions),
                      sl_release_versions_text(pass->arena, release->rollback.target.versions),
                      message);
}

static appset_notice notice_of(sl_pass *pass, const appset_release *release)
{
    const appset_release_ref *target = &release->rollback.target;
    return (appset_notice){
        release->phase,
        sl_arena_clip(pass->arena, message_of(pass, release), SL_MAX_NOTICE_MESSAGE_BYTES),
        release->current.id,
        release->attempt,
        pass->now_ms,
        release->current.versions,
        appset_reversed(release)
            ? sl_pack(pass, "{s:s*, s:O*}", "release", target->id, "versions", target->versions)
            : NULL,
        release->stopped_by,
    };
}

appset_notices appset_notify(const appset_plan *plan, appset_errors *errors)
{
    sl_pass *pass = plan->pass;
    const appset_release *release = &plan->release;
    appset_notices notices = release->notices;
    bool changed = plan->selected->just_begun || release->phase != plan->in->stored.phase;
    if (release->phase == APPSET_PHASE_NONE || (!changed && notices.count == 0))
        return notices;

    sl_receivers all = {0};
    sl_error why;
    int r = sl_receivers_read(pass, &all, &why);
    if (r == 0)
        notices = undelivered(pass, all, notices);
    else if (r != -EAGAIN)
        appset_set_error(errors, APPSET_ERROR_NOTIFICATION, "%s", why.text);
    if (!changed)
        return notices;

    const char *message = sl_arena_clip(pass->arena, release->message, SL_MAX_NOTICE_MESSAGE_BYTES);
    sl_emit_event(pass, appset_has_stopped(release) ? SL_WARNING : SL_NORMAL,
                  sl_sprintf(pass, "Release%s", appset_phase_name(release->phase)),
                  "Release %s: %s", release->current.id, message);
    if (r == 0 && all.count == 0)
        return notices;
    return with_notice(pass->arena, notices, notice_of(pass, release));
}

/* A release is also Paused while it soaks. */
static bool needs_a_person(const appset_plan *plan, sl_promotion due)
{
    const appset_release *stored = &plan->in->stored;
    if (stored->phase != APPSET_PHASE_PAUSED || !sl_promotion_exists(&due))
        return false;
    if (due.resume)
        return true;
    sl_steps gates = due.wave <= plan->strategy.waves.count
                         ? plan->strategy.waves.items[due.wave - 1].gates
                         : (sl_steps){0};
    const sl_step_runner_state *runner = &stored->waves.items[stored->wave].runner;
    return runner->analysis.phase == SL_ANALYSIS_INCONCLUSIVE ||
           (runner->paused_ms && due.step <= gates.count &&
            gates.items[due.step - 1].pause_ms == SL_PAUSE_FOR_EVER);
}

static sl_person_wait wait_at_gate(const appset_plan *plan)
{
    sl_pass *pass = plan->pass;
    sl_promotion due = sl_appset_promotion_due(pass->arena, pass->self->json);
    if (!needs_a_person(plan, due))
        return (sl_person_wait){0};
    const char *flags =
        due.resume ? "--resume" : sl_sprintf(pass, "--wave %zu --gate %zu", due.wave, due.step);
    const char *command = sl_sprintf(pass, "%s %s", sl_command_for_self(pass, "promote"), flags);
    return (sl_person_wait){due.where, command, due.release};
}

/* The first canary that waits. The set knows of it only by its Application's message. */
static sl_person_wait wait_at_canary(const appset_plan *plan)
{
    sl_pass *pass = plan->pass;
    const appset_release *stored = &plan->in->stored;
    if (stored->phase != APPSET_PHASE_PROGRESSING)
        return (sl_person_wait){0};
    SL_EACH (member, plan->members) {
        const appset_observed *observed = member->app->observed;
        if (!observed->suspended || member->verdict.state != APPSET_STATE_PROGRESSING)
            continue;
        sl_next_step next = {0};
        const char *note = sl_take_next_step(pass->arena, observed->note, &next);
        if (!sl_skip_prefix(next.command, "sluice promote rollout/"))
            continue;
        const char *where = sl_sprintf(pass, "%s: %s%s", member->app->name,
                                       sl_or(sl_skip_prefix(note, "Suspended: "), note),
                                       sl_or(sl_skip_prefix(next.purpose, "go on"), ""));
        const char *release = sl_sprintf(pass, "%s-%" PRId64 " %s", stored->current.id,
                                         stored->attempt, member->app->name);
        return (sl_person_wait){where, next.command, release};
    }
    return (sl_person_wait){0};
}

void appset_notify_wait(const appset_plan *plan, json_t *draft)
{
    sl_pass *pass = plan->pass;
    if (!sl_notify_is_on(pass))
        return;
    const json_t *set = pass->self->json;
    sl_release_log present = appset_present_release(pass->arena, set, &plan->in->stored);
    sl_news news = {0};
    if (!plan->selected->just_begun) {
        sl_person_wait gate = wait_at_gate(plan);
        news.wait = gate.command ? gate : wait_at_canary(plan);
    }
    if (news.wait.command) {
        news.release = present.items[0];
        news.release.versions = plan->in->stored.current.versions;
    }
    sl_notify(pass, draft, plan->selected->snapshot ? &news : NULL);
}
