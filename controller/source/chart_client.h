/* chart_client.h: one interface for OCI registries and Helm repositories. Results live in the
 * remote's arena. */
#pragma once

#include "source/remote.h"

typedef struct sl_chart_client {
    /* Every tag, spelled as a chart version. `digests` gets the digests that the listing
     * includes. */
    int (*list)(sl_remote *remote, sl_strings *ret, json_t *digests, sl_error *err);
    /* Fails with -ENOENT if there is no such version, and -SL_ENOTCHART if it is not a chart. */
    int (*digest)(sl_remote *remote, const char *version, const char **ret, sl_error *err);
    /* The chart's archive, verified to be what that digest stands for. */
    int (*download)(sl_remote *remote, const char *version, const char *digest, sl_buf *ret,
                    sl_error *err);
} sl_chart_client;

extern const sl_chart_client sl_registry_client, sl_helm_repository_client;
