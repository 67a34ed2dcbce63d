/* time_zone.h: reads the system's time zone database, for sync windows. */
#pragma once

#include "source/job.h"

/* SL_JOB_TIME_ZONE of domain/window.h. */
sl_job_fn sl_time_zone_job;
