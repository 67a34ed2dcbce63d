/* lease.h: leader election on a Lease. Loop thread only.
 *
 * No clock is compared with another machine's. A standby takes the Lease once it has seen it stand
 * unchanged for its whole duration. The leader counts from when it sent its last renewal, and stops
 * at two thirds of that. */
#pragma once

#include "kube/client.h"
#include "pass/store.h"

#define SL_LEASE_RENEWALS 5 /* in each duration */

typedef struct sl_lease sl_lease;

typedef struct sl_lease_options {
    const sl_kube_config *cluster;
    const sl_table *leases; /* the watched Leases of the namespace */
    const char *name;
    int64_t duration_ms; /* whole seconds */
    void (*changed)(bool leading, void *userdata);
    void (*relayed)(const char *topic, void *userdata); /* runs on the leader alone */
    void *userdata;
} sl_lease_options;

/* Borrows all that the options point to. */
sl_lease *sl_lease_new(uv_loop_t *loop, const sl_lease_options *options);
/* Accepts NULL. */
void sl_lease_close(sl_lease *lease);

/* Call it when the table of Leases has changed. */
void sl_lease_notice(sl_lease *lease);

/* Reads the clock, so it is right even in a process that has just been thawed. */
bool sl_lease_held(const sl_lease *lease);
/* This replica's name as a holder. */
const char *sl_lease_identity(const sl_lease *lease);

/* Passes a webhook's topic on to the leader, as best it can. It goes through the Lease
 * "webhooks.NAME", since a write to the real one would look like a renewal. */
void sl_lease_relay(sl_lease *lease, const char *topic);

/* Stops standing for election, and hands the Lease over if we hold it. `changed` is not called. */
void sl_lease_resign(sl_lease *lease);
/* Whether sl_lease_resign() is still under way. */
bool sl_lease_busy(const sl_lease *lease);
