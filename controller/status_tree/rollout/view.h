/* view.h: what the nodes of one Rollout have in common. */
#pragma once

#include "plan/rollout/status.h"
#include "plan/rollout/traffic/split.h"
#include "status_tree/node.h"

typedef struct rollout_view {
    sl_pass *pass;
    const sl_object *rollout;
    rollout_spec spec;
    rollout_status status;
    rollout_split split;
    const char *revision;
    bool stale; /* the status is about an earlier spec, so its steps may be another release's */
    const json_t *blue_green; /* that strategy's block, or NULL */
    /* Only in a deep tree. */
    sl_objects sets, runs;
    sl_plugin_entries entries;
} rollout_view;

/* The newest run of this revision that has that label, or NULL. */
const json_t *rollout_view_run(const rollout_view *v, const char *label, const char *value);
/* The ReplicaSet with that hash, or NULL. */
const json_t *rollout_view_set(const rollout_view *v, const char *hash);

/* Each adds those children to the Rollout's node. */
void rollout_view_add_steps(const rollout_view *v, json_t *parent);
void rollout_view_add_routing(const rollout_view *v, json_t *parent);
void rollout_view_add_blue_green(const rollout_view *v, json_t *parent);
void rollout_view_add_replica_sets(const rollout_view *v, json_t *parent);

/* "20% of the traffic", of a routed canary that has some; else NULL. */
const char *rollout_view_share(const rollout_view *v);
