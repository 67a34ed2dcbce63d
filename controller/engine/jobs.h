/* jobs.h: runs jobs on a bounded number of threads, with a cap for each host so that a slow one
 * cannot take them all. Loop thread only. */
#pragma once

#include <uv.h>

#include "kube/client.h"

typedef struct sl_jobs sl_jobs;
typedef struct sl_job_run sl_job_run;

/* Borrows cache_folder until the loop has run dry. */
sl_jobs *sl_jobs_new(uv_loop_t *loop, const char *cache_folder);
/* Cancel all runs first. Their threads have ended once the loop has run dry. */
void sl_jobs_close(sl_jobs *jobs);

/* Copies the job. cb runs exactly once, later, unless the run is cancelled first. */
sl_job_run *sl_jobs_start(sl_jobs *jobs, const sl_job *job, sl_reply_cb *cb, void *userdata);
void sl_job_cancel(sl_job_run *run);
