/* maxUpdate: which of a wave's Applications get something in this pass. */
#include "base/clock.h"
#include "base/text.h"
#include "domain/window.h"
#include "plan/appset/run.h"

#define FIRST_REPAIR_DELAY_MS SL_SECOND
#define LONGEST_REPAIR_DELAY_MS (5 * SL_MINUTE)

/* The order in which those that are due are served. */
typedef enum rank {
    PROMISED,
    SYNCING,
    LAST_DISTURBED,
    DISTURBED,
    HEALING,
    WELL
} rank;

typedef struct slots {
    size_t cap, taken;
} slots;

static const char *window_blocked_reason(const appset_run *run, appset_app *member)
{
    if (!run->has_windows)
        return NULL;
    sl_pass *pass = run->pass;
    json_t *application = sl_pack(pass, "{s:{s:s, s:s}, s:O}", "metadata", "name", member->name,
                                  "namespace", pass->self->ref.namespace, "spec",
                                  appset_entry_spec(pass->arena, member->target, NULL));
    return sl_windows_deny(pass, application, (sl_sync_request){0});
}

/* A slot is on record before its write is sent, and the write's fate may be unknown. */
static bool was_promised_a_slot(const appset_app *member)
{
    return sl_equal(sl_json_str(member->before, "status"), "Pending");
}

/* One that an earlier release has left unwell is served before one that is well is disturbed. */
static bool is_disturbed(const appset_app *member)
{
    const appset_observed *observed = member->observed;
    return observed->operation.started_ms &&
           (observed->operation.failed || !observed->health_postdates_sync ||
            observed->health == APPSET_MOVING || observed->health == APPSET_DEGRADED);
}

static rank rank_of(const appset_app *member, const appset_app *last)
{
    if (was_promised_a_slot(member))
        return PROMISED;
    if (member->verdict.in_flight)
        return member->observed->operation.heals ? HEALING : SYNCING;
    if (!is_disturbed(member))
        return WELL;
    return member == last ? LAST_DISTURBED : DISTURBED;
}

static void offer_slot(appset_run *run, appset_app *member, rank its, slots *room)
{
    appset_verdict *verdict = &member->verdict;
    if (room->cap == 0) {
        verdict->why = "maxUpdate is 0, so a person syncs it";
        return;
    }
    if (room->taken >= room->cap) {
        verdict->why = "waiting for a slot of maxUpdate";
        return;
    }
    verdict->why = window_blocked_reason(run, member);
    if (!verdict->why || its != WELL)
        room->taken++;
    if (verdict->why)
        return;
    member->action = APPSET_DELIVER;
    verdict->state = APPSET_STATE_PENDING;
    verdict->why = "its turn has come";
}

/* Of several that look unwell, as after an outage, the last one synced is the one still in flight.
 */
static const appset_app *last_disturbed(appset_apps members)
{
    const appset_app *last = NULL;
    SL_EACH (each, members) {
        const appset_app *member = *each;
        if (member->verdict.due && rank_of(member, NULL) == DISTURBED &&
            (!last ||
             member->observed->operation.started_ms > last->observed->operation.started_ms))
            last = member;
    }
    return last;
}

static void deliver(appset_run *run, appset_apps members, slots *room)
{
    SL_EACH (member, members)
        if ((*member)->verdict.obstructed)
            (*member)->action = APPSET_TERMINATE;
    const appset_app *last = last_disturbed(members);
    for (rank turn = PROMISED; turn <= WELL; turn++)
        SL_EACH (member, members)
            if ((*member)->verdict.due && rank_of(*member, last) == turn)
                offer_slot(run, *member, turn, room);
}

/* RollingSync turns automated sync off, so selfHeal falls to the set. */
static bool needs_repair(const appset_run *run, const appset_app *member)
{
    const appset_observed *observed = member->observed;
    const appset_operation *last = &observed->operation;
    if (!member->desired || !member->desired->heals || member->desired->error[0] ||
        member->left_out || member->action != APPSET_DO_NOTHING || !member->target ||
        !member->live || observed->deleting || last->busy)
        return false;
    /* A repair goes to the destination in the spec, which may belong to a release that waits. */
    if (last->tag != run->release_tag &&
        (!member->stable || member->stable->destination_hash != observed->destination_hash))
        return false;
    bool drifted = last->failed ? last->repairs > 0 : observed->drifted && observed->synced.sources;
    if (!drifted && !appset_is_lost(run, member))
        return false;
    return sl_wait_until(run->pass,
                         last->finished_ms + sl_backoff_ms(last->repairs + 1, FIRST_REPAIR_DELAY_MS,
                                                           LONGEST_REPAIR_DELAY_MS));
}

/* In a wave that waits, the one that an earlier release has left at work, and so in its slot. */
static const appset_app *left_at_work(appset_apps members)
{
    const appset_app *last = last_disturbed(members);
    return last && last->observed->health == APPSET_MOVING ? last : NULL;
}

static void repair(appset_run *run, appset_apps members, const appset_app *holder, slots *room)
{
    room->taken += holder != NULL;
    SL_EACH (each, members) {
        appset_app *member = *each;
        bool has_slot = member->verdict.in_flight || member == holder;
        bool has_room = has_slot || room->taken < room->cap;
        if (room->cap == 0 || !has_room || !needs_repair(run, member) ||
            window_blocked_reason(run, member))
            continue;
        member->action = APPSET_REPAIR;
        room->taken += !has_slot;
    }
}

void appset_fill_slots(appset_run *run, size_t wave, bool may_deliver)
{
    appset_apps members = run->waves[wave];
    slots room = {appset_wave_cap(&run->strategy, wave, members.count)};
    if (appset_reversed(&run->release))
        room.cap = SL_MAX(room.cap, 1);
    /* One that is due has to ask, even if it is syncing: it may only be healing itself. */
    SL_EACH (member, members)
        room.taken += (*member)->verdict.in_flight && !(*member)->verdict.due;

    if (may_deliver)
        deliver(run, members, &room);
    else if (wave <= run->release.wave && appset_under_way(&run->release))
        SL_EACH (member, members)
            if ((*member)->verdict.due && was_promised_a_slot(*member))
                (*member)->verdict.state = APPSET_STATE_PENDING;
    if (run->strategy.staging == APPSET_STAGES_SYNCS && !run->just_begun)
        repair(run, members, may_deliver ? NULL : left_at_work(members), &room);
}
