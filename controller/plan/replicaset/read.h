/* read.h: the ReplicaSets that the pass's own object controls. */
#pragma once

#include "pass/pass.h"

/* The revisions that a ReplicaSet had before it was used again, oldest first: "1,3". */
#define SL_REVISION_HISTORY_ANNOTATION "rollout.argoproj.io/revision-history"
/* The owner's `replicas` when the ReplicaSet was last sized. */
#define SL_DESIRED_REPLICAS_ANNOTATION "rollout.argoproj.io/desired-replicas"

typedef struct sl_replica_set {
    const sl_object *object; /* NULL if it does not exist */
    const char *name, *hash;
    size_t position; /* in its list, so a higher one is younger */
    int64_t revision;
    int64_t requested, existing, ready, available; /* pods */
} sl_replica_set;

typedef SL_LIST(sl_replica_set) sl_replica_sets;

/* Oldest first, without those that are being deleted. */
sl_replica_sets sl_replica_sets_read(sl_pass *pass);
/* The same for another owner. */
sl_replica_sets sl_replica_sets_of(sl_pass *pass, const sl_object *owner);
/* Appends one that does not exist, and returns it. The others may move. */
sl_replica_set *sl_replica_sets_add(sl_pass *pass, sl_replica_sets *sets, const char *hash);
sl_replica_set *sl_replica_set_by_hash(sl_replica_sets sets, const char *hash);
/* The one that has that number, or had it before it was used again. All must exist. */
sl_replica_set *sl_replica_set_by_revision(sl_replica_sets sets, int64_t revision);

/* Of the owner's ReplicaSet with that hash, whether or not it exists. */
sl_ref sl_replica_set_ref(sl_pass *pass, const char *hash);

/* The number that an annotation begins with, or 0. It is small enough to add to. */
int64_t sl_annotation_number(const json_t *object, const char *key);

/* The available pods that the ReplicaSet has not been told to remove. */
static inline int64_t sl_replica_set_serving(const sl_replica_set *set)
{
    return SL_MIN(set->available, set->requested);
}
