/* snapshot.h: a release, frozen: its strategy, and each Application's wave, spec and revisions. It
 * lives in ControllerRevisions that the set owns, as many as its size takes, and is named by a
 * digest of what it holds. docs/applicationsets.md has the format. */
#pragma once

#include "plan/appset/apps/fingerprint.h"
#include "plan/appset/spec.h"

/* One Application in a release. */
typedef struct appset_entry {
    const char *name;
    size_t wave;
    uint64_t spec, destination_hash;
    appset_content content;
    const char *revisions; /* joined by commas */
    const char *record;    /* as JSON */
} appset_entry;

typedef SL_LIST(appset_entry) appset_entries;

/* Valid until appset_snapshots_keep() is called, or the pass ends. */
typedef struct appset_snapshot {
    const char *id;
    appset_strategy strategy;
    appset_entries entries; /* by name */
} appset_snapshot;

/* What a snapshot is made from: {step, spec, revisions}. */
json_t *appset_record_new(sl_arena *arena, size_t wave, json_t *spec, sl_revisions revisions);

/* Lists the writes for the parts that do not exist yet. `records` is an object, by name. */
const appset_snapshot *appset_snapshot_make(sl_pass *pass, json_t *strategy, json_t *records);

/* *ret is NULL if a part is missing, or `id` is NULL. Fails on a format that it does not know. */
int appset_snapshot_load(sl_pass *pass, const char *id, const appset_snapshot **ret, sl_error *err);
/* The same, but NULL for any failure. */
const appset_snapshot *appset_snapshot_find(sl_pass *pass, const char *id);

/* The ids of all that the set owns. */
sl_strings appset_snapshot_ids(sl_pass *pass);

/* Deletes all others, in independent writes. */
void appset_snapshots_keep(sl_pass *pass, sl_strings ids);

/* NULL if the snapshot is NULL or lacks it. */
const appset_entry *appset_entry_of(const appset_snapshot *snapshot, const char *name);

/* An entry's spec, and its revisions, of which there are none under RollingUpdate. */
json_t *appset_entry_spec(sl_arena *arena, const appset_entry *entry, sl_revisions *ret_revisions);

/* [{repoURL, chart, targetRevision, revision}] for each source, as status.release.versions has. */
json_t *appset_entry_versions(sl_arena *arena, const appset_entry *entry);
