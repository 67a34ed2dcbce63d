/* task.h: one thing that a sync does to one object: apply it, run it as a hook, or prune it. Each
 * can be repeated, so a restart simply goes on from the results that were last written. */
#pragma once

#include "plan/application/target.h"

typedef enum sl_task_state {
    SL_TASK_UNSENT,
    SL_TASK_RUNNING, /* applied, but not yet healthy; deleted, but not yet gone */
    SL_TASK_SUCCEEDED,
    SL_TASK_FAILED,
} sl_task_state;

typedef struct sl_task {
    const sl_manifest *manifest; /* NULL to prune */
    sl_resource *resource;
    sl_role role;
    sl_sync_phase phase;
    int64_t wave;
    json_t *result; /* its entry in the attempt's results, once it has one */
} sl_task;

typedef SL_LIST(sl_task) sl_tasks;

/* One try at a sync. */
typedef struct sl_attempt {
    sl_app *app;
    const sl_target *target;
    const char *id;
    json_t *results; /* as in syncResult.resources */
    sl_tasks tasks;
    const char *message; /* what it waits for, or why it failed */
} sl_attempt;

sl_task_state sl_task_state_of(const sl_task *task);
/* `status` is Synced, SyncFailed, Pruned or PruneSkipped. */
void sl_task_note(sl_attempt *attempt, sl_task *task, sl_task_state state, const char *status,
                  const char *message);
void sl_task_fail(sl_attempt *attempt, sl_task *task, const char *message);
void sl_task_fail_unserved(sl_attempt *attempt, sl_task *task);

/* Whether its object is deleted and made anew by each attempt, as hooks are. */
bool sl_task_renews(const sl_task *task);

/* Moves an unsent task on. It takes several passes. */
void sl_task_send(sl_attempt *attempt, sl_task *task);
/* Moves a running one on, or says in the attempt's message why it cannot yet. */
void sl_task_follow(sl_attempt *attempt, sl_task *task);
