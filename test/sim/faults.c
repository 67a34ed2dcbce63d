#include "faults.h"

#include <string.h>

#include "base/clock.h"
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
}

void sim_faults_end(world *w)
{
    memset(w->faults.per_mille, 0, sizeof w->faults.per_mille);
}

void sim_note(world *w, sim_fault fault)
{
    w->faults.counts[fault]++;
    if (fault <= SIM_PLUGINS_HANG)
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

int64_t sim_latency_ms(world *w)
{
    return 1 + sim_pick(w, sim_strikes(w, SIM_DELAYED) ? 3 * SL_SECOND : 20);
}
