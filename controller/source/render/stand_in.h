/* stand_in.h: the API server that helm talks to in place of the destination's.
 *
 * It listens on loopback for one run of helm, and knows only what the job was given: a version, the
 * kinds, and some of the Application's own objects. So a chart's `lookup` works, while helm has no
 * credential and can learn nothing else. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct sl_stand_in sl_stand_in;

typedef struct sl_stand_in_view {
    const char *kube_version; /* "1.34.3" */
    sl_strings api_versions;  /* "apps/v1" and "apps/v1/Deployment", as in .Capabilities */
    const json_t *objects;    /* an array, or NULL */
    /* An array that gains each {apiVersion, kind, namespace, name} that helm asks for, once. A list
     * has no name. Read it only after sl_stand_in_stop(). */
    json_t *lookups;
} sl_stand_in_view;

/* Starts to serve, on a thread of its own, and writes a kubeconfig to that path. The view must
 * outlive the server. */
int sl_stand_in_start(sl_stand_in_view view, const char *kubeconfig, sl_stand_in **ret,
                      sl_error *err);

/* Frees the server. Fails with -E2BIG if helm asked for more than SL_MAX_LOOKUPS things. */
int sl_stand_in_stop(sl_stand_in *server, sl_error *err);
