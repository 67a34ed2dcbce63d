/* task_apply.h: the requests that apply a task's manifest. */
#pragma once

#include "plan/application/task.h"

/* The message of a hook that was applied over its earlier self. */
#define APP_KEPT "kept from an earlier sync by its hook-delete-policy"

/* Call it in each pass until the task is running or has failed. */
void app_task_apply(app_attempt *attempt, app_task *task);

/* Whether this attempt has made the live object of a task that renews, in this phase. */
bool app_task_made_live(const app_attempt *attempt, const app_task *task);
void app_task_note_applied(app_attempt *attempt, app_task *task);
