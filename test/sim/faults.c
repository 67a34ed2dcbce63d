#include "faults.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "world.h"

const char *const sim_fault_names[SIM_FAULT_COUNT] = {
    [SIM_CRASH_BEFORE_WRITE] = "crash before a write",
    [SIM_CRASH_AFTER_WRITE] = "crash after a write",
    [SIM_CRASH_BEFORE_CALL] = "crash before a plugin call",
    [SIM_CRASH_AFTER_CALL] = "crash after a plugin call",
    [SIM_CONFLICT] = "409",
    [SIM_THROTTLED] = "429",
    [SIM_SERVER_ERROR] = "5xx",
    [SIM_DELAYED] = "message delayed",
    [SIM_REQUEST_LOST] = "request lost",
    [SIM_REPLY_LOST] = "reply lost",
    [SIM_WATCH_LAGS] = "watch lags",
    [SIM_WATCH_BREAKS] = "watch breaks",
    [SIM_WATCH_GOES_SILENT] = "watch goes silent",
    [SIM_EVENT_REPEATED] = "event repeated",
    [SIM_EVENTS_DROPPED] = "events dropped",
    [SIM_CALL_FAILS] = "plugin or job fails",
    [SIM_CALL_REPLY_LOST] = "plugin's or job's reply lost",
    [SIM_PLUGINS_HANG] = "all plugins hang",
    [SIM_RECREATED] = "object recreated",
    [SIM_EDIT] = "person edits",
    [SIM_ABORT] = "person aborts",
    [SIM_PROMOTE] = "person promotes",
    [SIM_ROLLBACK] = "person rolls back",
    [SIM_OUTAGE] = "controller down for long",
    [SIM_PODS_FAIL] = "ready pods fail",
    [SIM_LIST_FAILS] = "list of an unreadable kind",
    [SIM_WATCH_REFUSED] = "watch of an unreadable kind",
    [SIM_GET_FAILS] = "get or dry run of an unreadable kind",
    [SIM_LEASE_POLL_FAILS] = "poll of Argo's Lease fails",
    [SIM_DISCOVERY_FAILS] = "discovery fails",
    [SIM_JOB_FAILS_FOR_LONG] = "lookup in an unreadable source",
    [SIM_PAUSE_ENDS_IN_OUTAGE] = "pause ends in an outage",
    [SIM_BACKGROUND_MEASURED] = "background measurement",
    [SIM_METRIC_TURNS_BAD] = "metric has turned bad",
    [SIM_METRIC_TURNS_BAD_IN_OUTAGE] = "metric has turned bad in an outage",
    [SIM_SERVICE_SWITCHED] = "Service switched",
    [SIM_WORKLOAD_EDITED] = "workloadRef's template edited",
    [SIM_WORKLOAD_SCALED_DOWN] = "workloadRef scaled down",
    [SIM_ARGO_HOLDS_LEASE] = "Argo holds its Lease",
    [SIM_HOOK_SUCCEEDS] = "hook succeeds",
    [SIM_HOOK_FAILS] = "hook fails",
    [SIM_SEVERAL_SLOTS_FULL] = "maxUpdate above 1 is reached",
    [SIM_RELEASE_IN_MID_WAVE] = "newer release while the slots are full",
    [SIM_DRIFT_IN_MID_WAVE] = "drift while the slots are full",
    [SIM_LAST_WAVE_MANUAL] = "last wave has maxUpdate 0",
    [SIM_LAST_WAVE_BROKEN] = "last wave is broken",
    [SIM_RESOURCES_PRESERVED] = "set made again over its resources",
    [SIM_REFUSED_COMES_BACK] = "spec brings back what was rolled back",
    [SIM_STEP_CLEANED_UP] = "plugin step terminated or undone",
    [SIM_CLEANUP_GOES_ON] = "clean-up runs on, or errs",
    [SIM_CLEANUP_SENT_AGAIN] = "clean-up given up, and sent again",
    [SIM_DELETION_WAITS] = "deletion waits for a plugin",
    [SIM_TRAFFIC_SHIFTED] = "pods get more traffic by a router",
    [SIM_ACTIVE_SWITCHED] = "blue-green Service switched",
    [SIM_EXPERIMENT_FED] = "experiment gets traffic",
    [SIM_PODS_DRAINED] = "ReplicaSet shrinks while it has traffic",
    [SIM_ABORT_WITHOUT_ROUTER] = "abort while the router hangs",
};

void sim_faults_begin(world *w)
{
    /* The faults that stop everything for long are kept rare, or little else would happen. Calls
     * are few, so theirs are not. */
    static const int most[SIM_PLUGINS_HANG] = {
        [SIM_CRASH_BEFORE_WRITE] = 30, [SIM_CRASH_AFTER_WRITE] = 30, [SIM_CRASH_BEFORE_CALL] = 200,
        [SIM_CRASH_AFTER_CALL] = 200,  [SIM_CONFLICT] = 80,          [SIM_THROTTLED] = 40,
        [SIM_SERVER_ERROR] = 40,       [SIM_DELAYED] = 100,          [SIM_REQUEST_LOST] = 10,
        [SIM_REPLY_LOST] = 60,         [SIM_WATCH_LAGS] = 300,       [SIM_WATCH_BREAKS] = 40,
        [SIM_WATCH_GOES_SILENT] = 10,  [SIM_EVENT_REPEATED] = 200,   [SIM_EVENTS_DROPPED] = 60,
        [SIM_CALL_FAILS] = 200,        [SIM_CALL_REPLY_LOST] = 100,
    };
    for (size_t i = 0; i < SL_COUNT(most); i++)
        w->faults.per_mille[i] = sim_chance(w, 50) ? most[i] >> sim_pick(w, 3) : 0;
    w->faults.active = true;
}

void sim_faults_end(world *w)
{
    memset(w->faults.per_mille, 0, sizeof w->faults.per_mille);
    w->faults.active = false;
}

void sim_note(world *w, sim_fault fault)
{
    w->faults.counts[fault]++;
    if (fault <= SIM_PLUGINS_HANG || fault == SIM_OUTAGE || fault == SIM_PODS_FAIL)
        sim_trace(w, "FAULT: %s", sim_fault_names[fault]);
}

bool sim_strikes(world *w, sim_fault fault)
{
    sim_faults *faults = &w->faults;
    bool chosen = fault <= SIM_CRASH_AFTER_CALL && ++faults->crash_points == faults->crash_at;
    if (!chosen && sim_pick(w, 1000) >= faults->per_mille[fault])
        return false;
    sim_note(w, fault);
    return true;
}

void sim_make_unreadable(world *w)
{
    static const int codes[] = {-EIO, -EIO, -EAGAIN, -ETIMEDOUT, -EACCES};
    sim_faults *faults = &w->faults;
    const char *what = faults->read.items[sim_pick(w, (int64_t)faults->read.count)];
    if (sim_chance(w, 15))
        what = SIM_SINGLE_OBJECTS;
    int code = SIM_ANY(w, codes);
    faults->unreadable.what = what;
    /* To forbid Leases is how an operator tells Sluice not to look for Argo. */
    faults->unreadable.code = code == -EACCES && sl_equal(what, sl_kind_lease.plural) ? -EIO : code;
    faults->unreadable.until_ms = w->now_ms + (4 * SL_MINUTE >> sim_pick(w, 6));
    sim_trace(w, "FAULT: reads of %s fail for %s", what,
              sl_duration_format(faults->unreadable.until_ms - w->now_ms).text);
}

int sim_read_result(world *w, const char *what)
{
    sim_faults *faults = &w->faults;
    if (!sl_contains(faults->read, what))
        *SL_PUSH(&w->arena, faults->read) = sl_arena_strdup(&w->arena, what);
    return w->now_ms < faults->unreadable.until_ms && sl_equal(what, faults->unreadable.what)
               ? faults->unreadable.code
               : 0;
}

int64_t sim_latency_ms(world *w)
{
    return 1 + sim_pick(w, sim_strikes(w, SIM_DELAYED) ? 3 * SL_SECOND : 20);
}
