/* command_state.h: which command is pending on an object, and which one the object waits for.
 * It is read from the object alone, so it also covers what other people and tools have asked for.
 */
#pragma once

#include "base/encode.h"
#include "pass/command.h"

typedef struct sl_command_state {
    /* What was asked for and the controller has yet to take up, as a noun: "an abort". Or NULL. */
    const char *pending;
    sl_promotion promotion; /* the one that is due, if it exists */
    bool waits_for_person;  /* nothing but that promotion moves the release on */
    bool waits_for_retry;   /* the release failed, and has stopped where it was */
    bool rolling_back;      /* of a set: a promotion that names nothing gives the rollback up */
    /* Differs once another release, attempt or sync has begun, or this one has ended or turned
     * back, or an Application's spec or revision has changed. It stays the same from step to step,
     * and between the retries of a sync. */
    sl_digest digest;
} sl_command_state;

sl_command_state sl_command_state_of(sl_arena *arena, const sl_object *object);
