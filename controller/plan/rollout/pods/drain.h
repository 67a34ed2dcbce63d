/* drain.h: sizes for a strategy that directs traffic. ReplicaSets grow at once, and their pods go
 * only a delay after their traffic has.
 *
 * A ReplicaSet that is to shrink first gets Argo's annotation `scale-down-deadline`, and beside it
 * the size that it will have. From then on, only that many of its pods count as able to take
 * traffic.
 *
 * One that keeps some pods still has traffic, and a proxy would go on sending some to a deleted
 * pod. So shortly before the deadline its Services are narrowed to the pods that stay, and the
 * others get the lowest deletion cost. */
#pragma once

#include "plan/rollout/context.h"

#define ROLLOUT_SCALE_DOWN_TO_ANNOTATION "sluice.dev/scale-down-to"
/* Since when no Service or route has selected the pods that go. */
#define ROLLOUT_UNSELECTED_ANNOTATION "sluice.dev/unselected-at"

/* The available pods that are not waiting to go. */
int64_t rollout_drain_staying(const sl_replica_set *set);
/* 0 if it has none. */
int64_t rollout_drain_deadline(const sl_replica_set *set);

/* Fills in ro->sizes and ro->drains from the goal. When `held`, no ReplicaSet is resized. */
void rollout_drain_decide(rollout_context *ro, bool held);

/* Brings a ReplicaSet's draft in line with its drain, or with having none. */
void rollout_drain_annotate(const rollout_context *ro, const sl_replica_set *set, json_t *draft);
