/* Where one Application stands, against the release or, in a rollback, against the stable one. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/run.h"

#define ROLLBACK_RETRY_MS SL_MINUTE

const char *appset_tag(const appset_run *run, bool rollback)
{
    return sl_sprintf(run->pass, "%s/%" PRId64 "%s", run->release.current.id, run->release.attempt,
                      rollback ? "/rollback" : "");
}

bool appset_changes(const appset_app *member)
{
    return !member->stable ||
           member->stable->destination_hash != member->released->destination_hash ||
           !appset_content_is(member->stable->content, member->released->content);
}

/* RollingSync makes it again at once, and it then stands there empty. */
bool appset_is_lost(const appset_run *run, const appset_app *member)
{
    const appset_observed *observed = member->observed;
    bool empty = run->strategy.staging == APPSET_STAGES_SYNCS && !observed->operation.started_ms &&
                 observed->health == APPSET_HEALTH_OTHER;
    return member->stable && (!member->live || empty);
}

/* Argo CD drops the milliseconds of its times, so they can seem earlier than they were. */
static bool not_before(int64_t their_ms, int64_t our_ms)
{
    bool truncated = their_ms % SL_SECOND == 0;
    return their_ms && our_ms && their_ms >= (truncated ? our_ms - our_ms % SL_SECOND : our_ms);
}

/* Whether a person has synced it since then, which the set does not undo. */
static bool synced_by_hand(const appset_app *member, int64_t since_ms)
{
    const appset_operation *operation = &member->observed->operation;
    return operation->manual && operation->whole && not_before(operation->started_ms, since_ms);
}

static bool compared_with_target(const appset_app *member)
{
    return member->observed->destination_hash == member->target->destination_hash &&
           appset_content_is(member->observed->compared, member->target->content);
}

/* Whether its health is that of what it synced last, and not of what ran before. */
static bool health_counts(const appset_app *member)
{
    const appset_observed *observed = member->observed;
    return observed->compared.sources &&
           (observed->health_postdates_sync || (observed->in_sync && compared_with_target(member)));
}

static appset_verdict waiting(const char *why)
{
    return (appset_verdict){APPSET_STATE_WAITING, why};
}

static appset_verdict due(void)
{
    return (appset_verdict){APPSET_STATE_WAITING, .due = true};
}

static appset_verdict busy(const appset_app *member)
{
    const appset_operation *operation = &member->observed->operation;
    bool serves = !operation->content.sources ||
                  appset_content_is(operation->content, member->target->content);
    appset_verdict verdict = {APPSET_STATE_WAITING, member->observed->note, .in_flight = true};
    if (serves)
        verdict.state = operation->started_ms ? APPSET_STATE_PROGRESSING : APPSET_STATE_PENDING;
    verdict.obstructed = !serves && !operation->manual && operation->running;
    return verdict;
}

/* For one that has its target. */
static appset_verdict by_health(const appset_app *member, bool sync_status_objects)
{
    const appset_observed *observed = member->observed;
    if (!health_counts(member))
        return (appset_verdict){APPSET_STATE_PROGRESSING, "synced; its health is not known yet",
                                .needs_fresh_health = !observed->health_postdates_sync};
    if (observed->health != APPSET_HEALTHY || sync_status_objects)
        return (appset_verdict){APPSET_STATE_PROGRESSING, observed->note};
    return (appset_verdict){APPSET_STATE_HEALTHY};
}

static bool failed_on_target(const appset_app *member)
{
    const appset_operation *operation = &member->observed->operation;
    return operation->failed && operation->whole &&
           appset_content_is(operation->content, member->target->content);
}

static appset_verdict failed(const appset_app *member)
{
    return (appset_verdict){APPSET_STATE_PROGRESSING, member->observed->note, .failed = true};
}

static bool degraded(const appset_app *member)
{
    return member->observed->health == APPSET_DEGRADED && health_counts(member);
}

/* A sync's result does not say where it went, so a move takes one of this attempt's own. */
static bool synced_target(const appset_run *run, const appset_app *member)
{
    const appset_observed *observed = member->observed;
    bool moves =
        member->stable && member->stable->destination_hash != member->target->destination_hash;
    return appset_content_is(observed->synced, member->target->content) &&
           observed->destination_hash == member->target->destination_hash &&
           (!moves || observed->operation.tag == run->release_tag);
}

/* RollingSync. Each attempt sends an Application at most one operation. */
static appset_verdict judge_sync(const appset_run *run, const appset_app *member, bool by_hand)
{
    const appset_observed *observed = member->observed;
    bool under_way = appset_under_way(&run->release), changes = appset_changes(member);
    bool sent = observed->operation.tag == run->release_tag;
    bool taken_over = synced_by_hand(member, run->release.waves.items[member->wave].started_ms);
    bool compared = compared_with_target(member);

    /* Being Synced is not enough for what is new: its hooks have not run. */
    bool has_it =
        synced_target(run, member) ||
        (compared && observed->in_sync && !failed_on_target(member) && (!changes || by_hand));
    bool differs = compared && observed->out_of_sync;
    bool ailing = health_counts(member) && (differs || observed->health == APPSET_DEGRADED ||
                                            observed->health == APPSET_HEALTH_OTHER);
    if (!sent && !taken_over && (!has_it || (under_way && changes && ailing && !by_hand)))
        return due();
    if (observed->operation.failed && (sent || failed_on_target(member)))
        return failed(member);
    if (!has_it)
        return waiting("a person has synced it to something else; sync it to this release");
    if (degraded(member) && (changes || sent))
        return failed(member);

    appset_verdict verdict = by_health(member, differs);
    if (differs && verdict.why == observed->note && observed->health == APPSET_HEALTHY && sent)
        verdict.why = sl_sprintf(run->pass, "synced once, and still %s", observed->note);
    verdict.in_flight = verdict.state != APPSET_STATE_HEALTHY &&
                        (under_way ? changes || sent : observed->health == APPSET_MOVING);
    return verdict;
}

/* RollingUpdate. The Application syncs itself, but never tries again what has failed. */
static appset_verdict judge_spec(const appset_run *run, const appset_app *member)
{
    const appset_observed *observed = member->observed;
    if (failed_on_target(member)) {
        bool this_attempt = observed->operation.tag == run->release_tag ||
                            not_before(observed->operation.finished_ms, run->release.started_ms);
        return this_attempt ? failed(member) : due();
    }
    bool in_sync = compared_with_target(member) && observed->in_sync;
    bool has_it = in_sync || synced_target(run, member);
    if (has_it && degraded(member) && appset_changes(member))
        return failed(member);

    appset_verdict verdict = has_it ? by_health(member, !in_sync)
                                    : (appset_verdict){APPSET_STATE_PENDING, observed->note};
    if (!has_it && !compared_with_target(member))
        verdict.why = "it has not looked at its new spec yet";
    verdict.in_flight = verdict.state != APPSET_STATE_HEALTHY && appset_under_way(&run->release) &&
                        appset_changes(member);
    return verdict;
}

static appset_verdict judge_forwards(const appset_run *run, const appset_app *member)
{
    const appset_observed *observed = member->observed;
    bool stages_specs = run->strategy.staging == APPSET_STAGES_SPECS;
    if (!member->live)
        return due();
    if (stages_specs && observed->spec != member->target->spec) {
        appset_verdict verdict = due();
        verdict.in_flight = observed->operation.busy;
        return verdict;
    }
    if (observed->operation.busy)
        return busy(member);
    if (stages_specs)
        return judge_spec(run, member);
    return judge_sync(run, member, appset_wave_cap(&run->strategy, member->wave, 1) == 0);
}

static appset_verdict judge_backwards(const appset_run *run, const appset_app *member)
{
    const appset_observed *observed = member->observed;
    const appset_operation *operation = &observed->operation;
    if (operation->busy)
        return busy(member);
    /* One that was made again may have kept its resources, and with them the failed release. */
    bool made_again = !operation->started_ms && run->strategy.staging == APPSET_STAGES_SYNCS &&
                      not_before(observed->created_ms, run->release.started_ms);
    if (made_again || appset_is_lost(run, member))
        return due();
    bool spec_is_back =
        run->strategy.staging == APPSET_STAGES_SYNCS || observed->spec == member->target->spec;
    bool touched = !spec_is_back || operation->tag == run->release_tag ||
                   not_before(operation->started_ms, run->release.stable.finished_ms);
    if (!touched || synced_by_hand(member, run->release.failed_ms))
        return (appset_verdict){APPSET_STATE_HEALTHY};

    if (spec_is_back && operation->tag != run->release_tag &&
        appset_content_is(observed->synced, member->target->content)) {
        appset_verdict verdict = by_health(member, false);
        verdict.in_flight = verdict.state != APPSET_STATE_HEALTHY;
        return verdict;
    }
    if (operation->tag == run->rollback_tag && spec_is_back &&
        !(operation->failed &&
          sl_wait_until(run->pass, operation->finished_ms + ROLLBACK_RETRY_MS)))
        return (appset_verdict){APPSET_STATE_PROGRESSING, observed->note, .in_flight = true};
    return due();
}

/* What it began keeps running, so it keeps its slot while the release waits for it to go. At
 * other times it has none, since a deletion may never end. */
static appset_verdict being_deleted(const appset_run *run, const appset_observed *observed)
{
    bool at_work = observed->operation.busy || observed->health == APPSET_MOVING ||
                   (observed->operation.started_ms && !observed->health_postdates_sync);
    return (appset_verdict){APPSET_STATE_WAITING, "it is being deleted",
                            .in_flight = at_work && appset_under_way(&run->release),
                            .exempt = appset_reversed(&run->release)};
}

static appset_verdict judge(const appset_run *run, const appset_app *member)
{
    bool backwards = appset_reversed(&run->release);
    if (member->left_out)
        return waiting("left out by its annotation " APPSET_LEAVE_OUT);
    if (member->wave == APPSET_NO_WAVE)
        return waiting(member->released ? "it is in no step" : "it is not in this release");
    if (backwards && !member->target)
        return (appset_verdict){APPSET_STATE_WAITING, "it has no earlier release", .exempt = true};
    if (member->observed->deleting)
        return being_deleted(run, member->observed);
    if (member->desired && member->desired->error[0])
        return waiting(member->desired->error);
    return backwards ? judge_backwards(run, member) : judge_forwards(run, member);
}

void appset_judge(appset_run *run)
{
    run->release_tag = appset_tag_hash(appset_tag(run, false));
    run->rollback_tag = appset_tag_hash(appset_tag(run, true));
    SL_EACH (each, run->members) {
        appset_app *member = *each;
        member->target = appset_reversed(&run->release) ? member->stable : member->released;
        member->verdict = judge(run, member);
        member->verdict.exempt |= member->left_out;
    }
}
