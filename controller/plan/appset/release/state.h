/* state.h: the release as a state machine. Nothing else changes its phase.
 *
 *     Event         From                           To
 *     BEGIN         any but RollingBack            Progressing
 *     RETRY         Halted, RolledBack             Progressing
 *     PAUSE         Progressing, Paused            Paused
 *     RESUME        Progressing, Paused            Progressing
 *     FINISH        Progressing, Paused            Healthy, and the history gains an entry
 *     FAIL          Progressing, Paused            RollingBack if it has a target, else Halted
 *     ROLL_BACK     any release                    RollingBack, and the target becomes stable
 *     ROLLED_BACK   RollingBack                    RolledBack
 *     GIVE_UP       RollingBack                    Halted
 *     END           any                            no release
 *
 * A rollback ends before a newer release begins, or a later wave would keep the bad release
 * meanwhile. */
#pragma once

#include "plan/appset/release/release.h"

typedef enum appset_event_type {
    APPSET_EVENT_BEGIN, /* the set describes another release */
    APPSET_EVENT_RETRY,
    APPSET_EVENT_PAUSE, /* the release waits for a person, or for a pause gate */
    APPSET_EVENT_RESUME,
    APPSET_EVENT_FINISH, /* the last wave has passed */
    APPSET_EVENT_FAIL,
    APPSET_EVENT_ROLL_BACK,
    APPSET_EVENT_ROLLED_BACK,
    APPSET_EVENT_GIVE_UP,
    APPSET_EVENT_END, /* the set no longer has waves */
} appset_event_type;

typedef struct appset_event {
    appset_event_type type;
    int64_t at_ms;
    /* BEGIN: the new release. FAIL and ROLL_BACK: the target. FINISH, optional: the entry of the
     * history whose place it takes. */
    appset_release_ref release;
    appset_release_ref adopted; /* BEGIN, optional: what the Applications of a new set run */
    const char *cause;          /* FAIL and ROLL_BACK */
    size_t wave;                /* FAIL: the wave that failed */
    bool requested;             /* ROLL_BACK: by a person */
} appset_event;

bool appset_release_accepts(const appset_release *release, appset_event_type type);

/* Returns false, and changes nothing, if the phase does not accept the event. */
bool appset_release_transition(sl_arena *arena, appset_release *release, appset_event event);

/* The history's entry with that id, or NULL. */
const appset_release_ref *appset_history_find(const appset_release *release, const char *id);
