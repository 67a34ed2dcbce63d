/* job.h: what a job looks like from the inside. A job is straight-line, blocking code that turns
 * JSON into JSON on a thread of the pool. Planners ask for it by its name in engine/job_table.c. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "io/run.h"

typedef struct sl_job_context {
    sl_deadline deadline;     /* pass it to everything that blocks */
    const char *cache_folder; /* shared by all jobs; it may be emptied between runs of Sluice */
    /* A failing job sets this to hold back all jobs of its host, as after a 429. */
    int64_t hold_host_ms;

    /* The rest is zero outside of the pool. */
    sl_process_limits limits;
    int janitor_fd;
    /* Call it before running helm or kustomize. It gives up the job's slot at its host, and waits
     * for a render slot, which the job then keeps to its end. Fails only if the deadline does. */
    int (*take_render_slot)(void *userdata, sl_error *err);
    void *userdata;
} sl_job_context;

/* A failure's text goes into a status. It must hold no secret, and be the same each time for the
 * same cause, or it would be written again at each retry. */
typedef int sl_job_fn(sl_job_context *context, json_t *input, json_t **ret, sl_error *err);

/* sl_run() with the job's deadline, limits and janitor. If the program hits a limit, the error
 * names the flag that raises it. */
int sl_job_run_program(const sl_job_context *context, sl_process process, sl_buf *output,
                       sl_error *err);
