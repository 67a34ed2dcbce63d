/* retention.h: deleting what earlier releases have left behind. */
#pragma once

#include "plan/appset/release/plan.h"

/* Deletes the snapshots that the status no longer names, and the AnalysisRuns of old attempts. */
void appset_delete_old_releases(const appset_plan *plan);
