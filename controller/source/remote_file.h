/* remote_file.h: a file at an HTTP URL. `place` is from sl_remote_resource_open(), and `url` is as
 * it was written. All of it blocks. */
#pragma once

#include "domain/repository.h"
#include "source/job.h"

/* SL_JOB_FILE_DIGEST of domain/jobs.h. */
sl_job_fn sl_file_digest_job;

/* Exactly the content that the job saw: from the cache, or else if the URL still gives it. */
int sl_remote_file_fetch(sl_job_context *context, const sl_repository *place, const char *url,
                         const char *digest, sl_buf *ret, sl_error *err);
