#include "plan/appset/release/app_state.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

#define ROLLBACK_RETRY_MS SL_MINUTE

const char *appset_tag(const appset_plan *plan, bool rollback)
{
    const appset_release *release = &plan->release;
    const char *tag = sl_sprintf(plan->pass, "%s/%" PRId64 "%s", release->current.id,
                                 release->attempt, rollback ? "/rollback" : "");
    /* A person can roll one attempt back several times, each time to another release. */
    return rollback && release->rollback.requested
               ? sl_sprintf(plan->pass, "%s/%s", tag, sl_or(release->rollback.target.id, ""))
               : tag;
}

/* ---- Facts about one Application. */

bool appset_moves(const appset_member *member)
{
    return member->fallback &&
           member->fallback->destination_hash != member->released->destination_hash;
}

bool appset_changes(const appset_member *member)
{
    return !member->fallback || appset_moves(member) ||
           !appset_content_is(member->fallback->content, member->released->content);
}

/* RollingSync makes a deleted Application again at once, and it then stands there empty. */
bool appset_is_lost(const appset_plan *plan, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    bool empty = plan->strategy.staging == APPSET_STAGES_SYNCS && !observed->operation.started_ms &&
                 observed->health == APPSET_HEALTH_OTHER;
    return member->fallback && (!member->app->live || empty);
}

/* An earlier wave must not fall behind a later one. */
const appset_entry *appset_entry_to_restore(const appset_plan *plan, const appset_member *member)
{
    bool has_passed = member->wave < plan->release.wave && !appset_reversed(&plan->release);
    return has_passed ? member->released : member->fallback;
}

bool appset_delivery_is_pending(const appset_plan *plan, const appset_member *member)
{
    const appset_slot *slot = member->slot ? &plan->release.slots.items[member->slot - 1] : NULL;
    return slot && slot->write_pending && slot->reason != APPSET_SLOT_REPAIR;
}

/* Argo CD drops the milliseconds of its times, so they can seem earlier than they were. */
static bool not_before(int64_t their_ms, int64_t our_ms)
{
    bool truncated = their_ms % SL_SECOND == 0;
    return their_ms && our_ms && their_ms >= (truncated ? our_ms - our_ms % SL_SECOND : our_ms);
}

/* Whether a person has synced it since then. The set does not undo such a sync. */
static bool synced_by_hand(const appset_member *member, int64_t since_ms)
{
    const appset_operation *operation = &member->app->observed->operation;
    return operation->manual && operation->whole && not_before(operation->started_ms, since_ms);
}

static bool compared_with_target(const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    return observed->destination_hash == member->target->destination_hash &&
           appset_content_is(observed->compared, member->target->content);
}

static bool in_sync_with_target(const appset_member *member)
{
    return member->app->observed->in_sync && compared_with_target(member);
}

/* Whether its health is that of what it synced last, and not of what ran before. */
static bool health_counts(const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    return observed->compared.sources &&
           (observed->health_postdates_sync || in_sync_with_target(member));
}

static bool degraded(const appset_member *member)
{
    return member->app->observed->health == APPSET_DEGRADED && health_counts(member);
}

static bool failed_on_target(const appset_member *member)
{
    const appset_operation *operation = &member->app->observed->operation;
    return operation->failed && operation->whole &&
           appset_content_is(operation->content, member->target->content);
}

/* ---- Verdicts. */

static appset_verdict waiting(const char *why)
{
    return (appset_verdict){APPSET_STATE_WAITING, why};
}

static appset_verdict due(void)
{
    return (appset_verdict){APPSET_STATE_WAITING, .due = true};
}

static appset_verdict failed(const appset_member *member)
{
    return (appset_verdict){APPSET_STATE_PROGRESSING, member->app->observed->note, .failed = true};
}

static appset_verdict not_awaited(appset_verdict verdict)
{
    verdict.not_awaited = true;
    return verdict;
}

static appset_verdict syncing(const appset_member *member)
{
    const appset_operation *operation = &member->app->observed->operation;
    bool to_target = !operation->content.sources ||
                     appset_content_is(operation->content, member->target->content);
    appset_verdict verdict = waiting(member->app->observed->note);
    if (to_target)
        verdict.state = operation->started_ms ? APPSET_STATE_PROGRESSING : APPSET_STATE_PENDING;
    verdict.obstructed = !to_target && !operation->manual && operation->running;
    return verdict;
}

/* For an Application that has its target. One that `differs` from it is not Healthy. */
static appset_verdict by_health(const appset_member *member, bool differs)
{
    const appset_observed *observed = member->app->observed;
    if (!health_counts(member))
        return (appset_verdict){APPSET_STATE_PROGRESSING, "synced; its health is not known yet",
                                .needs_fresh_health = !observed->health_postdates_sync};
    if (observed->health != APPSET_HEALTHY || differs)
        return (appset_verdict){APPSET_STATE_PROGRESSING, observed->note};
    return (appset_verdict){APPSET_STATE_HEALTHY};
}

/* ---- Forwards. */

/* A sync's result does not name its destination, so only this attempt's own sync proves a move. */
static bool synced_release(const appset_plan *plan, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    return appset_content_is(observed->synced, member->target->content) &&
           observed->destination_hash == member->target->destination_hash &&
           (!appset_moves(member) || observed->operation.tag == plan->release_tag);
}

/* RollingSync. Each attempt sends an Application at most one operation. */
static appset_verdict judge_sync(const appset_plan *plan, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    bool by_hand = appset_wave_cap(&plan->strategy, member->wave, 1) == 0;
    bool changes = appset_changes(member), sent = observed->operation.tag == plan->release_tag;
    bool taken_over = synced_by_hand(member, plan->release.waves.items[member->wave].started_ms);

    /* Being Synced is not enough for what is new: its hooks have not run. */
    bool has_it =
        synced_release(plan, member) ||
        (in_sync_with_target(member) && !failed_on_target(member) && (!changes || by_hand));
    bool differs = compared_with_target(member) && observed->out_of_sync;
    bool ailing = health_counts(member) && (differs || observed->health == APPSET_DEGRADED ||
                                            observed->health == APPSET_HEALTH_OTHER);
    bool worth_another_sync = appset_under_way(&plan->release) && changes && ailing && !by_hand;
    if (!sent && !taken_over && (!has_it || worth_another_sync))
        return due();
    if (observed->operation.failed && (sent || failed_on_target(member)))
        return failed(member);
    if (!has_it)
        return waiting("a person has synced it to something else; sync it to this release");
    if (degraded(member) && (changes || sent))
        return failed(member);

    appset_verdict verdict = by_health(member, differs);
    if (differs && sent && health_counts(member) && observed->health == APPSET_HEALTHY)
        verdict.why = sl_sprintf(plan->pass, "synced once, and still %s", observed->note);
    return verdict;
}

/* RollingUpdate. The Application syncs itself, but never repeats a sync that has failed. */
static appset_verdict judge_spec(const appset_plan *plan, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    if (failed_on_target(member)) {
        /* A sync that an abort has terminated may end only after the next attempt has begun. */
        const appset_operation *last = &observed->operation;
        int64_t since_ms = plan->release.started_ms;
        bool this_attempt =
            last->tag == plan->release_tag ||
            (last->terminated ? !plan->release.retried && not_before(last->started_ms, since_ms)
                              : not_before(last->finished_ms, since_ms));
        return this_attempt ? failed(member) : due();
    }
    if (!in_sync_with_target(member) && !synced_release(plan, member))
        return (appset_verdict){APPSET_STATE_PENDING, compared_with_target(member)
                                                          ? observed->note
                                                          : "it has not read its new spec yet"};
    if (degraded(member) && appset_changes(member)) {
        bool retries = plan->release.retried && appset_under_way(&plan->release) &&
                       observed->operation.tag != plan->release_tag &&
                       !not_before(observed->operation.started_ms, plan->release.started_ms);
        return retries ? due() : failed(member);
    }
    return by_health(member, !in_sync_with_target(member));
}

/* A stored Healthy says nothing of the time when no controller was looking. */
static appset_verdict confirmed(const appset_plan *plan, const appset_member *member,
                                appset_verdict verdict)
{
    int64_t since_ms = plan->pass->watching_since_ms;
    if (verdict.state != APPSET_STATE_HEALTHY || !appset_under_way(&plan->release) || !since_ms ||
        not_before(member->app->observed->reconciled_ms, since_ms))
        return verdict;
    return (appset_verdict){APPSET_STATE_HEALTHY, "checking that it is still Healthy",
                            .unconfirmed = true};
}

static appset_verdict judge_forwards(const appset_plan *plan, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    bool stages_specs = plan->strategy.staging == APPSET_STAGES_SPECS;
    if (!member->app->live || (stages_specs && observed->spec != member->target->spec))
        return due();
    if (observed->operation.busy)
        return syncing(member);
    return confirmed(plan, member,
                     stages_specs ? judge_spec(plan, member) : judge_sync(plan, member));
}

/* ---- Backwards. */

/* Whether anything may have reached it since the target finished. */
static bool is_touched(const appset_plan *plan, const appset_member *member)
{
    const appset_operation *operation = &member->app->observed->operation;
    return operation->tag == plan->release_tag ||
           not_before(operation->started_ms, plan->release.rollback.target.finished_ms);
}

/* An Application that was made again may have kept its resources, and so the failed release. */
static bool was_made_again(const appset_plan *plan, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    return plan->strategy.staging == APPSET_STAGES_SYNCS && !observed->operation.started_ms &&
           not_before(observed->created_ms, plan->release.started_ms);
}

static appset_verdict judge_backwards(const appset_plan *plan, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    const appset_operation *operation = &observed->operation;
    bool stages_specs = plan->strategy.staging == APPSET_STAGES_SPECS;
    if (operation->busy)
        return syncing(member);
    /* The rollback's write and a pending one name the same version, so only one can succeed. */
    if (appset_is_lost(plan, member) || was_made_again(plan, member) ||
        appset_delivery_is_pending(plan, member))
        return due();

    bool spec_is_back = !stages_specs || observed->spec == member->target->spec;
    bool synced = spec_is_back && appset_content_is(observed->synced, member->target->content);
    if (synced_by_hand(member, plan->release.rollback.started_ms))
        return not_awaited(synced ? by_health(member, false)
                                  : waiting("a person has synced it to something else"));
    if (!spec_is_back)
        return due();
    /* An untouched Application lacks the target if it was left out when that was released. */
    if (!is_touched(plan, member))
        return synced || stages_specs || in_sync_with_target(member)
                   ? not_awaited(by_health(member, false))
                   : due();

    bool sent = operation->tag == plan->rollback_tag;
    if (synced && (sent || (operation->tag != plan->release_tag && !appset_moves(member))))
        return by_health(member, false);
    if (sent && !(operation->failed &&
                  sl_wait_until(plan->pass, operation->finished_ms + ROLLBACK_RETRY_MS)))
        return (appset_verdict){APPSET_STATE_PROGRESSING, observed->note};
    return due();
}

/* ---- All of them. */

static appset_verdict judge(const appset_plan *plan, const appset_member *member)
{
    const appset_app *app = member->app;
    bool backwards = appset_reversed(&plan->release);
    if (app->left_out)
        return (appset_verdict){.why = "left out by its annotation " APPSET_LEAVE_OUT,
                                .exempt = true};
    if (member->wave == APPSET_NO_WAVE)
        return (appset_verdict){.why = member->released ? "no wave selects it"
                                                        : "it is not in this release",
                                .exempt = true};
    if (backwards && !member->target)
        return (appset_verdict){.why = APPSET_NO_EARLIER_RELEASE, .exempt = true};
    /* A deletion may never end, and must not block the way back. */
    if (app->observed->deleting)
        return (appset_verdict){.why = "it is being deleted", .exempt = backwards};
    if (appset_app_error(app))
        return waiting(appset_app_error(app));
    return backwards ? judge_backwards(plan, member) : judge_forwards(plan, member);
}

void appset_judge(appset_plan *plan)
{
    appset_release *release = &plan->release;
    const char *fallback_id = appset_fallback(release)->id;
    plan->fallback = sl_equal(fallback_id, plan->selected->release.stable.id)
                         ? plan->selected->stable
                         : appset_snapshot_find(plan->pass, fallback_id);
    plan->release_tag = appset_tag_hash(appset_tag(plan, false));
    plan->rollback_tag = appset_tag_hash(appset_tag(plan, true));

    SL_EACH (record, release->waves)
        record->applications = record->healthy = 0;
    SL_EACH (member, plan->members) {
        member->fallback = appset_entry_of(plan->fallback, member->app->name);
        member->target = appset_reversed(release) ? member->fallback : member->released;
        member->verdict = judge(plan, member);
        if (member->verdict.exempt)
            continue;
        release->waves.items[member->wave].applications++;
        release->waves.items[member->wave].healthy += member->verdict.state == APPSET_STATE_HEALTHY;
    }
}

bool appset_is_awaited(const appset_member *member)
{
    const appset_verdict *verdict = &member->verdict;
    return !verdict->exempt && !verdict->not_awaited &&
           (verdict->state != APPSET_STATE_HEALTHY || verdict->unconfirmed);
}

bool appset_all_are_left_out(const appset_plan *plan)
{
    bool any = false;
    SL_EACH (member, plan->members) {
        if (!member->verdict.exempt)
            return false;
        any |= member->app->left_out && member->wave != APPSET_NO_WAVE;
    }
    return any;
}

bool appset_wave_is_healthy(const appset_plan *plan, size_t wave)
{
    SL_EACH (member, plan->waves[wave])
        if (appset_is_awaited(*member))
            return false;
    return true;
}

size_t appset_first_unhealthy_wave(const appset_plan *plan)
{
    size_t wave = 0;
    while (wave < plan->release.waves.count && appset_wave_is_healthy(plan, wave))
        wave++;
    return wave;
}
