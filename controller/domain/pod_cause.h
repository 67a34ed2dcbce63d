/* pod_cause.h: why a workload's pods are stuck, as a clause for the end of a message:
 *
 *     the pod shop/cart-x7k2p cannot pull the image cart:2: not found (since 2026-01-05T12:00:00Z)
 *     no pod can be created in the namespace shop: exceeded quota (since 2026-01-05T12:00:00Z)
 *
 * Pods are not watched. One page of a workload's pods is looked up once it has stood still for some
 * seconds, so a release that moves costs no request. A lookup that fails gives no cause.
 *
 * A cause is only for people: nothing is decided from it. `stored` is the message that the status
 * has now. The cause in it stands until a lookup answers, as after a restart, and for as long as
 * only the numbers in Kubernetes' words change. So a back-off or a restart count costs no write. */
#pragma once

#include "pass/pass.h"

/* Of a Deployment, ReplicaSet, StatefulSet, DaemonSet or Job; NULL if none is known. Call it at
 * each pass while the workload is waited for. The cause is looked for before half of a progress
 * deadline is over, unless that is 0. */
const char *sl_workload_cause(sl_pass *pass, const char *cluster, const json_t *workload,
                              int64_t deadline_ms, const char *stored);

/* How a pod of a failed Job ended, or NULL in *ret. Returns false for a moment, while it asks. */
bool sl_failed_job_cause(sl_pass *pass, const char *cluster, const json_t *job, const char *stored,
                         const char **ret);

/* Of an array of pods that the caller has read: the most telling cause, or NULL. */
const char *sl_pods_cause(sl_pass *pass, const char *cluster, const json_t *pods,
                          const char *stored);

/* "MESSAGE; CAUSE", or whichever is not NULL. */
const char *sl_with_cause(sl_pass *pass, const char *message, const char *cause);

bool sl_has_cause(const char *message);

/* The kubectl command that tells more about a cause in the message, or NULL. */
const char *sl_cause_command(sl_arena *arena, const char *message);
