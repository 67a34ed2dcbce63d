/* plan.h: the third stage of a pass, which moves the release on or back, and chooses what each
 * Application gets. It lists no writes. */
#pragma once

#include "plan/appset/release/select.h"

/* The most writes to Applications in one pass, besides those that were refused last time. They go
 * one after another, and the set notices no failure or finished wave until they are done. */
#define APPSET_WRITE_BUDGET 20

/* Where an Application stands against its target. */
typedef struct appset_verdict {
    appset_state state;
    const char *why;  /* what it waits for; may be NULL */
    bool due;         /* it has yet to be given its target */
    bool failed;      /* on its target, and so the release has failed */
    bool obstructed;  /* by a sync of something else, which is to be terminated */
    bool exempt;      /* it does not count as one of its wave */
    bool not_awaited; /* it counts, but the rollback has nothing to undo in it */
    bool needs_fresh_health;
    bool unconfirmed; /* it was Healthy before an outage of the controller, and is asked again */
} appset_verdict;

typedef enum appset_action {
    APPSET_DO_NOTHING,
    APPSET_DELIVER, /* its target */
    APPSET_REPAIR,
    APPSET_TERMINATE, /* its sync, which is withdrawn if it has not begun */
} appset_action;

/* An Application, and its part in the release. */
typedef struct appset_member {
    const appset_app *app;
    size_t wave;                  /* in the release; APPSET_NO_WAVE if it has none */
    const appset_entry *released; /* in the current release, or NULL */
    const appset_entry *fallback; /* in appset_fallback(), or NULL */
    const appset_entry *target;   /* `released`, or in a rollback `fallback` */
    appset_verdict verdict;
    size_t slot; /* 1 + the index of its slot in release.slots, or 0 */
    appset_action action;
} appset_member;

typedef SL_LIST(appset_member *) appset_wave_members;

typedef struct appset_plan {
    sl_pass *pass;
    const appset_inputs *in;
    const appset_selection *selected;
    appset_release release;         /* as it is to be stored */
    SL_LIST(appset_member) members; /* one for each of in->apps, in the same order */
    appset_runners runners;

    /* The rest is all zero unless selected->snapshot is set. */
    appset_strategy strategy;      /* the release's */
    appset_wave_members *waves;    /* one for each of the strategy's */
    sl_step_runner **wave_runners; /* likewise; each is made when it is first needed */
    const appset_snapshot *fallback;
    uint64_t release_tag, rollback_tag; /* hashes of appset_tag() */
    bool took_slot;                     /* so the status must be written before any Application */
    const char *hold;     /* why the plugins of its gates keep the release from going on, or NULL */
    const char *cleanups; /* how the Terminates and Aborts of gates stand, or NULL */
} appset_plan;

appset_plan appset_decide(const appset_inputs *in, const appset_selection *selected);
