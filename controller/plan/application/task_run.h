/* task_run.h: takes a task from unsent to its end. */
#pragma once

#include "plan/application/task.h"

/* Sends a task's requests. That takes several passes. */
void app_task_send(app_attempt *attempt, app_task *task);
/* Checks whether a running task is done. If it is not, the attempt's message says why. */
void app_task_follow(app_attempt *attempt, app_task *task);
