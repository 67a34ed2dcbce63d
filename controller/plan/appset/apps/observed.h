/* observed.h: what an Application's own object says about it. Whether it has a release is always
 * read from there, never from the set's status, so a restart or a late event cannot mislead. */
#pragma once

#include "plan/appset/apps/fingerprint.h"

/* On an Application: "true", or the time until which the set leaves it alone. */
#define APPSET_LEAVE_OUT "sluice.dev/leave-out"

/* An `info` item of the set's operations: which attempt at which release sent it. */
#define APPSET_RELEASE_INFO "sluice.dev/release"

#define APPSET_NOTE_BYTES 512

typedef enum appset_health {
    APPSET_HEALTH_OTHER, /* Missing, Unknown, or not known yet */
    APPSET_HEALTHY,
    APPSET_MOVING, /* Progressing or Suspended */
    APPSET_DEGRADED,
} appset_health;

/* Whether an Application has objects in its cluster. */
typedef enum appset_footprint {
    APPSET_NOT_REPORTED, /* its controller has yet to look */
    APPSET_RUNS_NOTHING,
    APPSET_MAY_RUN_SOMETHING, /* it does, or its controller could not find out */
} appset_footprint;

/* The operation that is asked for or running, else the last one. */
typedef struct appset_operation {
    bool busy, running, failed;
    bool terminated; /* which is a way to have failed */
    bool manual, whole;
    bool heals;   /* it is the Application's own selfHeal */
    uint64_t tag; /* of APPSET_RELEASE_INFO; 0 unless the set sent it */
    int64_t repairs;
    appset_content content;
    int64_t started_ms, finished_ms;
} appset_operation;

typedef struct appset_observed {
    uint64_t spec, destination_hash; /* of its spec, and of the destination in it */
    bool deleting, refreshing;
    bool automated;     /* it syncs itself */
    uint64_t abort_tag; /* of SL_ABORT_CANARIES_ANNOTATION, done or not; 0 if it has none */
    int64_t created_ms, left_out_until_ms;

    appset_operation operation;
    appset_content synced;   /* what its last whole sync delivered, if that succeeded */
    appset_content deployed; /* what the last sync in its history delivered */
    appset_content compared; /* what its sync status is about; nothing if that is an older spec */
    bool in_sync, out_of_sync;
    bool drifted; /* from what it synced */

    appset_health health;
    bool suspended; /* which is a way of APPSET_MOVING */
    bool health_postdates_sync;
    int64_t reconciled_ms; /* its health was true then, or later */
    bool has_error;        /* a condition says so */
    appset_footprint footprint;
    char note[APPSET_NOTE_BYTES]; /* its state in its own words: "Degraded: ..." */
} appset_observed;

appset_observed appset_observed_of(sl_arena *arena, const json_t *application);

/* An operation that would deliver again what the last whole sync did, or NULL if there was none
 * that counts. With `tried`, one that failed counts too. */
json_t *appset_last_sync(sl_arena *arena, const json_t *application, bool tried);

/* The same for the last sync in its history; and for what its sync status is about. */
json_t *appset_last_in_history(sl_arena *arena, const json_t *application);
json_t *appset_compared_sync(sl_arena *arena, const json_t *application);

/* The revisions that such an operation names. */
sl_revisions appset_revisions_of(sl_arena *arena, const json_t *operation);

uint64_t appset_tag_hash(const char *tag);
