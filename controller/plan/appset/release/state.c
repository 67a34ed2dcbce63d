#include "plan/appset/release/state.h"

#include "base/text.h"

#define IN(phase) (1U << APPSET_PHASE_##phase)
#define UNDER_WAY (IN(PROGRESSING) | IN(PAUSED))

static const struct {
    unsigned from;
    appset_phase to;
} transitions[] = {
    [APPSET_EVENT_BEGIN] = {~IN(ROLLING_BACK), APPSET_PHASE_PROGRESSING},
    [APPSET_EVENT_RETRY] = {IN(HALTED) | IN(ROLLED_BACK), APPSET_PHASE_PROGRESSING},
    [APPSET_EVENT_PAUSE] = {UNDER_WAY, APPSET_PHASE_PAUSED},
    [APPSET_EVENT_RESUME] = {UNDER_WAY, APPSET_PHASE_PROGRESSING},
    [APPSET_EVENT_FINISH] = {UNDER_WAY, APPSET_PHASE_HEALTHY},
    [APPSET_EVENT_FAIL] = {UNDER_WAY, APPSET_PHASE_HALTED},
    [APPSET_EVENT_ROLL_BACK] = {~IN(NONE), APPSET_PHASE_ROLLING_BACK},
    [APPSET_EVENT_ROLLED_BACK] = {IN(ROLLING_BACK), APPSET_PHASE_ROLLED_BACK},
    [APPSET_EVENT_GIVE_UP] = {IN(ROLLING_BACK), APPSET_PHASE_HALTED},
    [APPSET_EVENT_END] = {~0U, APPSET_PHASE_NONE},
};

const appset_release_ref *appset_history_find(const appset_release *release, const char *id)
{
    SL_EACH (entry, release->history)
        if (sl_equal(entry->id, id))
            return entry;
    return NULL;
}

static void record_finished(sl_arena *arena, appset_release *release, appset_release_ref finished,
                            const char *replaced)
{
    appset_history history = {0};
    *SL_PUSH(arena, history) = finished;
    SL_EACH (entry, release->history)
        if (history.count < APPSET_MAX_HISTORY && !sl_equal(entry->id, finished.id) &&
            !sl_equal(entry->id, replaced))
            *SL_PUSH(arena, history) = *entry;
    release->history = history;
    release->stable = finished;
}

static void begin_attempt(appset_release *release, appset_release_ref ref, int64_t at_ms)
{
    ref.finished_ms = 0;
    *release = (appset_release){
        .current = ref,
        .attempt = release->attempt + 1,
        .started_ms = at_ms,
        .retried = release->requests.retry,
        .stable = release->stable,
        .refused = release->refused,
        .history = release->history,
        .paused_ms = release->paused_ms,
        .slots = release->slots,
        .retired = release->retired,
        .refusal = release->refusal,
        .notices = release->notices,
    };
}

static void stop(appset_release *release, const appset_event *event)
{
    release->failure = event->cause;
    release->failed_ms = event->at_ms;
}

static void stop_open_wave(appset_release *release)
{
    if (release->wave < release->waves.count)
        release->waves.items[release->wave].phase = APPSET_WAVE_STOPPED;
}

static void fail(appset_release *release, const appset_event *event)
{
    stop(release, event);
    release->aborted = release->requests.abort;
    if (release->aborted)
        release->stopped_by = release->requests.by;
    release->requests.abort = false;
    stop_open_wave(release);
    if (event->wave < release->waves.count)
        release->waves.items[event->wave].phase = APPSET_WAVE_FAILED;
}

static void begin_rollback(appset_release *release, const appset_event *event)
{
    if (!release->failure || release->rollback.requested)
        stop(release, event);
    release->rollback =
        (appset_rollback){release->current.id, event->release, event->at_ms, event->requested};
    /* Even if this rollback is given up, no later one returns to the release that was left. */
    release->stable = event->release;
    if (event->requested) {
        release->stopped_by = release->requests.by;
        release->requests = (appset_requests){0};
    }
}

bool appset_release_accepts(const appset_release *release, appset_event_type type)
{
    return transitions[type].from & (1U << release->phase);
}

bool appset_release_transition(sl_arena *arena, appset_release *release, appset_event event)
{
    if (!appset_release_accepts(release, event.type))
        return false;
    appset_phase next = transitions[event.type].to;

    switch (event.type) {
    case APPSET_EVENT_BEGIN:
        if (event.adopted.id)
            record_finished(arena, release, event.adopted, NULL);
        begin_attempt(release, event.release, event.at_ms);
        break;
    case APPSET_EVENT_RETRY:
        begin_attempt(release, release->current, event.at_ms);
        break;
    case APPSET_EVENT_PAUSE:
    case APPSET_EVENT_RESUME:
        break;
    case APPSET_EVENT_FINISH:
        release->current.finished_ms = event.at_ms;
        release->skip_gates = false;
        record_finished(arena, release, release->current, event.release.id);
        break;
    case APPSET_EVENT_FAIL:
        fail(release, &event);
        if (event.release.id) {
            begin_rollback(release, &event);
            next = APPSET_PHASE_ROLLING_BACK;
        }
        break;
    case APPSET_EVENT_ROLL_BACK:
        if (appset_under_way(release))
            stop_open_wave(release);
        begin_rollback(release, &event);
        break;
    case APPSET_EVENT_ROLLED_BACK:
    case APPSET_EVENT_GIVE_UP:
        release->requests.end_rollback = false;
        break;
    case APPSET_EVENT_END:
        *release = (appset_release){0};
        break;
    }
    release->phase = next;
    return true;
}
