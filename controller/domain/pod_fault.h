/* pod_fault.h: what a pod's own status says is wrong with it. The words are the same in every phase
 * of a back-off. They never quote what a container has written, which may be a secret. */
#pragma once

#include "pass/pass.h"

typedef struct sl_pod_fault {
    /* From the least telling to the most. */
    enum {
        SL_POD_NO_FAULT,
        SL_POD_STARTING, /* which is a fault only if the pod's events say so */
        SL_POD_UNREADY,
        SL_POD_UNSCHEDULABLE,
        SL_POD_BROKEN,
    } rank;
    const char *what;   /* follows the pod's name: "cannot be scheduled" */
    const char *detail; /* Kubernetes' words, or NULL */
    int64_t since_ms;
} sl_pod_fault;

/* Wakes the pass when a probe's time is up. */
sl_pod_fault sl_pod_fault_of(sl_pass *pass, const json_t *pod);

/* In `what`, of a container that has logs to read. */
#define SL_POD_CRASHES "keeps crashing"
#define SL_POD_FAILED "has failed"
