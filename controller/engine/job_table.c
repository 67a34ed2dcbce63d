#include "engine/job_table.h"

#include "base/clock.h"

const sl_job_type sl_job_types[] = {
    {0},
};
