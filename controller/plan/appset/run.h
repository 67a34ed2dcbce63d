/* run.h: one pass over an ApplicationSet, and the steps that it goes through, in their order.
 *
 * No wave gets a release before the earlier ones have it and have passed their gates, because:
 *
 * - A release is a snapshot with exact revisions, and every operation names them. What a branch or
 *   a range means by the time of the sync does not matter.
 * - An Application has a release only if its own object says that it synced those revisions and was
 *   Healthy afterwards. A late event can only make it look less far along.
 * - Nothing is done for a release in the pass that begins it, and every later pass writes its
 * status first, from the version that it read. So a slot of maxUpdate, a gate's start and a failure
 * are on record before anything follows from them, and a person's command cannot be overtaken.
 */
#pragma once

#include "plan/appset/apps/observed.h"
#include "plan/appset/release/release.h"
#include "plan/appset/release/snapshot.h"

/* What the set wants of an Application, given what it must leave as it is in the live one. */
typedef struct appset_desired {
    size_t wave;
    bool in_two_waves;
    uint64_t spec, sources;
    uint64_t origin; /* of all that decides which revisions its sources mean */
    bool metadata_differs, follows_moving_revision, heals;
    char error[APPSET_NOTE_BYTES]; /* why it cannot be written, or "" */
} appset_desired;

/* As in status.applicationStatus. */
typedef enum appset_state {
    APPSET_STATE_WAITING,
    APPSET_STATE_PENDING,
    APPSET_STATE_PROGRESSING,
    APPSET_STATE_HEALTHY,
} appset_state;

typedef struct appset_verdict {
    appset_state state;
    const char *why; /* unless it is Healthy */
    bool due;        /* it has yet to be given its target */
    bool in_flight;  /* it takes one of maxUpdate's slots */
    bool failed;     /* and so has the release */
    bool obstructed; /* by an operation that no longer serves */
    bool exempt;     /* no wave waits for it */
    bool needs_fresh_health;
} appset_verdict;

typedef struct appset_app {
    const char *name;
    const char *generated_json;      /* as generated, in JSON; NULL while generating fails */
    const appset_desired *desired;   /* NULL if the draft is */
    sl_object *live;                 /* NULL if it does not exist; parsed on demand */
    const appset_observed *observed; /* all zero if it does not exist */
    bool left_out;
    const sl_revisions *revisions; /* what its sources mean now; NULL if that is not known */

    const appset_entry *released, *stable; /* in those snapshots, or NULL */
    const appset_entry *target;            /* one of the two */
    size_t wave;
    const json_t *before; /* its entry in the last status */
    appset_verdict verdict;

    enum {
        APPSET_DO_NOTHING,
        APPSET_DELIVER, /* its target */
        APPSET_REPAIR,
        APPSET_TERMINATE,
    } action;
} appset_app;

typedef SL_LIST(appset_app *) appset_apps;

/* For the ErrorOccurred condition. */
typedef struct appset_error {
    const char *reason, *message;
} appset_error;

typedef struct appset_run {
    sl_pass *pass;
    appset_spec spec;
    appset_error error; /* the first */
    bool waiting;       /* for a lookup, so this pass knows less than the last one may have */

    bool generated;
    appset_apps members; /* by name. Those generated; failing that, those that exist. */
    sl_objects obsolete; /* owned, and no longer generated */

    appset_release release;
    const appset_snapshot *snapshot, *stable;
    appset_strategy strategy; /* the release's */
    appset_apps *waves;       /* one for each of the strategy's */
    bool up_to_date;          /* the release is known to be what the set describes */
    bool just_begun;
    bool has_windows; /* some project may */
    uint64_t release_tag, rollback_tag;
    SL_LIST(sl_step_runner *) runners; /* to act on after the status is written */
    sl_step_runner **wave_runners;     /* those among them that are the release's, by wave */
    const char *gate_error;            /* what went wrong in stopping or undoing a gate */
} appset_run;

/* Keeps the first. */
void appset_set_error(appset_run *run, const char *reason, const char *format, ...) SL_PRINTF(3, 4);

/* crd.c: whether the installed CRD keeps the fields that make waves safe. */
bool appset_check_crd(appset_run *run);
/* Whether the set still has those that another CRD may have dropped. */
bool appset_check_nothing_dropped(appset_run *run);

/* fleet.c: finds the members, and with `generate` what is wished of them. */
void appset_collect_apps(appset_run *run, bool generate);
bool appset_has_app(const appset_run *run, const char *name);
bool appset_is_left_out(sl_pass *pass, const appset_observed *observed);

/* wish.c: the Application that a member should be: {metadata, spec}. */
json_t *appset_desired_manifest(const appset_run *run, appset_app *member);
appset_desired appset_desired_of(const appset_run *run, appset_app *member);
/* Turns off an Application's automated sync, and keeps its options for the set's own. */
void appset_hold_automation(json_t *spec);

/* succession.c: loads the release, and begins another if the set has changed or a person retries.
 * False if there is none to go on with. */
bool appset_select_release(appset_run *run);

/* retention.c: deletes the snapshots and the AnalysisRuns that the status no longer needs. */
void appset_forget_releases(appset_run *run);

/* verdict.c: where each member stands. */
void appset_judge(appset_run *run);
/* Whether the release delivers something else to a member of it than the stable one did. */
bool appset_changes(const appset_app *member);
/* Whether it has been deleted since the stable release, and so runs nothing at all. */
bool appset_is_lost(const appset_run *run, const appset_app *member);
/* What the release's operations carry as APPSET_RELEASE_INFO. */
const char *appset_tag(const appset_run *run, bool rollback);

/* waves.c: moves the release on, or back. */
void appset_advance(appset_run *run);

/* slots.c: chooses the actions of a wave's members, within maxUpdate. */
void appset_fill_slots(appset_run *run, size_t wave, bool may_deliver);

/* gates.c */
typedef struct appset_gate_result {
    sl_step_verdict verdict;
    const char *message; /* naming the step and the gate */
} appset_gate_result;
/* Runs the open wave's gates, as far as they pass; without `may_start`, only one that has begun. */
appset_gate_result appset_gates_run(appset_run *run, bool may_start);
/* Stops or undoes gates as the release's phase demands. True once no plugin is left to tell. */
bool appset_gates_settle(appset_run *run);
/* Hands what still runs over to release.retired, before another attempt begins. */
void appset_gates_retire(appset_run *run, const char *reason);
/* The same when none will begin, and then tells them. True once no plugin is left to tell. */
bool appset_gates_close(appset_run *run, const char *reason);
/* Whether a plugin is at work for the release, or has yet to be told that it should not be. */
bool appset_gates_are_open(const appset_release *release);
/* The snapshot that has the gates of the release with this id, or NULL. */
const appset_snapshot *appset_gates_snapshot(appset_run *run, const char *id);
/* The label of the AnalysisRuns of gates. */
#define APPSET_ATTEMPT_LABEL "sluice.dev/attempt"

/* notify.c: records a change of phase, and delivers the notices of earlier ones. */
void appset_notify(appset_run *run);

/* status.c: finds each member's entry in the last status, and writes the next. */
void appset_load_previous_status(appset_run *run);
void appset_write_status(appset_run *run);

/* operations.c: the operation that syncs a member to its target. */
json_t *appset_delivery(const appset_run *run, const appset_app *member);
/* Its last sync over again, with its marks, whatever release that was; or if it is lost, the stable
 * release. */
json_t *appset_repair(const appset_run *run, const appset_app *member);

/* writes.c: creates, changes and deletes Applications. */
void appset_write_applications(appset_run *run);

/* deletion.c: puts on the finalizer that the spec needs. True if that takes a write. */
bool appset_guard_deletion(appset_run *run);
/* Puts on or takes off the one for open gates. It follows the status, and precedes any call. */
void appset_guard_gates(appset_run *run);
/* For a set that is being deleted. */
void appset_finalize(appset_run *run);
