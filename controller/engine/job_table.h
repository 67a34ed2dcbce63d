/* job_table.h: the jobs that planners can ask for. */
#pragma once

#include "source/job.h"

typedef struct sl_job_type {
    const char *name;
    sl_job_fn *run;
    int64_t timeout_ms; /* counted from when it gets a thread */
    bool renders;       /* it may ask for a render slot */
} sl_job_type;

/* Ends with {0}. */
extern const sl_job_type sl_job_types[];
