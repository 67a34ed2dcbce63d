/* jobs.h: runs jobs on a bounded number of threads. Loop thread only.
 *
 * A job starts in a network slot. Each host may have only a few of these, so that a slow host
 * cannot take them all. A job that goes on to run helm or kustomize trades its network slot for a
 * render slot, so that a slow chart does not hold up its registry. Urgent jobs go first, and each
 * cap has one more slot that only they may take. Background jobs have slots of their own, for all
 * that they do, and count against no other cap. */
#pragma once

#include <uv.h>

#include "io/run.h"
#include "kube/client.h"

typedef struct sl_jobs sl_jobs;
typedef struct sl_job_run sl_job_run;

/* Borrows cache_folder until the loop has run dry. The limits are for git, helm and kustomize. */
sl_jobs *sl_jobs_new(uv_loop_t *loop, const char *cache_folder, sl_process_limits limits);
/* Cancel all runs first. Their threads have ended once the loop has run dry. */
void sl_jobs_close(sl_jobs *jobs);

/* Copies the job. cb runs exactly once, later, unless the run is cancelled first. */
sl_job_run *sl_jobs_start(sl_jobs *jobs, const sl_job *job, sl_reply_cb *cb, void *userdata);
/* Makes the run urgent, if it was not. It must not be a background job. */
void sl_job_hurry(sl_job_run *run);
void sl_job_cancel(sl_job_run *run);
