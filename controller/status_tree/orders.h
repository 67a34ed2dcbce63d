/* orders.h: how an object that has a status tree stands towards people's commands.
 * It is read from the object alone, so it also knows of what other people and tools have asked. */
#pragma once

#include "base/encode.h"
#include "pass/command.h"

typedef struct sl_orders {
    /* What was asked for and the controller has yet to take up, as a noun: "an abort". Or NULL. */
    const char *pending;
    sl_promotion promotion; /* the one that is due, if it exists */
    bool waits_for_person;  /* nothing but that promotion moves the release on */
    bool waits_for_retry;   /* the release failed, and has stopped where it was */
    bool rolling_back;      /* of a set: a promotion that names nothing gives the rollback up */
    /* Differs once another release, attempt or sync has begun, or this one has ended or turned
     * back, or an Application's spec or revision has changed. It stays the same from step to step,
     * and between the retries of a sync. */
    sl_digest state;
} sl_orders;

sl_orders sl_orders_of(sl_arena *arena, const sl_object *object);
