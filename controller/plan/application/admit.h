/* admit.h: holds an Application's spec to its project. */
#pragma once

#include "plan/application/app.h"

/* Reads the spec, the project and the cluster into the context. */
int app_admit(app_context *app, sl_error *err);

/* Only the cluster, of a spec that has been read. */
int app_find_cluster(app_context *app, sl_error *err);
