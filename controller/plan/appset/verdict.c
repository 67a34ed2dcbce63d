/* Where one Application stands, against the release or, in a rollback, against the stable one. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/run.h"

#define ROLLBACK_RETRY_MS SL_MINUTE

const char *appset_tag(const appset_run *run, bool rollback)
{
    return sl_text(run->pass, "%s/%" PRId64 "%s", run->release.current.id, run->release.attempt,
                   rollback ? "/rollback" : "");
}

bool appset_changes(const appset_member *member)
{
    return !member->stable || member->stable->place != member->released->place ||
           !appset_content_is(member->stable->content, member->released->content);
}

/* RollingSync makes it again at once, and it then stands there empty. */
bool appset_is_lost(const appset_run *run, const appset_member *member)
{
    const appset_sighting *seen = member->seen;
    bool empty = run->strategy.staging == APPSET_STAGES_SYNCS && !seen->operation.started_ms &&
                 seen->health == APPSET_HEALTH_OTHER;
    return member->stable && (!member->live || empty);
}

/* Argo CD drops the milliseconds of its times, so they can seem earlier than they were. */
static bool not_before(int64_t their_ms, int64_t our_ms)
{
    bool truncated = their_ms % SL_SECOND == 0;
    return their_ms && our_ms && their_ms >= (truncated ? our_ms - our_ms % SL_SECOND : our_ms);
}

/* Whether a person has synced it since then, which the set does not undo. */
static bool synced_by_hand(const appset_member *member, int64_t since_ms)
{
    const appset_operation *operation = &member->seen->operation;
    return operation->manual && operation->whole && not_before(operation->started_ms, since_ms);
}

static bool compared_with_target(const appset_member *member)
{
    return member->seen->place == member->target->place &&
           appset_content_is(member->seen->compared, member->target->content);
}

/* Whether its health is that of what it synced last, and not of what ran before. */
static bool health_counts(const appset_member *member)
{
    const appset_sighting *seen = member->seen;
    return seen->compared.sources &&
           (seen->health_postdates_sync || (seen->in_sync && compared_with_target(member)));
}

static appset_verdict waiting(const char *why)
{
    return (appset_verdict){APPSET_STATE_WAITING, why};
}

static appset_verdict due(void)
{
    return (appset_verdict){APPSET_STATE_WAITING, .due = true};
}

static appset_verdict busy(const appset_member *member)
{
    const appset_operation *operation = &member->seen->operation;
    bool serves = !operation->content.sources ||
                  appset_content_is(operation->content, member->target->content);
    appset_verdict verdict = {APPSET_STATE_WAITING, member->seen->note, .in_flight = true};
    if (serves)
        verdict.state = operation->started_ms ? APPSET_STATE_PROGRESSING : APPSET_STATE_PENDING;
    verdict.obstructed = !serves && !operation->manual && operation->running;
    return verdict;
}

/* For one that has its target. */
static appset_verdict by_health(const appset_member *member, bool sync_status_objects)
{
    const appset_sighting *seen = member->seen;
    if (!health_counts(member))
        return (appset_verdict){APPSET_STATE_PROGRESSING, "synced; its health is not known yet",
                                .needs_fresh_health = !seen->health_postdates_sync};
    if (seen->health != APPSET_HEALTHY || sync_status_objects)
        return (appset_verdict){APPSET_STATE_PROGRESSING, seen->note};
    return (appset_verdict){APPSET_STATE_HEALTHY};
}

static bool failed_on_target(const appset_member *member)
{
    const appset_operation *operation = &member->seen->operation;
    return operation->failed && operation->whole &&
           appset_content_is(operation->content, member->target->content);
}

static appset_verdict failed(const appset_member *member)
{
    return (appset_verdict){APPSET_STATE_PROGRESSING, member->seen->note, .failed = true};
}

static bool degraded(const appset_member *member)
{
    return member->seen->health == APPSET_DEGRADED && health_counts(member);
}

/* A sync's result does not say where it went, so a move takes one of this attempt's own. */
static bool synced_target(const appset_run *run, const appset_member *member)
{
    const appset_sighting *seen = member->seen;
    bool moves = member->stable && member->stable->place != member->target->place;
    return appset_content_is(seen->synced, member->target->content) &&
           seen->place == member->target->place &&
           (!moves || seen->operation.tag == run->release_tag);
}

/* RollingSync. Each attempt sends an Application at most one operation. */
static appset_verdict judge_sync(const appset_run *run, const appset_member *member, bool by_hand)
{
    const appset_sighting *seen = member->seen;
    bool under_way = appset_under_way(&run->release), changes = appset_changes(member);
    bool sent = seen->operation.tag == run->release_tag;
    bool taken_over = synced_by_hand(member, run->release.waves.items[member->wave].started_ms);
    bool compared = compared_with_target(member);

    /* Being Synced is not enough for what is new: its hooks have not run. */
    bool has_it = synced_target(run, member) ||
                  (compared && seen->in_sync && !failed_on_target(member) && (!changes || by_hand));
    bool differs = compared && seen->out_of_sync;
    bool ailing = health_counts(member) && (differs || seen->health == APPSET_DEGRADED ||
                                            seen->health == APPSET_HEALTH_OTHER);
    if (!sent && !taken_over && (!has_it || (under_way && changes && ailing && !by_hand)))
        return due();
    if (seen->operation.failed && (sent || failed_on_target(member)))
        return failed(member);
    if (!has_it)
        return waiting("a person has synced it to something else; sync it to this release");
    if (degraded(member) && (changes || sent))
        return failed(member);

    appset_verdict verdict = by_health(member, differs);
    if (differs && verdict.why == seen->note && seen->health == APPSET_HEALTHY && sent)
        verdict.why = sl_text(run->pass, "synced once, and still %s", seen->note);
    verdict.in_flight = verdict.state != APPSET_STATE_HEALTHY &&
                        (under_way ? changes || sent : seen->health == APPSET_MOVING);
    return verdict;
}

/* RollingUpdate. The Application syncs itself, but never tries again what has failed. */
static appset_verdict judge_spec(const appset_run *run, const appset_member *member)
{
    const appset_sighting *seen = member->seen;
    if (failed_on_target(member)) {
        bool this_attempt = seen->operation.tag == run->release_tag ||
                            not_before(seen->operation.finished_ms, run->release.started_ms);
        return this_attempt ? failed(member) : due();
    }
    bool in_sync = compared_with_target(member) && seen->in_sync;
    bool has_it = in_sync || synced_target(run, member);
    if (has_it && degraded(member) && appset_changes(member))
        return failed(member);

    appset_verdict verdict =
        has_it ? by_health(member, !in_sync) : (appset_verdict){APPSET_STATE_PENDING, seen->note};
    if (!has_it && !compared_with_target(member))
        verdict.why = "it has not looked at its new spec yet";
    verdict.in_flight = verdict.state != APPSET_STATE_HEALTHY && appset_under_way(&run->release) &&
                        appset_changes(member);
    return verdict;
}

static appset_verdict judge_forwards(const appset_run *run, const appset_member *member)
{
    const appset_sighting *seen = member->seen;
    bool stages_specs = run->strategy.staging == APPSET_STAGES_SPECS;
    if (!member->live)
        return due();
    if (stages_specs && seen->spec != member->target->spec) {
        appset_verdict verdict = due();
        verdict.in_flight = seen->operation.busy;
        return verdict;
    }
    if (seen->operation.busy)
        return busy(member);
    if (stages_specs)
        return judge_spec(run, member);
    return judge_sync(run, member, appset_wave_cap(&run->strategy, member->wave, 1) == 0);
}

static appset_verdict judge_backwards(const appset_run *run, const appset_member *member)
{
    const appset_sighting *seen = member->seen;
    const appset_operation *operation = &seen->operation;
    if (operation->busy)
        return busy(member);
    /* One that was made again may have kept its resources, and with them the failed release. */
    bool made_again = !operation->started_ms && run->strategy.staging == APPSET_STAGES_SYNCS &&
                      not_before(seen->created_ms, run->release.started_ms);
    if (made_again || appset_is_lost(run, member))
        return due();
    bool spec_is_back =
        run->strategy.staging == APPSET_STAGES_SYNCS || seen->spec == member->target->spec;
    bool touched = !spec_is_back || operation->tag == run->release_tag ||
                   not_before(operation->started_ms, run->release.stable.finished_ms);
    if (!touched || synced_by_hand(member, run->release.failed_ms))
        return (appset_verdict){APPSET_STATE_HEALTHY};

    if (spec_is_back && operation->tag != run->release_tag &&
        appset_content_is(seen->synced, member->target->content)) {
        appset_verdict verdict = by_health(member, false);
        verdict.in_flight = verdict.state != APPSET_STATE_HEALTHY;
        return verdict;
    }
    if (operation->tag == run->rollback_tag && spec_is_back &&
        !(operation->failed && sl_reached(run->pass, operation->finished_ms + ROLLBACK_RETRY_MS)))
        return (appset_verdict){APPSET_STATE_PROGRESSING, seen->note, .in_flight = true};
    return due();
}

/* What it began keeps running, so it keeps its slot while the release waits for it to go. At
 * other times it has none, since a deletion may never end. */
static appset_verdict being_deleted(const appset_run *run, const appset_sighting *seen)
{
    bool at_work = seen->operation.busy || seen->health == APPSET_MOVING ||
                   (seen->operation.started_ms && !seen->health_postdates_sync);
    return (appset_verdict){APPSET_STATE_WAITING, "it is being deleted",
                            .in_flight = at_work && appset_under_way(&run->release),
                            .exempt = appset_reversed(&run->release)};
}

static appset_verdict judge(const appset_run *run, const appset_member *member)
{
    bool backwards = appset_reversed(&run->release);
    if (member->left_out)
        return waiting("left out by its annotation " APPSET_LEAVE_OUT);
    if (member->wave == APPSET_NO_WAVE)
        return waiting(member->released ? "it is in no step" : "it is not in this release");
    if (backwards && !member->target)
        return (appset_verdict){APPSET_STATE_WAITING, "it has no earlier release", .exempt = true};
    if (member->seen->deleting)
        return being_deleted(run, member->seen);
    if (member->wish && member->wish->fault[0])
        return waiting(member->wish->fault);
    return backwards ? judge_backwards(run, member) : judge_forwards(run, member);
}

void appset_judge(appset_run *run)
{
    run->release_tag = appset_tag_hash(appset_tag(run, false));
    run->rollback_tag = appset_tag_hash(appset_tag(run, true));
    SL_EACH (each, run->members) {
        appset_member *member = *each;
        member->target = appset_reversed(&run->release) ? member->stable : member->released;
        member->verdict = judge(run, member);
        member->verdict.exempt |= member->left_out;
    }
}
