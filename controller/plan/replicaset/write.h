/* write.h: creating and changing the ReplicaSets of the pass's own object. The owner takes a draft,
 * edits it, and writes it, which costs one request if anything differs:
 *
 *     json_t *draft = set->object ? sl_replica_set_draft(pass, set) : sl_replica_set_new(...);
 *     sl_replica_set_scale(draft, 3);
 *     sl_replica_set_write(pass, set, draft, false);
 */
#pragma once

#include "plan/replicaset/read.h"

/* On a ReplicaSet whose live pods have yet to get their role's metadata: as JSON, what they may
 * still have from earlier roles. */
#define SL_STALE_METADATA_ANNOTATION "sluice.dev/stale-metadata"

/* A ReplicaSet with no pods, and with nothing added to the template and selector but the hash. */
json_t *sl_replica_set_new(sl_pass *pass, const json_t *template, const json_t *selector,
                           const char *hash);
/* The annotations and spec of one that exists. Only the functions below may edit its template. */
json_t *sl_replica_set_draft(sl_pass *pass, const sl_replica_set *set);

void sl_replica_set_scale(json_t *draft, int64_t replicas);
void sl_replica_set_annotate_number(sl_pass *pass, json_t *draft, const char *key, int64_t number);
/* Sets a label in the template, or with NULL removes it. Pods that exist are left as they are. */
void sl_replica_set_label_pods(json_t *draft, const char *key, const char *value);
/* A revision that this replaces goes into the history. */
void sl_replica_set_renumber(sl_pass *pass, json_t *draft, int64_t revision);
/* Keeps new pods off the nodes of the pods with that hash; with NULL, off none. */
void sl_replica_set_avoid(sl_pass *pass, json_t *draft, const json_t *anti_affinity,
                          const char *hash);
/* Gives the template the labels and annotations of a role, in place of those of its last one. What
 * that had covered comes back from `base`. If there are pods, they are marked as stale. */
void sl_replica_set_give_role(sl_pass *pass, const sl_replica_set *set, json_t *draft,
                              const json_t *metadata, const json_t *base);
/* Whether a ReplicaSet's template, or a draft's, has the metadata of that role. */
bool sl_replica_set_has_role(sl_pass *pass, const json_t *replica_set, const json_t *metadata);

/* With `guard_status`, the write also conflicts if the status has changed since it was read. */
void sl_replica_set_write(sl_pass *pass, const sl_replica_set *set, json_t *draft,
                          bool guard_status);

/* Takes over the ReplicaSets that an earlier owner of the same name left behind when it was deleted
 * with --cascade=orphan. Returns whether there were any. */
bool sl_replica_sets_adopt(sl_pass *pass, const json_t *selector);
