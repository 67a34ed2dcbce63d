/* job.h: what a job looks like from the inside. A job is straight-line, blocking code that turns
 * JSON into JSON on a thread of the pool. Planners ask for it by its name in engine/job_table.c. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "io/deadline.h"

typedef struct sl_job_context {
    sl_deadline deadline;     /* pass it to everything that blocks */
    const char *cache_folder; /* shared by all jobs; it may be emptied between runs of Sluice */
    /* A failing job sets this to hold back all jobs of its host, as after a 429. */
    int64_t hold_host_ms;
} sl_job_context;

/* A failure's text goes into a status. It must hold no secret, and be the same each time for the
 * same cause, or it would be written again at each retry. */
typedef int sl_job_fn(sl_job_context *context, json_t *input, json_t **ret, sl_error *err);
