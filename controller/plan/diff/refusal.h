/* refusal.h: whether the API server would refuse what a sync sends, and what that means for it. */
#pragma once

#include "plan/application/task.h"

typedef struct diff_refusal {
    const char *outlook; /* NULL if no refusal is known */
    const char *words;   /* the server's, which may quote the manifest */
} diff_refusal;

/* Both return -EINPROGRESS until they know. */

/* For an object that the sync would create, or a hook. It makes the dry run, if one can tell. */
int diff_refusal_of_creation(const app_attempt *attempt, const app_task *task, diff_refusal *ret);
/* For a live object whose dry run has failed with those words. */
int diff_refusal_of_change(const app_attempt *attempt, const app_task *task, const char *words,
                           diff_refusal *ret);
