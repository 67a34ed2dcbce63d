/* notify.h: tells receivers how an object's release stands. Two annotations hold what they were
 * last told and the notices that have yet to reach them, since Argo's CRDs have no field for
 * either. An object that no receiver chooses has neither. */
#pragma once

#include "domain/release_log.h"
#include "plan/notify/wait.h"

#define SL_NOTICES_ANNOTATION "sluice.dev/notices"
#define SL_NOTIFIED_ANNOTATION "sluice.dev/notified"

typedef struct sl_news {
    sl_release_entry release;
    /* The object's, as a Rollout's phase: Healthy, Degraded, Paused or any other. With NULL, only
     * the wait is announced. */
    const char *health;
    const char *message;
    int64_t since_ms; /* when that health began */
    sl_person_wait wait;
} sl_news;

/* False if sl_notify() has nothing to do, as without receivers. It never voids the pass. */
bool sl_notify_is_on(sl_pass *pass);

/* Delivers the stored notices, and adds one for what is new in `news`, which is NULL if this pass
 * does not know. Changes only the annotations of `draft`, which the caller writes to self. */
void sl_notify(sl_pass *pass, json_t *draft, const sl_news *news);
