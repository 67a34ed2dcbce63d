#include "plan/appset/release/slots.h"

#include <stdlib.h>

#include "base/clock.h"
#include "domain/window.h"
#include "plan/appset/release/app_state.h"

#define MAX_SLOTS 1000 /* in a set, so that they fit in its status */
/* An API server gives up on a request after a minute. */
#define WRITE_TIMEOUT_MS SL_MINUTE
#define FIRST_REPAIR_DELAY_MS SL_SECOND
#define LONGEST_REPAIR_DELAY_MS (5 * SL_MINUTE)

static size_t cap_of(const appset_plan *plan, size_t wave)
{
    size_t cap = appset_wave_cap(&plan->strategy, wave, plan->waves[wave].count);
    /* A wave that a person syncs is rolled back one Application at a time. */
    return appset_reversed(&plan->release) ? SL_MAX(cap, 1) : cap;
}

static bool has_slots(const appset_plan *plan, size_t wave)
{
    return wave != APPSET_NO_WAVE && cap_of(plan, wave) < plan->waves[wave].count;
}

static uint64_t version_of(const appset_member *member)
{
    return member->app->live ? member->app->live->version : 0;
}

static appset_member *holder_of(const appset_plan *plan, const appset_slot *slot)
{
    const appset_app *app = appset_find_app(&plan->in->apps, slot->application);
    return app ? &plan->members.items[app - plan->in->apps.items] : NULL;
}

/* Whether the Application is Healthy on the last thing that it was given, whatever that was. */
static bool is_at_rest(const appset_plan *plan, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    bool has_synced_spec = plan->strategy.staging != APPSET_STAGES_SPECS ||
                           (observed->compared.sources && observed->in_sync);
    return !observed->operation.busy && !observed->operation.failed && has_synced_spec &&
           observed->health == APPSET_HEALTHY && observed->health_postdates_sync;
}

/* ---- Loading. */

static int newest_first(const void *a, const void *b)
{
    int64_t a_ms = ((const appset_slot *)a)->since_ms, b_ms = ((const appset_slot *)b)->since_ms;
    return (a_ms < b_ms) - (a_ms > b_ms);
}

/* An Application that is listed as Pending may have a write on its way. Of the others that are not
 * at rest, as many can be after an outage, the last ones synced are the ones in flight. */
static void seed_wave(appset_plan *plan, size_t wave)
{
    sl_pass *pass = plan->pass;
    appset_slots found = {0};
    SL_EACH (each, plan->waves[wave]) {
        const appset_app *app = (*each)->app;
        const appset_operation *last = &app->observed->operation;
        bool ours = (last->busy || last->started_ms) && !last->manual && !last->heals;
        if (app->listed.state == APPSET_STATE_PENDING)
            *SL_PUSH(pass->arena, found) =
                (appset_slot){app->name, APPSET_SLOT_SYNC, pass->now_ms,
                              .write_pending = !last->busy, .version = version_of(*each)};
        else if (ours && !is_at_rest(plan, *each))
            *SL_PUSH(pass->arena, found) = (appset_slot){
                app->name, APPSET_SLOT_SYNC, last->started_ms ? last->started_ms : pass->now_ms};
    }
    if (found.count > 1)
        qsort(found.items, found.count, sizeof *found.items, newest_first);
    for (size_t i = 0; i < found.count && i < cap_of(plan, wave); i++)
        *SL_PUSH(pass->arena, plan->release.slots) = found.items[i];
}

/* Keeps the slots that `keeps` accepts, and points their holders at them. */
static void filter_slots(appset_plan *plan, bool (*keeps)(const appset_plan *, const appset_slot *))
{
    appset_slots kept = {0};
    SL_EACH (member, plan->members)
        member->slot = 0;
    SL_EACH (slot, plan->release.slots) {
        appset_member *holder = holder_of(plan, slot);
        if (kept.count == MAX_SLOTS || (holder && holder->slot) || !keeps(plan, slot))
            continue;
        *SL_PUSH(plan->pass->arena, kept) = *slot;
        if (holder)
            holder->slot = kept.count;
    }
    for (size_t wave = 0; wave < plan->strategy.waves.count; wave++)
        kept.stored |= has_slots(plan, wave);
    kept.stored |= kept.count > 0;
    plan->release.slots = kept;
}

static bool has_holder(const appset_plan *plan, const appset_slot *slot)
{
    const appset_member *holder = holder_of(plan, slot);
    /* While the generators fail, an Application that is being created is not a member. */
    if (!holder)
        return !plan->in->apps.generated && slot->write_pending && slot->version == 0;
    return (holder->app->live || slot->write_pending) && !holder->app->left_out;
}

void appset_load_slots(appset_plan *plan)
{
    for (size_t wave = 0; !plan->release.slots.stored && wave < plan->strategy.waves.count; wave++)
        if (has_slots(plan, wave))
            seed_wave(plan, wave);
    SL_EACH (slot, plan->release.slots) {
        const appset_member *holder = holder_of(plan, slot);
        if (holder && version_of(holder) != slot->version)
            slot->write_pending = false;
    }
    filter_slots(plan, has_holder);
}

/* ---- Freeing. */

/* A pending write that is sent again keeps its slot for as long as that takes. */
static bool may_yet_arrive(const appset_plan *plan, const appset_member *holder,
                           const appset_slot *slot)
{
    const appset_release *release = &plan->release;
    bool is_open =
        appset_reversed(release) || (!appset_has_stopped(release) && holder->wave <= release->wave);
    if (!slot->write_pending)
        return false;
    return (holder->verdict.due && is_open) ||
           !sl_wait_until(plan->pass, slot->since_ms + WRITE_TIMEOUT_MS);
}

static bool is_still_needed(const appset_plan *plan, const appset_slot *slot)
{
    const appset_member *holder = holder_of(plan, slot);
    if (!holder)
        return true;
    if (!has_slots(plan, holder->wave) || holder->verdict.exempt)
        return false;
    if (may_yet_arrive(plan, holder, slot))
        return true;
    /* A deletion may never end, so it keeps a slot only while the release waits for it anyway. */
    if (!holder->app->live ||
        (holder->app->observed->deleting && !appset_under_way(&plan->release)))
        return false;
    return holder->verdict.state != APPSET_STATE_HEALTHY && !holder->verdict.not_awaited &&
           !is_at_rest(plan, holder);
}

void appset_free_slots(appset_plan *plan)
{
    filter_slots(plan, is_still_needed);
}

/* ---- Taking. */

/* The room in one wave. */
typedef struct room {
    size_t cap, used;
    size_t new_slots; /* taken in this pass */
} room;

static void take_slot(appset_plan *plan, appset_member *member, appset_slot_reason reason)
{
    if (!has_slots(plan, member->wave))
        return;
    appset_slots *slots = &plan->release.slots;
    if (!member->slot) {
        *SL_PUSH(plan->pass->arena, *slots) = (appset_slot){0};
        member->slot = slots->count;
    }
    appset_slot *slot = &slots->items[member->slot - 1];
    if (slot->write_pending && slot->reason == reason)
        return;
    *slot = (appset_slot){member->app->name, reason, plan->pass->now_ms, .write_pending = true,
                          .version = version_of(member)};
    plan->took_slot = true;
}

/* No more slots are taken in a pass than it can write to their holders. */
static bool has_free_slot(const appset_plan *plan, size_t wave, const room *space)
{
    return space->used < space->cap &&
           (!has_slots(plan, wave) ||
            (space->new_slots < APPSET_WRITE_BUDGET && plan->release.slots.count < MAX_SLOTS));
}

/* Whether an Application that holds no slot counts against maxUpdate all the same: someone else
 * syncs it, or it has what the release brings and is not Healthy. */
static bool is_busy(const appset_plan *plan, const appset_member *member)
{
    const appset_verdict *verdict = &member->verdict;
    const appset_observed *observed = member->app->observed;
    if (verdict->exempt || observed->deleting)
        return false;
    if (observed->operation.busy)
        return true;
    bool has_target = verdict->state != APPSET_STATE_WAITING && !verdict->failed;
    return has_target && appset_is_awaited(member) && appset_moving(&plan->release) &&
           appset_changes(member);
}

/* Why a sync window keeps the Application from being synced now, or NULL. */
static const char *window_denial(const appset_plan *plan, const appset_member *member)
{
    if (!plan->in->has_windows)
        return NULL;
    sl_pass *pass = plan->pass;
    json_t *application = sl_pack(pass, "{s:{s:s, s:s}, s:O}", "metadata", "name",
                                  member->app->name, "namespace", pass->self->ref.namespace, "spec",
                                  appset_entry_spec(pass->arena, member->target, NULL));
    return sl_windows_deny(pass, application,
                           (sl_sync_request){.manual = plan->release.rollback.requested});
}

/* ---- Deliveries. */

static void deliver(appset_plan *plan, appset_member *member)
{
    member->verdict.why = window_denial(plan, member);
    if (member->verdict.why)
        return;
    member->action = APPSET_DELIVER;
    member->verdict.state = APPSET_STATE_PENDING;
    member->verdict.why = "sync starting";
    take_slot(plan, member,
              appset_reversed(&plan->release) ? APPSET_SLOT_ROLLBACK : APPSET_SLOT_SYNC);
}

/* Holders that are due go on in their own slots. There can be more of them than the cap, as after
 * maxUpdate was lowered, and the oldest then go first. */
static void deliver_to_holders(appset_plan *plan, size_t wave, size_t cap)
{
    size_t at_work = 0;
    SL_EACH (member, plan->waves[wave])
        at_work += (*member)->slot && !(*member)->verdict.due;
    SL_EACH (slot, plan->release.slots) {
        appset_member *holder = holder_of(plan, slot);
        if (holder && holder->wave == wave && holder->verdict.due && at_work++ < cap)
            deliver(plan, holder);
    }
}

/* An Application that is changing anyway gets a slot before one at rest is disturbed. */
static void deliver_to_others(appset_plan *plan, size_t wave, bool changing, room *space)
{
    SL_EACH (each, plan->waves[wave]) {
        appset_member *member = *each;
        const appset_observed *observed = member->app->observed;
        if (!member->verdict.due || member->slot || !has_free_slot(plan, wave, space) ||
            changing != (observed->operation.busy || observed->health == APPSET_MOVING))
            continue;
        deliver(plan, member);
        space->new_slots += member->action == APPSET_DELIVER;
        space->used += member->action == APPSET_DELIVER || observed->operation.busy;
    }
}

static void deliver_to_wave(appset_plan *plan, size_t wave)
{
    room space = {cap_of(plan, wave)};
    SL_EACH (each, plan->waves[wave]) {
        appset_member *member = *each;
        if (member->verdict.obstructed)
            member->action = APPSET_TERMINATE;
        if (member->verdict.due)
            member->verdict.why = space.cap ? "waiting for a slot of maxUpdate"
                                            : "maxUpdate is 0, so it waits for a person to sync it";
        /* One that is due while it heals itself may be stuck on what the release mends. It takes up
         * no room until it gets a slot, or two of them would block each other. */
        space.used += member->slot || (is_busy(plan, member) && !member->verdict.due);
    }
    deliver_to_holders(plan, wave, space.cap);
    deliver_to_others(plan, wave, true, &space);
    deliver_to_others(plan, wave, false, &space);
}

/* ---- Repairs. RollingSync turns automated sync off, so selfHeal falls to the set. */

/* Resources that outlived their Application must wait for their wave of a rollback. */
static bool needs_restoring(const appset_plan *plan, const appset_member *member)
{
    return appset_is_lost(plan, member) &&
           (plan->release.phase != APPSET_PHASE_ROLLING_BACK ||
            member->app->observed->footprint == APPSET_RUNS_NOTHING);
}

static bool needs_repair(const appset_plan *plan, const appset_member *member)
{
    const appset_app *app = member->app;
    const appset_observed *observed = app->observed;
    const appset_operation *last = &observed->operation;
    if (!app->desired || !app->desired->heals || appset_app_error(app) || app->left_out ||
        member->action != APPSET_DO_NOTHING || !member->target || !app->live ||
        observed->deleting || last->busy || appset_delivery_is_pending(plan, member))
        return false;
    /* A repair goes to the destination in the spec, which may belong to a release that waits. */
    if (last->tag != plan->release_tag &&
        (!member->fallback || member->fallback->destination_hash != observed->destination_hash))
        return false;
    bool drifted = last->failed ? last->repairs > 0 : observed->drifted && observed->synced.sources;
    if (!drifted && !needs_restoring(plan, member))
        return false;
    return sl_wait_until(plan->pass,
                         last->finished_ms + sl_backoff_ms(last->repairs + 1, FIRST_REPAIR_DELAY_MS,
                                                           LONGEST_REPAIR_DELAY_MS));
}

static void repair_wave(appset_plan *plan, size_t wave)
{
    room space = {cap_of(plan, wave)};
    /* Drift can make an Application look busy. It takes up no room until it gets a slot, or two of
     * them would block each other. */
    SL_EACH (each, plan->waves[wave])
        space.used += (*each)->slot || (*each)->action == APPSET_DELIVER ||
                      (is_busy(plan, *each) && !needs_repair(plan, *each));
    SL_EACH (each, plan->waves[wave]) {
        appset_member *member = *each;
        if (space.cap == 0 || !needs_repair(plan, member))
            continue;
        if (!member->slot && !has_free_slot(plan, wave, &space)) {
            member->verdict.why = "it has drifted, and its repair waits for a slot of maxUpdate";
            continue;
        }
        if (window_denial(plan, member))
            continue;
        member->action = APPSET_REPAIR;
        space.used += !member->slot;
        space.new_slots++;
        take_slot(plan, member, APPSET_SLOT_REPAIR);
    }
}

void appset_fill_slots(appset_plan *plan, size_t wave, bool may_deliver)
{
    if (may_deliver)
        deliver_to_wave(plan, wave);
    SL_EACH (member, plan->waves[wave])
        if ((*member)->verdict.due && appset_delivery_is_pending(plan, *member))
            (*member)->verdict.state = APPSET_STATE_PENDING;
    if (plan->strategy.staging == APPSET_STAGES_SYNCS && !plan->selected->just_begun)
        repair_wave(plan, wave);
}
